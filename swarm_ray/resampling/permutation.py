"""Shuffles that cut the target off from the features, and keep its own dependence."""

import numpy as np

from swarm_ray.resampling.folds import codes, rank_within
from swarm_ray.resampling.resampling import Resampling


def donor_rows(resampling: Resampling, rng: np.random.Generator) -> np.ndarray:
    """For each row, the row whose target it gets.

    Ordered rows are shifted round in a circle. A group gets another group's targets, repeated or
    cut short if their sizes differ. Independent rows are groups of one, so they are just shuffled.
    """
    n_rows = len(resampling.units)
    if resampling.order is not None:
        in_order, donors = np.argsort(resampling.order, kind="stable"), np.empty(n_rows, np.intp)
        donors[in_order] = np.roll(in_order, rng.integers(n_rows // 10 + 1, n_rows - n_rows // 10))
        return donors
    group = codes(resampling.units)
    sizes = np.bincount(group)
    other = rng.permutation(len(sizes))[group]
    starts = np.cumsum(sizes) - sizes
    # From a random one of its rows on: if each group listed its case and then its control, a swap
    # row for row would change nothing.
    offsets = rng.integers(sizes)[other] if sizes.max() > 1 else 0
    places = (rank_within(group) + offsets) % sizes[other]
    return np.argsort(group, kind="stable")[starts[other] + places]
