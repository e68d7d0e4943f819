import numpy as np
import pytest

from swarm_ray.search import Front
from tests.search.drive import as_scores


@pytest.mark.parametrize("n_features", [5, 1003])
def test_holds_the_first_best_mask_of_each_size(n_features):
    rng = np.random.default_rng(0)
    masks = rng.random((300, n_features)) < 0.5
    fitnesses = rng.integers(10, size=300) / 10
    front = Front()
    for rows in np.array_split(np.arange(300), 7):
        front.add(masks[rows], as_scores(fitnesses[rows]), fitnesses[rows])

    sizes = masks.sum(axis=1)
    assert [point.size for point in front.points()] == sorted(set(sizes))
    for point in front.points():
        first_best = np.where(sizes == point.size, fitnesses, -1).argmax()
        assert np.array_equal(point.candidate, masks[first_best])
    assert (front.best.fitness, front.best.size) == (0.9, sizes[fitnesses == 0.9].min())


def test_a_candidate_without_a_score_is_left_out():
    front = Front()
    front.add(np.ones((1, 3), bool), as_scores([np.nan]), np.array([np.nan]))
    assert len(front) == 0
