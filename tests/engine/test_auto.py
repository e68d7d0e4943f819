"""Where `auto` runs a stage: on threads, on one core, or on Ray."""

import multiprocessing
import os
import threading
import time

import numpy as np
import pytest

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine import Engine, placement, timing
from swarm_ray.errors import RunError
from swarm_ray.store.checkpoint import Checkpoint
from tests.engine.faults import Faulty, raise_error
from tests.engine.toys import Weights, essence, toy_job


@pytest.fixture(autouse=True)
def two_cpus(monkeypatch):
    monkeypatch.setattr("swarm_ray.core.machine.usable_cpus", lambda: 2)


def threads_in_use(engine, **keywords):
    def thread(_):
        time.sleep(0.005)
        return threading.get_ident()

    return len(set(engine.map(thread, range(12), **keywords)))


@pytest.mark.parametrize(
    ("backend", "workers", "threads", "expected"),
    [
        ("auto", None, True, 2),
        ("auto", 3, True, 3),
        ("auto", 1, True, 1),
        ("auto", None, False, 1),
        ("inline", None, True, 1),
        ("inline", 2, True, 2),
        ("inline", 2, False, 1),
    ],
)
def test_how_many_threads_work(make_engine, backend, workers, threads, expected):
    engine = make_engine(backend, workers=workers)
    assert threads_in_use(engine, threads=threads) == expected
    assert engine.backend == "inline"


def threads_by_default():
    return threads_in_use(Engine(EngineOptions()), threads=True)


def test_a_worker_of_a_process_pool_uses_one_thread():
    assert threads_by_default() == 2
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threads_by_default).get(60) == 1


def test_a_lone_search_is_scored_on_two_threads_at_once(make_engine):
    both_inside = threading.Barrier(2, timeout=20)

    class Meeting(Weights):
        met = False

        def evaluate(self, candidates):
            if not self.met:
                both_inside.wait()
                self.met = True
            return super().evaluate(candidates)

    (outcome,) = make_engine("auto").run([toy_job(objective=Meeting.of(releases_gil=True))])
    assert essence(outcome) == essence(make_engine().run([toy_job()])[0])


def test_timing_scores_no_mask_twice_and_changes_no_result(make_engine, tmp_path):
    scored = []

    class Counting(Weights):
        def evaluate(self, candidates):
            scored.extend(map(bytes, candidates))
            return super().evaluate(candidates)

    engine = make_engine("auto", Checkpoint(tmp_path))
    (outcome,) = engine.run([toy_job(objective=Counting.of(), generations=3)])
    assert len(scored) == len(set(scored))
    (resumed,) = make_engine("auto", Checkpoint(tmp_path)).run([toy_job(generations=3)])
    (plain,) = make_engine().run([toy_job(generations=3)])
    assert essence(outcome) == essence(resumed) == essence(plain)


def test_an_error_while_timing_is_reported(make_engine, tmp_path):
    with pytest.raises(RunError, match="an evaluation failed: ZeroDivisionError"):
        make_engine("auto").run([toy_job(objective=Faulty(tmp_path, raise_error))])


@pytest.fixture
def ray_costs(monkeypatch):
    def set_seconds(seconds):
        for name in ("RAY_START", "WORKER_LOAD"):
            monkeypatch.setattr(placement, name, seconds)

    return set_seconds


def test_a_slow_first_item_alone_does_not_start_ray(make_engine, ray_costs):
    ray_costs(1)
    engine = make_engine("auto")
    engine.map(lambda item: item or time.sleep(0.2), range(20))
    assert engine.backend == "inline"


@pytest.mark.ray
def test_a_costly_search_goes_to_ray_with_the_same_result(make_engine, ray_costs):
    ray_costs(0.05)
    engine = make_engine("auto")
    (outcome,) = engine.run([toy_job(objective=Weights.of(pause=0.002))])
    assert engine.backend == "ray"
    assert essence(outcome) == essence(make_engine().run([toy_job()])[0])


def slowly(*arguments):
    time.sleep(0.02)
    return arguments[-1]


@pytest.mark.ray
def test_ray_takes_the_rest_while_a_slow_first_item_runs(make_engine, ray_costs, monkeypatch):
    ray_costs(0.05)
    monkeypatch.setattr(timing, "SLOW_SECONDS", 0.05)
    first, *rest = make_engine("auto").map(lambda s: time.sleep(s) or os.getpid(), [0.5, 0, 0, 0])
    assert first == os.getpid()
    assert len(rest) == 3 and first not in rest


@pytest.mark.ray
def test_many_short_stages_add_up_to_ray(make_engine, ray_costs):
    ray_costs(0.5)
    engine, objective, backends = make_engine("auto"), Weights.of(pause=0.005), []
    while "ray" not in backends and len(backends) < 40:
        engine.evaluate(objective, np.eye(40)[:10] > 0)
        backends.append(engine.backend)
    assert (backends[0], backends[-1]) == ("inline", "ray")


@pytest.mark.ray
def test_work_that_ray_cannot_take_stays_inline(make_engine, ray_costs):
    ray_costs(0.05)
    notices = []
    engine = make_engine("auto", on_notice=notices.append)
    assert engine.map(slowly, range(20), shared=threading.Lock()) == list(range(20))
    assert engine.backend == "inline"
    assert len(notices) == 1
