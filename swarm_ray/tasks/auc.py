"""Areas under the ROC curve. `scores` is (masks, rows, classes); the result has one area a mask."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from swarm_ray.kernels.jit import jit


@jit
def _share_ranked_above(positives: np.ndarray, negatives: np.ndarray, areas: np.ndarray) -> None:
    """Both are sorted along their last axis. A tie counts half."""
    n_negatives = negatives.shape[1]
    for mask in range(len(areas)):
        below = not_above = total = 0
        for score in positives[mask]:
            while below < n_negatives and negatives[mask, below] < score:
                below += 1
            while not_above < n_negatives and negatives[mask, not_above] <= score:
                not_above += 1
            total += below + not_above
        areas[mask] = total / (2 * n_negatives * positives.shape[1])


def _area(scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    areas = np.empty(len(scores))
    positives, negatives = scores.compress(positive, axis=1), scores.compress(negative, axis=1)
    positives.sort()
    negatives.sort()
    _share_ranked_above(positives, negatives, areas)
    return areas


def _mean(areas: list[np.ndarray], weights: list[int]) -> np.ndarray:
    # Summed one by one: a matrix product would round differently for each size of batch.
    return sum(area * weight for area, weight in zip(areas, weights, strict=True)) / np.sum(weights)


def _two_classes(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return _area(scores[..., 1], y == 1, y != 1)


def _against_rest(weighted: bool, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    labels, sizes = np.unique(y, return_counts=True)
    areas = [_area(scores[..., label], y == label, y != label) for label in labels]
    return _mean(areas, [size if weighted else 1 for size in sizes])


def _in_pairs(weighted: bool, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    areas, weights = [], []
    for a, b in combinations(np.unique(y), 2):
        in_a, in_b = y == a, y == b
        areas.append((_area(scores[..., a], in_a, in_b) + _area(scores[..., b], in_b, in_a)) / 2)
        weights.append((in_a | in_b).sum() if weighted else 1)
    return _mean(areas, weights)


AUC_METRICS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "roc_auc": _two_classes,
    "roc_auc_ovr": partial(_against_rest, False),
    "roc_auc_ovr_weighted": partial(_against_rest, True),
    "roc_auc_ovo": partial(_in_pairs, False),
    "roc_auc_ovo_weighted": partial(_in_pairs, True),
}
