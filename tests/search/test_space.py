import numpy as np
import pytest

from swarm_ray.core.cost import Cost
from swarm_ray.errors import InputError
from swarm_ray.search import SubsetSpace


def test_repair_keeps_the_highest_bits_and_leaves_fitting_rows_alone():
    bits = np.array([[1, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]], bool)
    priority = np.tile([1, 3, 9, 2], (3, 1))
    SubsetSpace(4, Cost(2)).repair(bits, priority)
    assert bits.astype(int).tolist() == [[0, 1, 0, 1], [0, 0, 1, 0], [1, 0, 0, 0]]


def test_kept_features_count_towards_the_limit():
    space = SubsetSpace(5, Cost(3), keep=[4, 1, 4])
    masks = space.masks(space.repair(np.ones((1, 3), bool), np.array([[0, 1, 0]])))
    assert np.flatnonzero(masks).tolist() == [1, 2, 4]


def test_keeping_more_than_the_limit_is_refused():
    with pytest.raises(InputError, match="3 features must be kept, but at most 2"):
        SubsetSpace(5, Cost(2), keep=[0, 1, 2])


def test_a_short_subset_gives_up_a_costly_feature_to_reach_its_least_size():
    space = SubsetSpace(4, Cost(0.3, np.array([0.3, 0.1, 0.25, 0.2])), min_features=2)
    bits = space.repair(np.array([[1, 0, 0, 0]], bool), np.array([[0, 1, 9, 2]]))
    assert np.flatnonzero(bits).tolist() == [1, 3]
