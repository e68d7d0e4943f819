"""What the SVM and the linear classifiers share."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.learners.base import NoFastPath


def margin_surrogate(margins: np.ndarray) -> np.ndarray:
    """From 0 for a wrong label to 1 for a right one, and a half on the boundary.

    It is steep so that a search cannot make up for more errors by widening the other margins.
    """
    return 0.5 + 0.5 * np.tanh(4 * margins)


def warn_unconverged(model: str) -> None:
    message = f"{model} stopped short of its tolerance; scale the columns or lower C"
    warnings.warn(message, RuntimeWarning, stacklevel=2)


@dataclass(frozen=True)
class ClassWeight:
    """scikit-learn's `class_weight`: None, "balanced", or weights by class code."""

    setting: str | dict[int, float] | None = None

    @classmethod
    def of_estimator(cls, estimator: Any) -> "ClassWeight":
        setting = estimator.class_weight
        if isinstance(setting, dict):
            return cls({code: positive(weight, "class_weight") for code, weight in setting.items()})
        if setting not in (None, "balanced"):
            raise NoFastPath(f"class_weight={setting!r} has no compiled path")
        return cls(setting)

    def weights(self, counts: np.ndarray) -> np.ndarray:
        """For training rows counted, or their weights summed, by (fold, class)."""
        if isinstance(self.setting, dict):
            weights = [self.setting.get(code, 1.0) for code in range(counts.shape[1])]
            return np.tile(weights, (len(counts), 1))
        if self.setting is None:
            return np.ones(counts.shape)
        average = counts.sum(axis=1, keepdims=True) / (counts > 0).sum(axis=1, keepdims=True)
        return average / np.where(counts > 0, counts, np.inf)


def positive(value: Any, name: str) -> float:
    """An estimator's parameter that must be a finite number above 0. Raises NoFastPath."""
    if not (isinstance(value, int | float | np.integer | np.floating) and 0 < value < np.inf):
        raise NoFastPath(f"{name}={value!r} has no compiled path")
    return float(value)
