"""`map`, `imap` and `evaluate`."""

import _thread
import threading

import numpy as np
import pytest
import sklearn
from threadpoolctl import threadpool_info, threadpool_limits

from swarm_ray.errors import InputError, RunError
from swarm_ray.store.checkpoint import Checkpoint
from tests.engine.faults import halve
from tests.engine.toys import Weights, toy_job


def test_map_keeps_the_order_and_passes_what_is_shared(make_engine, backend):
    engine, table = make_engine(backend), np.arange(50_000)
    assert engine.map(halve, range(500)) == [number / 2 for number in range(500)]
    assert engine.map(halve, []) == []
    (rows,) = engine.map(lambda shared, count: shared[:count] + 1, [40_000], shared=table)
    assert np.array_equal(rows, table[1:40_001])
    assert rows.flags.writeable


def test_keyed_results_are_not_computed_again(make_engine, tmp_path):
    computed = []

    def task(number):
        computed.append(number)
        return {"range": np.arange(number)}

    for numbers in ([1, 2], [3, 2, 1]):
        with make_engine(checkpoint=Checkpoint(tmp_path)) as engine:
            results = engine.map(task, numbers, keys=[f"to {number}" for number in numbers])
    assert computed == [1, 2, 3]
    assert [len(result["range"]) for result in results] == [3, 2, 1]


def test_bad_input_in_a_task_stays_bad_input(make_engine, backend):
    def read(name):
        raise InputError(f"{name} is not a picture")

    with pytest.raises(InputError, match=r"^cat\.jpg is not a picture$"):
        make_engine(backend).map(read, ["cat.jpg"])


def test_keep_going_loses_only_the_failing_item(make_engine, backend):
    items = [*range(20), "text", *range(20)]
    results = dict(make_engine(backend).imap(halve, items, keep_going=True))
    assert isinstance(results.pop(20), RunError)
    assert results == {index: item / 2 for index, item in enumerate(items) if index != 20}


@pytest.mark.parametrize("shape", [(1, 1), (7, 8), (300, 1001)])
def test_evaluate_equals_the_objective(make_engine, backend, shape):
    rng, objective = np.random.default_rng(0), Weights.of(shape[1])
    engine = make_engine(backend)
    for candidates in (np.asfortranarray(rng.random(shape) < 0.5), rng.random(shape)):
        expected = objective.evaluate(np.ascontiguousarray(candidates)).values
        assert np.array_equal(engine.evaluate(objective, candidates).values, expected)


def test_ctrl_c_does_not_wait_for_running_items_and_starts_no_more(make_engine):
    started, may_end = [], threading.Event()
    both_inside = threading.Barrier(2, action=threading.Timer(0.1, _thread.interrupt_main).start)

    def stuck(item):
        started.append(threading.current_thread())
        both_inside.wait(20)
        may_end.wait(20)

    with pytest.raises(KeyboardInterrupt):
        make_engine().map(stuck, range(10), threads=True)
    assert all(thread.is_alive() for thread in started)
    may_end.set()
    for thread in started:
        thread.join(20)
    assert len(started) == 2


def blas_threads(_=None):
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_work_runs_on_one_thread_and_the_callers_limit_comes_back(make_engine):
    with threadpool_limits(2):
        assert make_engine().map(blas_threads, [0]) == [{1}]
        assert blas_threads() == {2}


def test_inline_engines_nest_and_reuse_their_threads(make_engine):
    def outer(number):
        return make_engine().map(halve, [number])[0]

    assert make_engine().map(outer, [2, 4]) == [1, 2]
    threads = threading.active_count()
    make_engine().map(outer, range(20))
    assert threading.active_count() <= threads


@pytest.mark.ray
def test_ray_workers_see_one_read_only_copy(make_engine):
    def look(shared, _):
        return shared.flags.writeable or shared.flags.owndata

    assert not any(make_engine("ray").map(look, range(8), shared=np.ones(100_000)))


@pytest.mark.ray
def test_work_that_cannot_be_sent_is_refused(make_engine):
    with pytest.raises(InputError, match="cannot send the work to Ray"):
        make_engine("ray").map(lambda lock, _: 0, [0], shared=threading.Lock())


@pytest.mark.ray
@pytest.mark.parametrize("releases_gil", [True, False])
def test_only_an_objective_that_allows_it_runs_on_threads(make_engine, monkeypatch, releases_gil):
    class Threads(Weights):
        def evaluate(self, candidates):
            scores = super().evaluate(candidates)
            scores.values[:, 1] = threading.current_thread() is not threading.main_thread()
            return scores

    # Treat the two workers as a large cluster.
    monkeypatch.setattr("swarm_ray.engine.on_ray.nodes.FEWEST_WIDE_SLOTS", 1)
    monkeypatch.setattr("swarm_ray.engine.on_ray.nodes.TASK_SECONDS", 0.05)
    objective, masks = Threads.of(pause=0.01), np.random.default_rng(0).random((40, 40)) < 0.5
    objective.releases_gil = releases_gil
    scores = make_engine("ray").evaluate(objective, masks)
    assert np.array_equal(scores.folds, Weights.of().evaluate(masks).folds)
    assert scores.smooth.any() == releases_gil


@pytest.mark.ray
def test_wide_tasks_give_way_when_others_hold_a_cpu(make_engine, monkeypatch):
    import ray

    monkeypatch.setattr("swarm_ray.engine.on_ray.nodes.FEWEST_WIDE_SLOTS", 1)
    monkeypatch.setattr("swarm_ray.engine.on_ray.pool.WIDE_TASK_PATIENCE", 0.2)
    engine, objective, masks = make_engine("ray", workers=None), Weights.of(), np.eye(40) > 0
    objective.releases_gil = True
    engine.map(halve, [1])
    hog = ray.util.placement_group([{"CPU": 1}])
    try:
        assert hog.wait(60)
        assert np.array_equal(
            engine.evaluate(objective, masks).values, objective.evaluate(masks).values
        )
    finally:
        ray.util.remove_placement_group(hog)


def test_the_callers_scikit_learn_settings_reach_the_workers(make_engine, backend):
    def output(_):
        return sklearn.get_config()["transform_output"]

    class NeedsPandas(Weights):
        def evaluate(self, candidates):
            assert output(None) == "pandas"
            return super().evaluate(candidates)

    engine = make_engine(backend)
    with sklearn.config_context(transform_output="pandas"):
        assert engine.map(output, range(4), threads=True) == ["pandas"] * 4
        engine.run([toy_job(objective=NeedsPandas.of(), generations=1)])
    assert engine.map(output, range(4), threads=True) == ["default"] * 4
