"""Elimination by a one-against-rest linear SVM."""

from typing import Any

import numpy as np

from swarm_ray.learners.linear import Linear
from swarm_ray.learners.prepare import unit_rows
from swarm_ray.matrix import is_sparse
from swarm_ray.rankings.columns import squares
from swarm_ray.rankings.elimination import eliminate


def margin_order(values: Any, y: np.ndarray, seed: int) -> np.ndarray:
    if is_sparse(values):
        values, cost = unit_rows(values).tocsc(), 1.0
    else:
        cost = 0.5 / len(y)  # as strong a penalty as ridge's
    svm = Linear("linear-svm", cost, tolerance=1e-2)
    # The weight alone favours rare terms, and its effect on the loss favours common ones.
    reach = (squares(values).T @ np.ones(len(y)) + 0.5 / cost) ** 0.25

    def usefulness(columns: np.ndarray) -> np.ndarray:
        weights = svm.fit_values(values[:, columns], y, int(y.max()) + 1).weights
        return np.linalg.norm(weights, axis=1) * reach[columns]

    return eliminate(values.shape[1], usefulness)
