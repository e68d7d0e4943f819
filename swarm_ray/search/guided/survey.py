"""The sizes at which rankings are cut, and the rule that picks a ranking and a size."""

import numpy as np

from swarm_ray.search.guided.merit import Merit

LONGEST_PREFIX = 2000  # beyond it, only the largest subset allowed is tried
SIZE_RATIO = 1.3


def ladder(smallest: int, largest: int, most: int) -> np.ndarray:
    """At most `most` rising sizes, evenly spaced in their logarithm, that end at `largest`."""
    top = min(largest, LONGEST_PREFIX)
    rungs = np.round(SIZE_RATIO ** np.arange(30)).astype(int)
    sizes = np.unique([smallest, *rungs[rungs * 1.1 < top], top, largest])
    sizes = sizes[(sizes >= smallest) & (sizes <= largest)]
    if len(sizes) <= most:
        return sizes
    # The middle of each stretch, so that one evaluation is not spent on one feature or on all.
    picks = ((np.arange(most) + 0.5) * len(sizes) / most).astype(int)
    if largest <= LONGEST_PREFIX and most > 1:
        picks[-1] = len(sizes) - 1
    return sizes[picks]


def appraise(curves: np.ndarray, sizes: np.ndarray, smoothing: float, merit: Merit) -> np.ndarray:
    """What to expect of each ranking (row) at each size (column), noise averaged out."""
    scored = np.isfinite(curves)
    if not scored.any():
        return np.zeros_like(curves)
    expected = _smoothed(np.where(scored, curves, 0), scored, smoothing) if smoothing else curves
    expected = np.where(scored, expected, -np.inf)
    return expected - merit.charge(sizes, expected.max())


def _smoothed(curves: np.ndarray, scored: np.ndarray, width: float) -> np.ndarray:
    steps = np.arange(curves.shape[1])
    kernel = np.exp(-0.5 * ((steps[:, None] - steps) / width) ** 2)
    sums = (curves[:, :, None] * kernel).sum(axis=1)
    return sums / np.maximum((scored[:, :, None] * kernel).sum(axis=1), 1e-300)
