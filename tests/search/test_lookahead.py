import numpy as np
import pytest

from swarm_ray.search import SubsetSpace
from swarm_ray.search.lookahead import LookaheadGenerator
from tests.search.drive import Planted, start, step


@pytest.mark.parametrize("draws_between", [0, 1, 2])
def test_the_numbers_are_numpys_whether_or_not_the_guess_was_right(draws_between):
    plain, rng = np.random.default_rng([3, 1]), LookaheadGenerator(np.random.PCG64([3, 1]))
    for shape in [(3, 5), (3, 5), (3, 5), (2, 5), (2, 5)]:  # odd counts leave half a draw over
        rng.start_generation()
        for method in ("random", "standard_normal", "random"):
            expected = getattr(plain, method)(shape, np.float32)
            assert (rng.array(method, shape, np.float32) == expected).all()
        with rng.rewinding():
            rng.draw_ahead()
        assert (rng.random(draws_between) == plain.random(draws_between)).all()


@pytest.mark.parametrize("algorithm", ["pso", "pso-la", "iagm"])
def test_forecasts_and_preparation_change_no_batch(algorithm):
    problem = Planted(60, 6)
    plain, search = (start(problem.space(max_features=20), algorithm=algorithm) for _ in range(2))
    for _ in range(80):
        search.ask()
        search.forecast()
        search.prepare()
        assert (step(search, problem) == step(plain, problem)).all()


@pytest.mark.parametrize("algorithm", ["pso-la", "iagm"])
def test_the_forecast_is_the_next_batch_when_the_best_stays(algorithm):
    search, n_forecasts = start(SubsetSpace(60), algorithm=algorithm), 0
    for batches in range(20):
        search.ask()
        forecast = search.forecast()
        step(search, -batches)
        if forecast is not None:
            n_forecasts += 1
            assert (search.ask() == forecast).all()
    assert n_forecasts > 5
