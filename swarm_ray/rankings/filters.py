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
    members = one_hot(y)
    present = (values > 0).astype(np.float32)
    with_it = (present.T @ members).astype(np.float64)
    class_counts = members.sum(axis=0, keepdims=True, dtype=np.float64)
    return (_nats(class_counts) - _nats(with_it) - _nats(class_counts - with_it)) / len(y)


def _nats(counts: np.ndarray) -> np.ndarray:
    """Each row's entropy times its total count."""
    totals = counts.sum(axis=1)
    within = (counts * np.log(np.maximum(counts, 1))).sum(axis=1)
    return totals * np.log(np.maximum(totals, 1)) - within


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
