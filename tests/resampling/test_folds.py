import numpy as np
import pytest

from swarm_ray.errors import InputError
from swarm_ray.resampling.folds import holdout, join_groups, stratified_folds


@pytest.mark.parametrize("seed", range(20))
def test_folds_partition_the_rows_and_spread_each_class_evenly(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(5, rng.integers(12, 200), p=rng.dirichlet(np.ones(5)))
    splits = stratified_folds(y, 10, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    assert all(set(train) == set(range(len(y))) - set(test) for train, test in splits)
    counts = np.array([np.bincount(y[test], minlength=5) for _, test in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_a_group_stays_on_one_side(seed):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(3, size=120), rng.integers(rng.integers(4, 60), size=120)
    for train, test in stratified_folds(y, 5, seed, groups, 2) + holdout(y, 0.25, seed, groups):
        assert len(train) and len(test)
        assert not set(groups[train]) & set(groups[test])


def test_the_seed_alone_decides_the_shuffle():
    y = np.arange(40) % 2

    def first_fold(seed):
        return stratified_folds(y, 4, seed)[0][1].tolist()

    assert first_fold(0) == first_fold(0) != first_fold(1)


def test_a_holdout_takes_its_share_of_each_class():
    y = np.repeat(range(6), [800, 200, 7, 7, 7, 1])
    [(_, test)] = holdout(y, 0.3, 0)
    assert np.bincount(y[test], minlength=6).tolist() == [240, 60, 2, 2, 2, 0]


def test_one_group_cannot_be_split():
    with pytest.raises(InputError, match="one group"):
        stratified_folds(np.array([0, 1, 0]), 2, 0, np.zeros(3))


def test_joined_groups_follow_chains_of_links():
    joined = join_groups(np.array([0, 0, 1, 1, 2]), np.array([5, 6, 6, 7, 8]))
    assert len(set(joined[:4])) == 1
    assert joined[4] != joined[0]


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_dealt_as_if_one_at_a_time(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 1, 1, 2, 3, 17], 150)
    classes = rng.integers(3, size=150)
    groups = np.repeat(np.arange(150), sizes)
    loads, expected = np.zeros((4, 3)), np.empty(150)
    for group in np.lexsort((np.random.default_rng(seed).random(150), -sizes, classes)):
        label = classes[group]
        expected[group] = fold = min(range(4), key=lambda f: (loads[f, label], loads[f].sum()))
        loads[fold, label] += sizes[group]
    for fold, (_, test) in enumerate(stratified_folds(classes[groups], 4, seed, groups)):
        assert test.tolist() == np.flatnonzero(expected[groups] == fold).tolist()
