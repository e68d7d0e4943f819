from itertools import pairwise

import numpy as np
import pytest

from swarm_ray.resampling import Resampling
from swarm_ray.resampling.samples import rows_to_test, training_sample


def in_groups(y, size):
    return Resampling("grouped", "", y, np.arange(len(y)) // size)


def test_training_samples_are_nested_and_keep_rare_classes_and_small_groups():
    y = (np.arange(9000) < 30) * 1
    samples = [training_sample(in_groups(y, 3), y, None, n, 0).rows for n in (300, 1000, 20_000)]
    assert all(set(smaller) < set(larger) for smaller, larger in pairwise(samples))
    assert [len(rows) for rows in samples] == pytest.approx([300, 1000, 9000], abs=35)
    assert y[samples[0]].sum() == 30
    assert set(np.bincount(samples[0] // 3)) == {0, 3}


def test_rare_rows_do_not_bring_their_groups_into_a_training_sample():
    rng = np.random.default_rng(0)
    age = np.repeat(rng.normal(size=4000), 30)
    y = (rng.logistic(size=len(age)) < age - 6) * 1
    rows = training_sample(in_groups(y, 30), y, None, 6000, 0).rows
    assert y[rows].sum() == y.sum() and len(rows) <= 6030 + y.sum()
    assert age[rows][y[rows] == 0].mean() == pytest.approx(age[y == 0].mean(), abs=0.2)


def test_a_sample_of_a_few_large_groups_has_rows_of_each():
    y = np.arange(20_000) % 2
    rows, weights = training_sample(in_groups(y, 4000), y, None, 1500, 0)
    assert len(rows) < 1600 and weights is None
    assert len(set(rows // 4000)) == 5


@pytest.mark.parametrize("seed", range(5))
def test_weights_give_each_class_its_share_again_even_in_a_sample_of_a_sample(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(4, 50_000, p=[0.8, 0.19, 0.009, 0.001])
    own, weights = y, (1.0 + y)
    shares = np.bincount(y, weights) / weights.sum()
    for count in (10_000, 2000):
        rows, weights = training_sample(in_groups(own, 1), own, weights, count, seed)
        own = own[rows]
        assert np.bincount(own, weights) / weights.sum() == pytest.approx(shares)
        assert np.sum(own == 3) == np.sum(y == 3)


def test_a_test_sample_has_the_data_s_shares_and_grows_for_a_rare_class():
    y = (np.random.default_rng(0).random(100_000) < 0.01) * 1
    samples = [rows_to_test(in_groups(y, 1), y, 5000, seed) for seed in range(20)]
    assert np.mean([y[rows].mean() for rows in samples]) == pytest.approx(y.mean(), rel=0.05)
    assert y[samples[0]].sum() == pytest.approx(200, abs=40)
