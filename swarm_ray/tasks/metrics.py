"""scikit-learn's common scorers, for whole batches of masks and folds, without scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.tasks.auc import AUC_METRICS


@dataclass(frozen=True)
class Counts:
    """Rows counted by class, along the last axis."""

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


_FRACTIONS: dict[str, Callable[[Counts], tuple[np.ndarray, np.ndarray]]] = {
    "precision": lambda counts: (counts.hits, counts.predicted),
    "recall": lambda counts: (counts.hits, counts.actual),
    "f1": lambda counts: (2 * counts.hits, counts.actual + counts.predicted),
    "jaccard": lambda counts: (counts.hits, counts.actual + counts.predicted - counts.hits),
}


def _averaged(fraction: str, average: str, counts: Counts, positive: int) -> np.ndarray:
    top, bottom = _FRACTIONS[fraction](counts)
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
        for fraction in _FRACTIONS
        for average in ("", "_micro", "_macro", "_weighted")
    },
}
TUNED_METRICS = (*COUNT_METRICS, *AUC_METRICS)


def positive_code(name: str, classes: np.ndarray, positive: object) -> int:
    """The code of the class that a two-class metric detects, once it is seen to apply."""
    if name not in (*_FRACTIONS, "roc_auc"):
        return 0
    if len(classes) > 2:
        other = "roc_auc_ovr" if name == "roc_auc" else f"{name}_macro"
        raise InputError(f"{name} is for two classes, and there are {len(classes)}; use {other}")
    if name == "roc_auc":  # the same for either class
        return 1
    if positive not in classes.tolist():
        raise InputError(
            f"{name} detects the class {positive!r}, but the labels are {classes.tolist()}; "
            f"use {name}_macro, or make_scorer with pos_label"
        )
    return classes.tolist().index(positive)


def score_predictions(
    name: str,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    class_scores: np.ndarray | None = None,
    positive: int = 1,
) -> float:
    """One of `TUNED_METRICS`, from class codes. The ROC areas need `class_scores`."""
    if name in AUC_METRICS:
        if class_scores is None:
            raise ValueError(f"{name} needs class scores")
        return float(AUC_METRICS[name](y_true, class_scores[None])[0])
    count = partial(np.bincount, minlength=max(y_true.max(), y_pred.max(), positive) + 1)
    counts = Counts(count(y_true[y_true == y_pred]), count(y_pred), count(y_true))
    return float(COUNT_METRICS[name](counts, positive))
