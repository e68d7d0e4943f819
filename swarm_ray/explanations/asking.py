"""Which rows a model is asked about, and how many."""

from typing import Any

import numpy as np

from swarm_ray.learners import Fitted
from swarm_ray.learners.problem import Problem

# A few tenths of a second. It bounds the work without a clock, so that one seed gives one result.
MOST_WORK = 1_000_000_000
WORK_OF_A_COLUMN = 40  # to copy and scale it
CUTS = np.linspace(0, 1, 18)[1:-1]  # the quantiles at which the distributions should agree
MOST_CELLS = 1 << 22  # of the table of which rows lie above which quantile
ROUNDS = 3


def affordable_predictions(fitted: Fitted, training: Problem) -> int:
    return MOST_WORK // (fitted.work + WORK_OF_A_COLUMN * training.matrix.values.shape[1])


def representative(training: Problem, count: int) -> Any:
    """The values of at most `count` rows, in random order. Weighted rows are drawn by weight."""
    rng, weights = np.random.default_rng(0), training.weights
    if weights is None:
        return training.matrix.values[rng.permutation(training.n_rows)[:count]]
    return training.matrix.values[rng.choice(training.n_rows, count, p=weights / weights.sum())]


def typical_rows(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of rows in which each column is distributed much as it is in all.

    This is kernel herding (Chen, Welling and Smola, 2010): each row is chosen to make up for the
    others. A mean over such rows is closer than one over several times as many random rows.
    """
    if len(values) <= count:
        return np.arange(len(values))
    values = values[:, :: 1 + values.size * len(CUTS) // MOST_CELLS]
    values = np.where(np.isnan(values), -np.inf, values)
    cuts = np.quantile(values, CUTS, axis=0, method="lower")
    is_above = (values[:, None] > cuts).reshape(len(values), -1)
    excess = (is_above - is_above.mean(axis=0)).astype(np.float32)
    lengths = np.einsum("ij,ij->i", excess, excess)
    chosen: list[int] = []
    for _ in range(ROUNDS * count):
        chosen = chosen[1:] if len(chosen) == count else chosen  # the oldest is chosen anew
        distances = lengths + 2 * excess @ excess[chosen].sum(axis=0)
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return np.array(chosen)
