import numpy as np
import pytest
from scipy.optimize import rosen

from swarm_ray import minimize
from swarm_ray.errors import InputError, RunError
from swarm_ray.functions import FUNCTIONS, benchmark_function, rosenbrock

ALGORITHMS = ["pso", "ia", "iagm"]
SMALL = {"population": 20, "iterations": 20}


def bowl(x):
    return ((x - [3, -20, 0.5]) ** 2).sum(axis=-1)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_finds_a_minimum_away_from_the_origin(algorithm):
    best = minimize(bowl, [(-5, 5), (-100, 0), (0, 1)], algorithm, iterations=150, vectorized=True)
    assert best.x == pytest.approx([3, -20, 0.5], abs=1e-2)
    assert best.fun == bowl(best.x) == best.history[-1, 1]
    assert (np.diff(best.history[:, 1]) <= 0).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_never_leaves_the_bounds(algorithm):
    seen = []
    best = minimize(lambda x: seen.append(x) or x.sum(), [(1, 2), (5, 5)], algorithm, **SMALL)
    assert (np.min(seen, axis=0) >= [1, 5]).all() and (np.max(seen, axis=0) <= [2, 5]).all()
    assert best.fun == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_avoids_positions_without_a_value(algorithm, bad):
    best = minimize(lambda x: x[0] if x[0] > 0 else bad, [(-1, 1)], algorithm, **SMALL)
    assert 0 < best.fun < 0.05


def test_vectorized_or_not_and_whatever_the_function_does_to_its_argument():
    def spoiling(x):
        value = bowl(x)
        x[:] = 0
        return value

    plain = minimize(spoiling, [(-30, 30)] * 3, **SMALL)
    vectorized = minimize(bowl, [(-30, 30)] * 3, vectorized=True, **SMALL)
    assert np.array_equal(plain.history, vectorized.history)


def test_budget_stall_and_settings_are_obeyed():
    bounds = [(-30, 30)] * 3
    assert minimize(bowl, bounds, max_evaluations=123).evaluations == 123
    assert len(minimize(lambda x: 1, bounds, stall=4).history) == 5
    ring = minimize(bowl, bounds, "pso", settings={"pso": {"neighborhood": "ring"}}, **SMALL)
    assert ring.fun != minimize(bowl, bounds, "pso", **SMALL).fun


@pytest.mark.ray
def test_ray_gives_the_inline_result():
    function = benchmark_function("ackley", 5, shifted=True)
    inline, on_ray = (minimize(function, function.bounds, n_jobs=n, **SMALL) for n in (1, 2))
    assert np.array_equal(inline.x, on_ray.x) and np.array_equal(inline.history, on_ray.history)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": [(0, 1), (2, 1)]}, r"bounds\[1\] is \(2, 1\)"),
        ({"bounds": [(0, np.inf)]}, "must be finite"),
        ({"bounds": []}, "one .low, high. for each dimension"),
        ({"bounds": [(0, 1, 2)]}, "one .low, high. for each dimension"),
        ({"algorithm": "ga"}, "ga searches only subsets"),
        ({"algorithm": "psola"}, "did you mean 'pso-la'"),
        ({"population": 1}, "population.size = 1"),
        ({"settings": {"keep": {}}}, "its sections are"),
        ({"settings": {"pso": {"c3": 1}}}, "unknown setting 'pso.c3'"),
        ({"function": lambda x: x}, "one real number for each position"),
        ({"function": lambda x: None}, "one real number for each position"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        minimize(**{"function": bowl, "bounds": [(0, 1)] * 3} | arguments)


def test_a_function_that_raises_ends_the_search():
    with pytest.raises(RunError, match="ZeroDivisionError"):
        minimize(lambda x: 1 / 0, [(0, 1)])


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("shifted", [False, True])
def test_each_function_has_its_minimum_of_zero_inside_its_box(name, shifted):
    function = benchmark_function(name, 10, shifted)
    low, high = np.transpose(function.bounds)
    optimum = function.shift + (name == "rosenbrock")
    assert function(optimum) == pytest.approx(0, abs=1e-12)
    assert (low < optimum).all() and (optimum < high).all() and function.shift.any() == shifted
    assert function(np.random.default_rng(0).uniform(low, high, (100, 10))).min() > 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sphere", 5),
        ("schwefel-2.22", 5),
        ("rastrigin", 5),
        ("step", 5),
        ("ackley", 5.422132),
        ("griewank", 0.916993),
    ],
)
def test_values_at_a_known_point(name, value):
    assert benchmark_function(name, 2)(np.array([1.0, -2.0])) == pytest.approx(value, abs=1e-6)


def test_rosenbrock_agrees_with_scipy():
    x = np.random.default_rng(0).normal(size=7)
    assert rosenbrock(x) == pytest.approx(rosen(x))
