"""Shuffles that cut the target off from the features, and keep its own dependence."""

import numpy as np

from swarm_ray.resampling.folds import codes, rank_within
from swarm_ray.resampling.resampling import Resampling


def donor_rows(resampling: Resampling, rng: np.random.Generator) -> np.ndarray:
    """For each row, the row whose target it gets. Ordered rows are shifted round in a circle."""
    order, groups = resampling.order, resampling.groups
    if order is None:
        return _shuffled_groups(codes(resampling.units), rng)
    # Small shifts score much as the true target does. Without them, a true target that is merely
    # lucky would too often beat all the others.
    shift = int(rng.integers(len(order)))
    if groups is not None:
        return _shifted_groups(codes(groups), codes(order), shift, rng)
    in_order = np.argsort(order, kind="stable")
    return np.roll(in_order, shift)[np.argsort(in_order)]


def _shuffled_groups(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A group gets another group's targets, repeated or cut short if their sizes differ.

    Independent rows are groups of one, so they are just shuffled.
    """
    sizes = np.bincount(group)
    other = rng.permutation(len(sizes))[group]
    starts = np.cumsum(sizes) - sizes
    # From a random one of its rows on: if each group listed its case and then its control, a swap
    # row for row would change nothing.
    offsets = rng.integers(sizes)[other] if sizes.max() > 1 else 0
    places = (rank_within(group) + offsets) % sizes[other]
    return np.argsort(group, kind="stable")[starts[other] + places]


def _shifted_groups(
    group: np.ndarray, time: np.ndarray, shift: int, rng: np.random.Generator
) -> np.ndarray:
    """The groups are lined up by their mean times, and each takes its targets from the one group
    that is `shift` rows further on. A row takes that group's nearest row to its own shifted time.
    """
    n_rows, sizes = len(group), np.bincount(group)
    line = np.lexsort((rng.random(len(sizes)), np.bincount(group, time) / sizes))
    group, sizes = np.argsort(line)[group], sizes[line]  # numbered along the line
    ends = np.cumsum(sizes)
    other = np.searchsorted(ends, (ends - sizes / 2 + shift) % n_rows, "right")[group]
    place = np.argsort(np.lexsort((rng.random(n_rows), group, time)))
    wanted, keys = (place + shift) % n_rows, group * n_rows + place
    rows, start = np.argsort(keys), (ends - sizes)[other]
    after = np.searchsorted(keys[rows], other * n_rows + wanted) - start
    neighbours = rows[start + np.array([after - 1, after]) % sizes[other]]
    apart = np.abs(place[neighbours] - wanted)
    return np.choose(np.minimum(apart, n_rows - apart).argmin(axis=0), neighbours)
