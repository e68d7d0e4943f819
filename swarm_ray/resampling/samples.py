"""Samples of a long table: one kind to train on, and one to test on.

A sample to train on keeps the rows of a rare class, and weighs them less for it. A sample to test
on is purely random, so that every figure and every count stands for the data. `classes` are
`Task.sampling_classes`. For one seed, a sample holds every smaller one of its kind.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.core.plan import FEWEST_OF_A_CLASS
from swarm_ray.resampling.folds import codes, rank_within
from swarm_ray.resampling.resampling import Resampling

SAMPLED_TOGETHER = 32  # rows of one group; a larger group is thinned, not taken or left whole
RESERVED_SHARE = 0.25  # of a training sample, divided equally between the classes
UNCOMMON_ROWS = 200  # outside the commonest class, that a score needs to be worth reading
MOST_GROWTH = 5  # of a test sample, to hold that many


class Sample(NamedTuple):
    rows: np.ndarray  # in rising order
    weights: np.ndarray | None  # the given ones, corrected for the classes that kept extra rows


def training_sample(
    resampling: Resampling, classes: np.ndarray, weights: np.ndarray | None, count: int, seed: int
) -> Sample:
    """About `count` rows from all over the data, and more of each class that has few of them."""
    if len(classes) <= count:
        return Sample(np.arange(len(classes)), weights)
    if (parents := resampling.parents) is not None:  # only originals are tested, so keep enough
        classes = 2 * classes + (parents[:, 0] == parents[:, 1])
    sizes, (shuffled, pieces) = np.bincount(classes), _shuffled(resampling, seed)
    reserved = max(RESERVED_SHARE * count / np.count_nonzero(sizes), 1)
    if not resampling.takes_weights:
        reserved = min(reserved, FEWEST_OF_A_CLASS)
    is_drawn = np.isin(pieces, pieces[:count])
    # These come without the rest of their group, which would make the other classes resemble them.
    is_extra = (rank_within(classes[shuffled]) < reserved) & ~is_drawn
    rows = np.sort(shuffled[is_drawn | is_extra])
    weights = None if weights is None else weights[rows]
    if not is_extra.any():
        return Sample(rows, weights)
    taken = classes[rows]
    factors = (sizes[taken] / len(classes)) / (np.bincount(taken)[taken] / len(rows))
    return Sample(rows, factors if weights is None else factors * weights)


def rows_to_test(resampling: Resampling, classes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """About `rows_for_a_score` random rows, in rising order."""
    shuffled, pieces = _shuffled(resampling, seed)
    return np.sort(shuffled[np.isin(pieces, pieces[: rows_for_a_score(classes, count)])])


def rows_for_a_score(classes: np.ndarray, count: int) -> int:
    """`count`, or more where so many would hold too few rows of the rare classes."""
    uncommon = len(classes) - np.bincount(classes).max()
    needed = UNCOMMON_ROWS * len(classes) // uncommon if uncommon else 0
    return int(np.clip(needed, count, MOST_GROWTH * count))


def _shuffled(resampling: Resampling, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """All rows in a random order, and for each the piece that is taken or left whole."""
    rng = np.random.default_rng(seed)
    groups = resampling.units if resampling.order is None else resampling.groups
    shuffled = rng.permutation(len(resampling.units))
    if groups is None or np.bincount(groups).max() == 1:
        return shuffled, np.arange(len(shuffled))
    within = rank_within(groups[shuffled]) // SAMPLED_TOGETHER
    pieces = codes(groups[shuffled] * np.int64(len(shuffled)) + within)
    pieces = rng.permutation(pieces.max() + 1)[pieces]
    by_piece = np.argsort(pieces, kind="stable")
    return shuffled[by_piece], pieces[by_piece]
