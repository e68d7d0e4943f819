"""The rule that picks a ranking and a size from noisy curves."""

import numpy as np

from swarm_ray.search.guided.merit import Merit


def appraise(curves: np.ndarray, sizes: np.ndarray, smoothing: float, merit: Merit) -> np.ndarray:
    """What to expect of each ranking (row) at each size (column), the charge for size taken off.

    The highest point of a curve is mostly luck, so each point is averaged with its neighbours:
    the fewer the rows, the more widely.
    """
    scored = np.isfinite(curves)
    if not scored.any():
        return np.zeros_like(curves)
    width = max(smoothing * np.sqrt(150 / max(merit.n_rows, 50)), 1e-6)
    kernel = np.exp(-0.5 * (np.log(sizes[:, None] / sizes) / width) ** 2)
    sums = (np.where(scored, curves, 0)[:, :, None] * kernel).sum(axis=1)
    weights = (scored[:, :, None] * kernel).sum(axis=1)
    expected = np.divide(sums, weights, out=np.full_like(sums, -np.inf), where=scored)
    return expected - merit.charge(sizes, expected.max())
