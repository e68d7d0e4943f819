"""Areas under the ROC and precision-recall curves, for the scores of many masks at once.

`scores` is (masks, rows) for one class, or (masks, rows, classes).
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from swarm_ray.kernels.jit import jit


@jit
def _sweep(
    scores: np.ndarray, order: np.ndarray, hits: np.ndarray, misses: np.ndarray, areas: np.ndarray
) -> None:
    """Lower the threshold through each distinct score. `order` sorts them upwards."""
    for mask in range(len(scores)):
        found = false = found_before = false_before = roc = precision = 0.0
        for place in range(scores.shape[1] - 1, -1, -1):
            row = order[mask, place]
            found += hits[row]
            false += misses[row]
            if place == 0 or scores[mask, order[mask, place - 1]] != scores[mask, row]:
                roc += (false - false_before) * (found + found_before) / 2
                precision += (found - found_before) * found / (found + false)
                found_before, false_before = found, false
        areas[0, mask], areas[1, mask] = roc / (found * false), precision / found


def areas(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ROC areas, and the average precisions. NaN without rows on both sides."""
    scores, both = np.array(scores, float, order="C"), np.empty((2, len(scores)))
    _sweep(scores, scores.argsort(axis=1), weights * positive, weights * ~positive, both)
    return both


def _mean(values: list[np.ndarray], weights: list[float]) -> np.ndarray:
    # Summed one by one: a matrix product would round differently for each size of batch.
    total = sum(value * weight for value, weight in zip(values, weights, strict=True))
    return total / np.sum(weights)


def _against_rest(
    by_size: bool, y: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    labels = np.unique(y)
    each = [areas(scores[..., label], y == label, weights)[0] for label in labels]
    return _mean(each, [weights[y == label].sum() if by_size else 1 for label in labels])


def _in_pairs(by_size: bool, y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    each, sizes = [], []
    for pair in combinations(np.unique(y), 2):
        rows = np.isin(y, pair)
        each.append(_against_rest(False, y[rows], scores[:, rows], weights[rows]))
        sizes.append(weights[rows].sum() if by_size else 1)
    return _mean(each, sizes) if each else np.full(len(scores), np.nan)


# Means over the classes that occur.
MEAN_AREAS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "roc_auc_ovr": partial(_against_rest, False),
    "roc_auc_ovr_weighted": partial(_against_rest, True),
    "roc_auc_ovo": partial(_in_pairs, False),
    "roc_auc_ovo_weighted": partial(_in_pairs, True),
}
