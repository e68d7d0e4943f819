"""Elimination by neighbourhood component analysis, which sees columns that act only together.

Each column has a weight in the distance between rows. The weights climb the chance that a row's
soft nearest neighbour is of its own class, and the lightest columns go.
"""

import numpy as np

from swarm_ray.rankings.elimination import eliminate

STEPS = 4  # between eliminations
STEP_LENGTH = 0.3  # in log weight
ANCHORS = 192  # rows whose neighbours one step looks at
REFERENCES = 2048  # rows among which it looks
REACH = 30  # a row this far down the list of neighbours counts e² times less than the nearest


def neighbor_order(values: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    log_weights, averaged = np.zeros((2, values.shape[1]), np.float32)

    def usefulness(columns: np.ndarray) -> np.ndarray:
        standing, logs, average = values[:, columns], log_weights[columns], averaged[columns]
        for _ in range(2 * STEPS if len(columns) == len(averaged) else STEPS):
            sample = rng.permutation(len(y))[:REFERENCES]
            weights = np.exp(logs)
            slopes = _slopes(standing[sample] * np.sqrt(weights), y[sample]) / weights
            slopes -= slopes @ weights / weights.sum()  # the scale of all weights means nothing
            spread = np.sqrt(slopes**2 @ weights / weights.sum()) + 1e-12
            logs += STEP_LENGTH * np.clip(slopes / spread, -3, 3)
            logs -= np.log(np.exp(logs).mean())
            np.clip(logs, -20, 1, out=logs)  # a subset gives its columns equal weights
            average += 0.3 * (logs - average)
        log_weights[columns], averaged[columns] = logs, average
        return average

    return eliminate(values.shape[1], usefulness)


def _slopes(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Up to a factor, the gradient along each log weight of the anchors' log chance to be right."""
    anchors = rows[:ANCHORS]
    itself = np.diag_indices(len(anchors))
    squared = rows * rows
    lengths = squared.sum(axis=1)
    nearness = (2 * anchors) @ rows.T
    nearness -= lengths
    nearness[itself] = -np.inf
    nearness -= nearness.max(axis=1, keepdims=True)
    place = min(REACH + 1, len(rows) - 1)
    gap = -np.partition(nearness[:32], -place, axis=1)[:, -place].mean()
    nearness *= 1 / (gap / 2 + 1e-3 * lengths.mean() + 1e-12)
    # Without the floor, denormal numbers slow the products below many times over.
    votes = np.exp(np.maximum(nearness, -30, out=nearness), out=nearness)
    pull = votes * (y[:ANCHORS, None] == y)
    totals = votes.sum(axis=1, keepdims=True)
    chance = pull.sum(axis=1, keepdims=True) / totals
    votes *= chance
    pull -= votes
    pull *= 1 / ((chance + 0.1) * totals)  # the 0.1 bounds what a mislabelled row can do
    return 2 * np.einsum("ij,ij->j", anchors, pull @ rows) - pull.sum(axis=0) @ squared
