import pytest

from benchmarks.problems import search
from benchmarks.regression import linear_problem
from swarm_ray.config import Settings


@pytest.mark.parametrize("limit", [None, 20])
def test_ridge_selects_exactly_the_true_columns(limit):
    X, y, true = linear_problem("chain", 0.8, 7, 10, seed=0, n_rows=120, n_columns=400)
    settings = Settings(regressor="ridge", max_features=limit, workers=1)
    assert set(search(X, y, settings).features) == true
