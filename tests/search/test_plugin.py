import pickle
import threading
from pathlib import Path

import numpy as np
import pytest

from swarm_ray.config.search import SearchOptions
from swarm_ray.errors import InputError, RunError
from swarm_ray.search import SubsetSpace, find_algorithm, search_factory
from tests.search.drive import Planted, drive, start, step

PLUGINS = Path(__file__).with_name("plugins.py")


def run(name, **settings):
    problem = Planted(30, 5)
    return drive(problem, problem.space(), algorithm=f"{PLUGINS}:{name}", **settings)


def test_a_class_and_a_function_with_the_same_logic_ask_for_the_same_masks():
    by_class = run("Climber", evaluations=300).asked
    assert np.array_equal(run("climb", evaluations=300).asked, by_class)
    assert np.array_equal(run("climb_one_by_one", evaluations=300).asked, by_class)


def test_parameters_reach_the_plugin():
    children = run("Climber", evaluations=60, plugin={"changes": 0}).batches[1]
    assert (children == children[0]).all()


def test_a_function_may_return_before_its_budget_is_spent():
    assert len(run("only_the_centre").asked) == 1


@pytest.mark.parametrize(("name", "is_own"), [("starts_in_bits", False), ("only_the_centre", True)])
def test_the_common_start_is_recognised_as_bits_too(name, is_own):
    search = start(SubsetSpace(30), algorithm=f"{PLUGINS}:{name}")
    step(search, 0.5)
    assert search.has_own_start == is_own


def test_closing_ends_the_functions_thread():
    before = set(threading.enumerate())
    search = start(SubsetSpace(5), algorithm=f"{PLUGINS}:climb")
    step(search, 0.5)
    (thread,) = set(threading.enumerate()) - before
    search.close()
    thread.join(10)
    assert not thread.is_alive()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("divides_by_zero", r"plugins.py:divides_by_zero, line \d+: ZeroDivisionError"),
        ("wrong_shape", r"shape \(30, 29\); expected rows of 30 numbers"),
    ],
)
def test_a_failure_names_the_plugin(name, message):
    with pytest.raises(RunError, match=message):
        run(name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere.py:Name", "cannot read the algorithm's file nowhere.py"),
        (f"{PLUGINS}:Climbre", "did you mean 'Climber'"),
    ],
)
def test_a_wrong_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        find_algorithm(name)


def test_a_file_that_does_not_run_is_refused_with_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("\nimport no_such_library\n")
    with pytest.raises(InputError, match="line 2: ModuleNotFoundError"):
        find_algorithm(f"{tmp_path / 'mine.py'}:search")


def test_a_factory_works_where_the_file_is_not(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(PLUGINS.read_text())
    shipped = pickle.dumps(
        search_factory(SearchOptions(algorithm=f"{file}:Climber"), SubsetSpace(9))
    )
    file.unlink()
    assert pickle.loads(shipped)().ask().shape == (30, 9)
