"""What `Engine.run` promises, on either back end."""

import _thread
import threading
import time
from functools import partial

import numpy as np
import pytest
from sklearn.svm import SVC

from swarm_ray.engine import Interrupted, SearchJob
from swarm_ray.errors import RunError
from swarm_ray.store.checkpoint import Checkpoint
from tests.engine.faults import Faulty, hang
from tests.engine.toys import Climber, Weights, essence, toy_job


def by_hand(job):
    """Every (mask, score) of the search, from a bare ask and tell loop."""
    search, seen = job.make_search(), []
    while len(masks := search.ask()):
        scores = job.objective.evaluate(masks)
        seen += zip(map(bytes, masks), scores.score, strict=True)
        search.tell(scores)
    return seen


@pytest.mark.parametrize("length", [5, 128, 129, 3000])
def test_an_outcome_agrees_with_a_bare_loop(make_engine, length):
    job = toy_job(length=length)
    seen = by_hand(job)
    (outcome,) = make_engine().run([job])
    assert outcome.stop == "finished"
    assert outcome.evaluations == len(seen)
    assert outcome.cache_hits == len(seen) - len(dict(seen))
    assert outcome.chosen.score == max(score for _, score in seen)
    assert [row["generation"] for row in outcome.history] == list(range(12))
    for row in outcome.history:
        scores = [score for _, score in seen[: row["evaluations"]]]
        assert row["best_score"] == max(scores)
        assert row["mean_score"] == pytest.approx(np.mean(scores[-11:]))


@pytest.mark.ray
@pytest.mark.parametrize("workers", [2, 1])
def test_ray_gives_the_inline_result(make_engine, workers):
    jobs = [toy_job(f"{seed}", length=30 + 100 * seed, seed=seed) for seed in range(6)]
    engine = make_engine("ray", workers=workers)
    assert list(map(essence, engine.run(jobs))) == list(map(essence, make_engine().run(jobs)))
    assert engine.backend == "ray"


def test_a_repeated_mask_is_scored_once(make_engine):
    scored = []

    class Counting(Weights):
        def evaluate(self, candidates):
            scored.extend(map(bytes, candidates))
            return super().evaluate(candidates)

    (outcome,) = make_engine().run([toy_job(objective=Counting.of(4), length=4)])
    assert len(scored) == len(set(scored)) == outcome.evaluations - outcome.cache_hits


@pytest.mark.parametrize("budget", [1, 10, 11, 17])
def test_the_budget_is_met_exactly(make_engine, budget):
    (outcome,) = make_engine().run([toy_job(max_evaluations=budget)])
    assert (outcome.evaluations, outcome.stop) == (budget, "evaluations")
    assert outcome.history[-1]["evaluations"] == budget
    assert outcome.chosen.score == max(score for _, score in by_hand(toy_job())[:budget])


def test_a_stalled_search_stops(make_engine):
    (outcome,) = make_engine().run([toy_job(length=6, generations=1000, stall=3)])
    fitnesses = [row["best_merit"] for row in outcome.history]
    assert outcome.stop == "stall"
    assert fitnesses.count(fitnesses[-1]) == 4


def test_a_resumed_search_equals_an_unbroken_one_and_repeats_nothing(
    make_engine, backend, tmp_path
):
    (unbroken,) = make_engine().run([toy_job()])
    for budget in (15, 70, None):
        engine = make_engine(backend, Checkpoint(tmp_path / "saved"))
        (resumed,) = engine.run([toy_job(max_evaluations=budget)])
    assert essence(resumed) == essence(unbroken)

    never_called = Faulty(tmp_path, None)
    engine = make_engine(backend, Checkpoint(tmp_path / "saved"), time_limit=1e-9)
    (replayed,) = engine.run([toy_job(objective=never_called)])
    assert replayed.chosen.score == unbroken.chosen.score


def test_the_time_limit_covers_all_searches_and_leaves_each_a_result(make_engine, backend):
    engine = make_engine(backend, time_limit="0.3s")
    endless = [toy_job(f"{n}", Weights.of(pause=0.005), generations=10**9) for n in range(3)]
    first, late = engine.run(endless), engine.run(endless, seconds=1e-6)
    assert {outcome.stop for outcome in first + late} == {"time-limit"}
    assert all(1 <= outcome.evaluations <= 10 for outcome in late)


def test_the_time_limit_ends_a_search_that_only_hits_the_cache(make_engine):
    (outcome,) = make_engine(time_limit=0.2).run([toy_job(length=2, generations=10**9)])
    assert outcome.stop == "time-limit"


class SlowSvm:
    """Quick on its first call; then libsvm runs for many seconds on unscaled columns."""

    memory_bytes = calls = 0

    def __init__(self):
        self.is_stuck = threading.Event()

    def evaluate(self, candidates):
        self.calls += 1
        if self.calls > 1:
            rng = np.random.default_rng(0)
            X, y = rng.normal(size=(200, 5)) * 1000, rng.integers(2, size=200)
            self.is_stuck.set()
            SVC(kernel="linear", C=1e4, max_iter=5_000_000).fit(X, y)
            self.is_stuck.clear()
        return Weights.of().evaluate(candidates)


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_progress_and_the_time_limit_work_during_a_native_call(make_engine):
    objective, reports = SlowSvm(), []
    (outcome,) = make_engine(time_limit=0.3).run([toy_job(objective=objective)], reports.append)
    assert objective.is_stuck.is_set()
    assert (outcome.stop, outcome.evaluations - outcome.cache_hits) == ("time-limit", 1)
    assert len(reports) > 1


def test_ctrl_c_keeps_the_best_so_far_and_can_be_resumed(make_engine, backend, tmp_path):
    (calls := tmp_path / "calls").mkdir()
    stuck = Faulty(calls, hang, range(5, 10**9))

    def press_ctrl_c_once_stuck():
        while stuck.count <= 5:
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=press_ctrl_c_once_stuck, daemon=True).start()
    with pytest.raises(Interrupted) as caught:
        make_engine(backend, Checkpoint(tmp_path)).run([toy_job(objective=stuck)])
    (partial_outcome,) = caught.value.outcomes
    assert partial_outcome.stop == "interrupted"
    assert partial_outcome.chosen.score in dict(by_hand(toy_job())).values()
    assert Checkpoint(tmp_path).restored("search/toy")
    (resumed,) = make_engine(checkpoint=Checkpoint(tmp_path)).run([toy_job()])
    assert essence(resumed) == essence(make_engine().run([toy_job()])[0])


def test_the_progress_callback_can_stop_the_searches(make_engine, backend):
    reports = []

    def enough(progress):
        reports.append(progress)
        return progress.evaluations > 20

    (outcome,) = make_engine(backend).run([toy_job(generations=10**6)], enough)
    assert outcome.stop == "interrupted"
    assert reports[-2].planned == 11 * 10**6
    last = reports[-1]
    assert last.evaluations == outcome.evaluations
    assert (last.best_score, last.best_size) == (outcome.chosen.score, outcome.chosen.size)


def test_nothing_but_nan_is_an_error(make_engine):
    with pytest.raises(RunError, match="NaN"):
        make_engine().run([toy_job(objective=Weights(np.full((2, 3, 40), np.nan)))])


def test_a_broken_algorithm_is_named(make_engine, backend):
    job = SearchJob("broken", Weights.of(), partial(Climber, population=-1))
    with pytest.raises(RunError, match="the search failed: ValueError"):
        make_engine(backend).run([job])
