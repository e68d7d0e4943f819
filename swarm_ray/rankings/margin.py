"""Elimination by a one-against-rest linear SVM with the squared hinge loss."""

from typing import Any

import numpy as np

from swarm_ray.rankings.columns import is_sparse, one_hot, squares, unit_rows
from swarm_ray.rankings.elimination import eliminate

STEPS = 15  # for each fit after the first, which starts from the weights of the one before
SPARSE_PENALTY = 0.5  # C = 1 on rows of length 1
DENSE_PENALTY = 1.0  # per row, on standardised columns


def margin_order(values: Any, y: np.ndarray, seed: int) -> np.ndarray:
    signs = 2 * one_hot(y) - 1
    signs = signs[:, :1] if signs.shape[1] == 2 else signs
    sparse = is_sparse(values)
    penalty = SPARSE_PENALTY if sparse else DENSE_PENALTY * len(y)
    weights = np.zeros((values.shape[1], signs.shape[1]), np.float32)
    intercepts = signs.mean(axis=0)
    by_column = values.tocsc() if sparse else values

    def usefulness(columns: np.ndarray) -> np.ndarray:
        rows = unit_rows(by_column[:, columns].tocsr()) if sparse else by_column[:, columns]
        fitted = weights[columns]
        steps = 3 * STEPS if len(columns) == len(weights) else STEPS
        curvature = fit_margin(rows, signs, penalty, fitted, intercepts, steps)
        weights[columns] = fitted
        # What the loss would gain without the column. The weight alone favours rare terms.
        return (fitted**2 * curvature).sum(axis=1)

    return eliminate(values.shape[1], usefulness)


def fit_margin(
    rows: Any,
    signs: np.ndarray,
    penalty: float,
    weights: np.ndarray,
    intercepts: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Lower, in place and for all classes at once, the squared hinge plus `penalty` * |weights|².

    Preconditioned conjugate gradients. Returns the curvature of that loss along each weight.
    """
    transposed, squared = rows.T, squares(rows).T
    outputs = rows @ weights + intercepts
    # Each of these has a row for each weight and a last one for the intercept.
    direction, previous, gradient, curvature = np.zeros(
        (4, len(weights) + 1, signs.shape[1]), np.float32
    )
    previous_norm = np.inf
    for step in range(steps):
        inside = (signs * outputs < 1).astype(np.float32)
        errors = (outputs - signs) * inside
        if step % 5 == 0:
            curvature[:-1], curvature[-1] = squared @ inside + penalty, inside.sum(axis=0) + 1
        gradient[:-1], gradient[-1] = transposed @ errors + penalty * weights, errors.sum(axis=0)
        scaled = gradient / curvature
        norm = _dots(gradient, scaled)
        if norm.max() < 1e-4:
            break
        direction *= np.maximum(norm - _dots(gradient, previous), 0) / previous_norm
        direction -= scaled
        previous, previous_norm = scaled, norm + 1e-20
        change = rows @ direction[:-1] + direction[-1]
        slope, moved = -_dots(gradient, direction), change * change
        stiffness = penalty * _dots(direction[:-1], direction[:-1]) + 1e-20
        length = slope / (_dots(moved, inside) + stiffness)
        # Rows that this step would push inside the margin resist it too.
        np.maximum(inside, signs * (outputs + length * change) < 1, out=inside)
        length = slope / (_dots(moved, inside) + stiffness)
        weights += length * direction[:-1]
        intercepts += length * direction[-1]
        outputs += length * change
    return curvature[:-1]


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)
