"""Elimination by ridge regression on a numeric target, or on the class indicators."""

import numpy as np

from swarm_ray.rankings.columns import whitened
from swarm_ray.rankings.elimination import eliminate
from swarm_ray.tasks import Target

PENALTY = 1.0  # per row. Strong, so that correlated columns share weight and none fits noise


def ridge_order(values: np.ndarray, target: Target, seed: int) -> np.ndarray:
    values, targets = whitened(values, target), whitened(target.ranking_outputs, target)
    penalty = PENALTY * len(values)

    def usefulness(columns: np.ndarray) -> np.ndarray:
        chosen = values[:, columns]
        if len(columns) > len(values):  # the dual problem is the smaller one
            weights = chosen.T @ _solve(chosen @ chosen.T, penalty, targets)
        else:
            weights = _solve(chosen.T @ chosen, penalty, chosen.T @ targets)
        return (weights**2).sum(axis=1)

    return eliminate(values.shape[1], usefulness)


def _solve(products: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    products.flat[:: len(products) + 1] += penalty
    return np.linalg.solve(products, right)
