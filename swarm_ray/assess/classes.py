"""Predictions scored class by class."""

from typing import Any

import numpy as np

LARGEST_CONFUSION = 1000  # classes; the matrix grows with their square


def class_scores(truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """Macro-F1 covers the classes that occur or are predicted, as in scikit-learn."""
    n = len(classes)
    hits = np.bincount(truth[truth == predicted], minlength=n)
    rows, calls = np.bincount(truth, minlength=n), np.bincount(predicted, minlength=n)
    precision, recall = hits / np.maximum(calls, 1), hits / np.maximum(rows, 1)
    f1 = 2 * hits / np.maximum(rows + calls, 1)
    accuracy = float(hits.sum() / len(truth))
    return {
        "accuracy": accuracy,
        "balanced_accuracy": float(recall[rows > 0].mean()),
        "micro_f1": accuracy,  # the same thing when each row has one label
        "macro_f1": float(f1[rows + calls > 0].mean()),
        "per_class": {
            name: {"precision": p, "recall": r, "f1": f, "support": support}
            for name, p, r, f, support in zip(
                classes,
                precision.tolist(),
                recall.tolist(),
                f1.tolist(),
                rows.tolist(),
                strict=True,
            )
        },
    }


def confusion(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> list[list[int]] | None:
    """Counts, with a row for each true class and a column for each predicted one."""
    if n_classes > LARGEST_CONFUSION:
        return None
    counts = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes).tolist()
