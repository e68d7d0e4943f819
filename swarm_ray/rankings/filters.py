"""Filters: each column is judged alone. Higher is better."""

from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.rankings.columns import one_hot, squares
from swarm_ray.tasks import Target


def explained_variance(values: Any, target: Target, rows: np.ndarray | None = None) -> np.ndarray:
    """The share of each column's variance that the target explains, which orders columns as the
    F-test does. For a numeric target it is the squared correlation.

    With `rows`, the target is of those rows alone.
    """
    weights, n_rows = target.row_weights, len(target.y)
    axis, along = target.task.contrasts(target.y, weights)
    shares = weights * along
    if is_sparse(values):
        values = (values if rows is None else values[rows]).astype(np.float64)
        products = (one_hot(axis).T * shares) @ values
        sums, total = values.T @ weights, squares(values).T @ weights
    else:
        products = np.zeros((axis.max() + 1, values.shape[1]))
        sums, total = np.zeros((2, values.shape[1]))
        rows = np.arange(n_rows) if rows is None else rows.astype(np.int64)
        table = np.ascontiguousarray(values, np.float64)
        _add_up(*map(readonly, (table, rows, axis, shares, weights)), products, sums, total)
    products -= np.outer(np.bincount(axis, shares), sums / n_rows)
    lengths = np.bincount(axis, shares * along)
    between = (1 / np.where(lengths > 0, lengths, np.inf)) @ products**2
    correction = sums**2 / n_rows
    total -= correction
    return np.divide(between, total, out=np.zeros_like(total), where=total > 1e-9 * correction)


@jit(_nrt=False)
def _add_up(
    values: np.ndarray,
    rows: np.ndarray,
    axis: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
    squared: np.ndarray,
) -> None:
    """All the sums in one pass. Measured from the first row, so that no offset drowns them."""
    origin = values[rows[0]]
    for at in range(len(rows)):
        row, own, share, weight = values[rows[at]], products[axis[at]], shares[at], weights[at]
        for column in range(len(row)):
            deviation = row[column] - origin[column]
            own[column] += share * deviation
            sums[column] += weight * deviation
            squared[column] += weight * deviation * deviation


def information_gain(values: Any, target: Target, rows: np.ndarray | None = None) -> np.ndarray:
    """Mutual information, in nats, between the target and a column being above zero (if dense,
    above its mean). A numeric target is taken to be normal on either side."""
    from scipy import sparse

    values = values if rows is None else values[rows]
    y, weights, (n_rows, n_columns) = target.y, target.row_weights, values.shape
    above = values > (0 if is_sparse(values) else np.average(values, 0, weights))
    if not target.task.n_classes:
        return -np.log(np.maximum(1 - explained_variance(above, target), 1e-12)) / 2
    members = sparse.csr_array((weights, (np.arange(n_rows), y)))
    # Sparse, because most terms never meet most classes.
    with_it = (members.T @ sparse.csr_array(above)).tocoo()
    of_class, count = np.bincount(y, weights)[with_it.row], with_it.data
    by_class = _xlogx(count) + _xlogx(of_class - count) - _xlogx(of_class)
    present = np.bincount(with_it.col, count, n_columns)
    overall = _xlogx(present) + _xlogx(n_rows - present) - _xlogx(n_rows)
    return (np.bincount(with_it.col, by_class, n_columns) - overall) / n_rows


def _xlogx(counts: Any) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1e-300))


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
