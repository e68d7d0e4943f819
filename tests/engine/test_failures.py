"""Failing estimators, workers and drivers."""

import psutil
import pytest

from swarm_ray.errors import InputError, RunError
from tests.engine import faults
from tests.engine.faults import Faulty
from tests.engine.toys import Weights, essence, toy_job


@pytest.fixture
def unbroken(make_engine):
    return essence(make_engine().run([toy_job()])[0])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (faults.raise_error, "^an evaluation failed: ZeroDivisionError: the estimator is broken$"),
        (faults.exhaust_memory, "out of memory"),
    ],
)
def test_an_estimator_that_keeps_failing(make_engine, backend, tmp_path, fault, message):
    objective = Faulty(tmp_path, fault)
    with pytest.raises(RunError, match=message) as caught:
        make_engine(backend).run([toy_job(objective=objective)])
    assert fault.__name__ in str(caught.value.__cause__)
    assert 2 <= objective.count <= 20


def test_a_passing_error_changes_nothing(make_engine, backend, tmp_path, unbroken):
    objective = Faulty(tmp_path, faults.raise_error, range(6, 7))
    (outcome,) = make_engine(backend).run([toy_job(objective=objective)])
    assert essence(outcome) == unbroken


def test_a_hanging_estimator(make_engine, backend, tmp_path):
    hang = faults.hang_holding_the_gil if backend == "ray" else faults.hang
    job = toy_job(objective=Faulty(tmp_path, hang), population=1)
    with pytest.raises(RunError, match=r"did not finish in 0\.3 s"):
        make_engine(backend, evaluation_timeout=0.3).run([job])


def test_an_evaluation_that_hangs_on_one_of_several_threads(make_engine, tmp_path):
    objective = Faulty(tmp_path, faults.hang, range(0, 10**9, 2))
    objective.releases_gil = True
    with pytest.raises(RunError, match=r"did not finish in 0\.1 s"):
        make_engine(evaluation_timeout=0.1).run([toy_job(objective=objective)])


def test_an_evaluation_too_large_for_any_machine_is_refused(make_engine, backend):
    with pytest.raises(InputError, match=r"needs 1048576\.0 GiB"):
        make_engine(backend).run([toy_job(objective=Weights.of(memory_bytes=2**50))])


@pytest.mark.ray
def test_a_worker_killed_in_a_task_changes_nothing(make_engine, tmp_path, unbroken, capfd):
    objective = Faulty(tmp_path, faults.die, range(12, 14))
    (outcome,) = make_engine("ray").run([toy_job(objective=objective)])
    assert objective.count > 14
    assert essence(outcome) == unbroken
    assert capfd.readouterr() == ("", "")


@pytest.mark.ray
def test_a_task_that_always_kills_its_worker_fails_alone(make_engine):
    results = dict(make_engine("ray").imap(faults.halve, [2, 4, "die", 6], keep_going=True))
    assert "worker died each time" in str(results.pop(2))
    assert results == {0: 1, 1: 2, 3: 3}


def driver_processes():
    children = psutil.Process().children(recursive=True)
    titles = {child: child.as_dict(["cmdline"], ad_value=[])["cmdline"] for child in children}
    return [child for child, title in titles.items() if "ray::SearchDriver" in "".join(title)]


@pytest.mark.ray
def test_a_killed_driver_comes_back_from_its_snapshot(make_engine, unbroken):
    killed, counts = [], []

    def kill_the_driver_once(progress):
        counts.append(progress.evaluations)
        if progress.evaluations > 40 and not killed:
            killed.extend(driver_processes())
            for process in killed:
                process.kill()

    job = toy_job(objective=Weights.of(pause=0.02))
    (outcome,) = make_engine("ray").run([job], kill_the_driver_once)
    assert killed
    assert essence(outcome) == unbroken
    assert counts == sorted(counts)


@pytest.mark.ray
def test_a_driver_that_keeps_dying_is_an_error(make_engine):
    job = toy_job()
    with pytest.raises(RunError, match="keeps dying"):
        make_engine("ray").run([type(job)("fatal", job.objective, faults.die)])
