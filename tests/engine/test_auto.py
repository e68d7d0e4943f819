"""When `auto` moves to Ray."""

import threading
import time
from types import SimpleNamespace

import pytest
from joblib.externals.loky import ProcessPoolExecutor

from swarm_ray.engine import forecast
from swarm_ray.engine.machine import spare_cpus
from tests.engine.toys import Weights, essence, toy_job


def advice(monkeypatch, cost, planned, batch=30, cpus=2, busy=0.95, warm_up=0, seconds=1):
    """Whether to start Ray, after watching inline work for so many seconds."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(forecast, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(forecast, "os", SimpleNamespace(cpu_count=lambda: 64))
    monkeypatch.setattr(forecast, "spare_cpus", lambda: cpus)
    judge = forecast.Forecast(workers=None)
    while clock.now < seconds:
        clock.now += 0.1
        done = int(max(clock.now - warm_up, 0) * busy / cost)
        pool = SimpleNamespace(busy_seconds=clock.now * busy, tasks=done // batch)
        pool.is_warming_up = lambda: clock.now <= warm_up
        judge.observe(pool, done, max(planned, done), batch)
    return judge.pays(is_started=False)


@pytest.mark.parametrize(
    ("work", "pays"),
    [
        ({"cost": 0.01, "planned": 3000}, True),
        ({"cost": 60, "planned": 6, "seconds": 3}, True),  # before the first one has ended
        ({"cost": 0.001, "planned": 3000}, False),  # over before Ray is up
        ({"cost": 0.01, "planned": 600}, False),  # two cores would not repay the start
        ({"cost": 0.01, "planned": 600, "cpus": 16}, True),
        ({"cost": 0.00005, "planned": 10**7}, False),  # a generation is shorter than a round trip
        ({"cost": 0.01, "planned": 3000, "cpus": 1}, False),
        ({"cost": 0.01, "planned": 3000, "batch": 1}, False),
        ({"cost": 0.01, "planned": 3000, "busy": 0.1}, False),  # the algorithm takes the time
        ({"cost": 0.0005, "planned": 3000, "warm_up": 20, "seconds": 21}, False),
        ({"cost": 0.01, "planned": 0, "seconds": 25}, True),  # no plan, but it keeps going
    ],
)
def test_forecast(monkeypatch, work, pays):
    assert advice(monkeypatch, **work) is pays


def test_a_worker_of_a_process_pool_has_no_cpus_to_spare():
    with ProcessPoolExecutor(1) as pool:
        assert pool.submit(spare_cpus).result() == 1


@pytest.fixture
def eager(monkeypatch, make_engine):
    """Ray is up, and `auto` thinks that it pays."""
    make_engine("ray").run([toy_job()])
    monkeypatch.setattr(forecast.Forecast, "pays", lambda *_: True)


@pytest.mark.ray
def test_a_search_moves_midway_with_the_same_result(make_engine, eager):
    engine = make_engine("auto")
    (moved,) = engine.run([toy_job(objective=Weights.of(pause=0.02))])
    assert engine.backend == "ray"
    assert essence(moved) == essence(make_engine().run([toy_job()])[0])


def slowly(*arguments):
    time.sleep(0.02)
    return arguments[-1]


@pytest.mark.ray
def test_a_map_moves_midway(make_engine, eager):
    engine = make_engine("auto")
    assert engine.map(lambda item: time.sleep(0.02) or item, range(100)) == list(range(100))
    assert engine.backend == "ray"


@pytest.mark.ray
def test_work_that_ray_cannot_take_stays_inline(make_engine, eager):
    notices = []
    engine = make_engine("auto", on_notice=notices.append)
    assert engine.map(slowly, range(20), shared=threading.Lock()) == list(range(20))
    assert engine.backend == "inline"
    assert len(notices) == 1
