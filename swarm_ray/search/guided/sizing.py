"""What to expect of each ranking and size, from noisy curves."""

import numpy as np

from swarm_ray.search.guided.fitness import Fitness

CLIFF = 8  # standard errors. A neighbour that differs by this much does so by more than luck
LARGEST_SPARSE = 40
SPARSE_TOLERANCE = 1.0  # standard errors behind the best, within which the sparse subset is taken


def appraise(
    curves: np.ndarray, sizes: np.ndarray, smoothing: float, fitness: Fitness
) -> np.ndarray:
    """What to expect of each ranking (row) at each size (column), the charge for size taken off.

    The highest point of a curve is mostly luck, so each point is averaged with its neighbours:
    the fewer the rows, the more widely.
    """
    scored = np.isfinite(curves)
    known, top = np.where(scored, curves, 0), curves[scored].max()
    width = max(smoothing * np.sqrt(150 / max(fitness.n_rows, 50)), 1e-6)
    across = np.log(sizes[:, None] / sizes) / width
    up = (known[:, :, None] - known[:, None]) / (CLIFF * fitness.standard_error(top))
    weights = np.exp(-0.5 * (across**2 + up**2)) * scored[:, None]
    sums = (weights * known[:, None]).sum(axis=2)
    expected = np.divide(sums, weights.sum(axis=2), out=np.full_like(sums, -np.inf), where=scored)
    return expected - fitness.charge(sizes, top)


def sparse_size(sizes: np.ndarray, explained: np.ndarray, n_rows: float, n_features: int) -> int:
    """By the extended Bayesian information criterion, from each size's R²."""
    unexplained = np.fmax(1 - np.nan_to_num(explained), 1e-9)
    cost = np.log(n_rows) + 2 * np.log(n_features)
    return int(sizes[(n_rows * np.log(unexplained) + cost * sizes).argmin()])
