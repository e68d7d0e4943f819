"""Minimum redundancy, maximum relevance: ANOVA's F over the mean correlation with those chosen."""

import numpy as np

from swarm_ray.rankings.filters import explained_variance

PICKS = 300  # the rest stay in the order given


def mrmr_order(values: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    explained = explained_variance(values, y)
    relevance = explained / (1.0001 - np.minimum(explained, 1))
    columns = np.ascontiguousarray(values.T)
    correlations = np.zeros(len(columns))
    picked: list[int] = []
    for count in range(min(PICKS, len(columns))):
        quotient = relevance / (correlations / max(count, 1) + 0.01)
        quotient[picked] = -np.inf
        picked.append(int(quotient.argmax()))
        correlations += np.abs(columns @ columns[picked[-1]]) / len(y)
    return np.concatenate([picked, np.delete(np.arange(len(columns)), picked)])
