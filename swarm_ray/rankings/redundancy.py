"""Minimum redundancy, maximum relevance: the F-test over the mean correlation with those chosen."""

import numpy as np

from swarm_ray.rankings.columns import whitened
from swarm_ray.rankings.filters import explained_variance
from swarm_ray.tasks import Target

PICKS = 300  # the rest stay in the order given


def mrmr_order(values: np.ndarray, target: Target, seed: int) -> np.ndarray:
    explained = explained_variance(values, target)
    relevance = explained / (1.0001 - np.minimum(explained, 1))
    columns = np.ascontiguousarray(whitened(values, target).T)
    correlations = np.zeros(len(columns))
    picked: list[int] = []
    for count in range(min(PICKS, len(columns))):
        quotient = relevance / (correlations / max(count, 1) + 0.01)
        quotient[picked] = -np.inf
        picked.append(int(quotient.argmax()))
        correlations += np.abs(columns @ columns[picked[-1]]) / len(values)
    return np.concatenate([picked, np.delete(np.arange(len(columns)), picked)])
