"""Filters: each column is judged alone. Higher is better."""

from typing import Any

import numpy as np

from swarm_ray.rankings.columns import one_hot, squares


def explained_variance(values: Any, y: np.ndarray) -> np.ndarray:
    """The share of each column's variance between classes, which orders columns as ANOVA's F."""
    members = one_hot(y)
    sums = (values.T @ members).astype(np.float64)
    correction = sums.sum(axis=1) ** 2 / len(y)
    between = (sums**2 / members.sum(axis=0)).sum(axis=1) - correction
    total = squares(values).T @ np.ones(len(y), np.float32) - correction
    return np.divide(between, total, out=np.zeros_like(total), where=total > 1e-6 * correction)


def information_gain(values: Any, y: np.ndarray) -> np.ndarray:
    """Mutual information, in nats, between the class and a column being above zero."""
    from scipy import sparse

    n_rows, n_columns = values.shape
    members = sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), y)))
    # Sparse, because most terms never meet most classes.
    with_it = (members.T @ sparse.csr_array(values > 0)).tocoo()
    of_class, count = np.bincount(y)[with_it.row], with_it.data
    by_class = _xlogx(count) + _xlogx(of_class - count) - _xlogx(of_class)
    present = np.bincount(with_it.col, count, n_columns)
    overall = _xlogx(present) + _xlogx(n_rows - present) - _xlogx(n_rows)
    return (np.bincount(with_it.col, by_class, n_columns) - overall) / n_rows


def _xlogx(counts: Any) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1))


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
