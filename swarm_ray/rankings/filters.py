"""Filters: each column is judged alone. Higher is better."""

from typing import Any

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.matrix import is_sparse
from swarm_ray.rankings.columns import one_hot, squares


def explained_variance(values: Any, y: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """The share of each column's variance between classes, which orders columns as ANOVA's F.

    With `rows`, `y` has the classes of those rows alone.
    """
    if is_sparse(values):
        values = (values if rows is None else values[rows]).astype(np.float64)
        sums, total = one_hot(y).T @ values, squares(values).T @ np.ones(len(y))
    else:
        sums, total = np.zeros((y.max() + 1, values.shape[1])), np.zeros(values.shape[1])
        rows = np.arange(len(y)) if rows is None else rows.astype(np.int64)
        table = np.ascontiguousarray(values, np.float64)
        _add_up(readonly(table), readonly(rows), readonly(y), sums, total)
    correction = sums.sum(axis=0) ** 2 / len(y)
    between = (1 / np.maximum(np.bincount(y), 1)) @ sums**2 - correction
    total -= correction
    return np.divide(between, total, out=np.zeros_like(total), where=total > 1e-9 * correction)


@jit(_nrt=False)
def _add_up(
    values: np.ndarray, rows: np.ndarray, y: np.ndarray, sums: np.ndarray, squared: np.ndarray
) -> None:
    """Class sums and squares in one pass. Measured from the first row, so no offset drowns them."""
    origin = values[rows[0]]
    for at in range(len(rows)):
        row, own = values[rows[at]], sums[y[at]]
        for column in range(len(row)):
            deviation = row[column] - origin[column]
            own[column] += deviation
            squared[column] += deviation * deviation


def information_gain(values: Any, y: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Mutual information, in nats, between the class and a column being above zero (if dense, above
    its mean)."""
    from scipy import sparse

    values = values if rows is None else values[rows]
    above = values > (0 if is_sparse(values) else values.mean(axis=0))
    n_rows, n_columns = values.shape
    members = sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), y)))
    # Sparse, because most terms never meet most classes.
    with_it = (members.T @ sparse.csr_array(above)).tocoo()
    of_class, count = np.bincount(y)[with_it.row], with_it.data
    by_class = _xlogx(count) + _xlogx(of_class - count) - _xlogx(of_class)
    present = np.bincount(with_it.col, count, n_columns)
    overall = _xlogx(present) + _xlogx(n_rows - present) - _xlogx(n_rows)
    return (np.bincount(with_it.col, by_class, n_columns) - overall) / n_rows


def _xlogx(counts: Any) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1))


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
