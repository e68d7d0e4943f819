"""Splits in runs and forward in time."""

import numpy as np
import pytest

from benchmarks.problems import problem_of
from swarm_ray.config.assess import AssessOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.errors import InputError
from swarm_ray.resampling import choose_resampling


def choose(y, groups=None, times=None, **settings):
    matrix = FeatureMatrix(np.random.default_rng(0).random((len(y), 3)))
    return choose_resampling(
        matrix, problem_of(matrix, y).target, AssessOptions(**settings), groups=groups, times=times
    )


def test_runs_test_every_row_once_and_keep_their_gap_in_inner_folds_too():
    resampling = choose(np.arange(500) // 20 % 2, split="runs", gap=7)
    splits = resampling.folds(5, 0, repeats=3)
    assert [test.tolist() for _, test in splits] == np.arange(500).reshape(5, -1).tolist()
    outer = splits[2][0]
    inner = [(outer[a], outer[b]) for a, b in resampling.take(outer).folds(4, 0)]
    for train, test in splits + inner:
        assert np.abs(train[:, None] - test).min() == 8
    assert resampling.holdout(0.2, 0)[0][1].tolist() == list(range(400, 500))


@pytest.mark.parametrize("lengths", [(100, 100), (30, 40, 50, 60), (90, 10, 100)])
def test_runs_train_on_every_class_when_a_class_comes_in_one_stretch(lengths):
    y = np.repeat([0, 1, 0] if len(lengths) == 3 else range(len(lengths)), lengths)
    splits = choose(y, split="runs").folds(5, 0)
    assert len(splits) == 5
    assert all(set(y[train]) == set(y) for train, _ in splits)


@pytest.mark.parametrize("seed", range(10))
def test_forward_splits_train_on_earlier_rows_of_other_groups(seed):
    rng = np.random.default_rng(seed)
    times, gap = rng.integers(rng.integers(12, 90), size=400) * 1.0, rng.integers(3)
    y, groups = rng.integers(2, size=400), rng.integers(rng.integers(6, 300), size=400)
    resampling = choose(y, groups, times, gap=gap)
    splits = resampling.folds(5, seed) + resampling.holdout(0.25, seed)
    outer = splits[0][0]
    splits += [(outer[a], outer[b]) for a, b in resampling.take(outer).folds(5, seed)]
    for train, test in splits:
        assert times[train].max() + gap < times[test].min()
        assert not set(groups[train]) & set(groups[test])


def test_the_order_of_the_file_does_not_change_forward_splits():
    rng = np.random.default_rng(0)
    times, y, rows = rng.integers(50, size=300) * 1.0, np.arange(300) % 2, rng.permutation(300)
    moved = choose(y[rows], times=times[rows]).folds(5, 0)
    moved = [(np.sort(rows[train]), np.sort(rows[test])) for train, test in moved]
    np.testing.assert_equal(moved, choose(y, times=times).folds(5, 0))


def test_five_years_give_outer_and_inner_splits_and_five_periods():
    years = np.repeat(np.arange(2006.0, 2011), [62, 69, 62, 65, 34])
    resampling = choose(np.arange(len(years)) % 2, times=years)
    outer = resampling.folds(5, 0)
    assert [set(years[test]) for _, test in outer] == [{2008}, {2009}, {2010}]
    assert all(resampling.take(train).folds(5, 0) for train, _ in outer)
    assert np.array_equal(resampling.periods(12), years - 2006)


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        (np.ones(40), {}, "same time"),
        (np.arange(40.0), {"gap": 100}, "lower --gap"),
        (np.r_[np.nan, 1:40], {}, "missing in 1 of"),
        (np.arange(40.0), {"split": "shuffled"}, "drop --split"),
    ],
)
def test_impossible_forward_splits_are_refused(times, settings, message):
    with pytest.raises(InputError, match=message):
        choose(np.arange(40) % 2, times=times, **settings).folds(5, 0)
