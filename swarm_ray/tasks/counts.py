"""The metrics that follow from counts of predicted classes, for many masks and folds at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np


@dataclass(frozen=True)
class Counts:
    """Rows, or their weights, summed by class along the last axis."""

    hits: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Zero where undefined, as in scikit-learn."""
    return top / np.where(bottom > 0, bottom, np.inf)


def _accuracy(counts: Counts, positive: int) -> np.ndarray:
    return counts.hits.sum(-1) / counts.actual.sum(-1)


def _balanced_accuracy(counts: Counts, positive: int) -> np.ndarray:
    return _ratio(counts.hits, counts.actual).sum(-1) / (counts.actual > 0).sum(-1)


def _matthews(counts: Counts, positive: int) -> np.ndarray:
    actual, predicted = counts.actual.astype(float), counts.predicted.astype(float)
    rows = actual.sum(-1)
    covariance = counts.hits.sum(-1) * rows - (actual * predicted).sum(-1)
    variances = (rows**2 - (actual**2).sum(-1)) * (rows**2 - (predicted**2).sum(-1))
    return _ratio(covariance, np.sqrt(variances))


FRACTIONS: dict[str, Callable[[Counts], tuple[np.ndarray, np.ndarray]]] = {
    "precision": lambda counts: (counts.hits, counts.predicted),
    "recall": lambda counts: (counts.hits, counts.actual),
    "f1": lambda counts: (2 * counts.hits, counts.actual + counts.predicted),
    "jaccard": lambda counts: (counts.hits, counts.actual + counts.predicted - counts.hits),
}


def _averaged(fraction: str, average: str, counts: Counts, positive: int) -> np.ndarray:
    top, bottom = FRACTIONS[fraction](counts)
    if average == "_micro":
        return _ratio(top.sum(-1), bottom.sum(-1))
    by_class = _ratio(top, bottom)
    if average == "_macro":
        return by_class.sum(-1) / (counts.actual + counts.predicted > 0).sum(-1)
    if average == "_weighted":
        return (by_class * counts.actual).sum(-1) / counts.actual.sum(-1)
    return by_class[..., positive]


COUNT_METRICS: dict[str, Callable[[Counts, int], np.ndarray]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "matthews_corrcoef": _matthews,
    **{
        fraction + average: partial(_averaged, fraction, average)
        for fraction in FRACTIONS
        for average in ("", "_micro", "_macro", "_weighted")
    },
}


def n_trials(metric: str, counts: Counts, positive: int | None) -> float:
    """How many yes-or-no trials a metric from 0 to 1 is worth at most, for one model's counts.

    A recall rests on the positive rows alone, however many others were tested.
    """
    sizes = counts.actual[counts.actual > 0]
    if metric == "accuracy" or metric.endswith(("_micro", "_weighted")):
        return sizes.sum()
    if positive is not None and metric in FRACTIONS:
        return FRACTIONS["jaccard" if metric == "f1" else metric](counts)[1][positive]
    if positive is not None and metric == "average_precision":
        return counts.actual[positive]
    # The rest are means over the classes. An area of two varies twice as much (Hanley and McNeil).
    is_area_of_two = metric.startswith("roc_auc") and len(sizes) == 2
    return len(sizes) ** 2 / (1 / sizes).sum() / (2 if is_area_of_two else 1)
