"""Scores masks through scikit-learn itself: any classifier, pipeline, scorer and input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from swarm_ray.config.classifiers import ClassifierOptions
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.learners.fitted import fit_prepared
from swarm_ray.learners.registry import family_named
from swarm_ray.objective import Splits


def find_scorer(scoring: Any) -> Any:
    if callable(scoring):
        return scoring
    names = get_scorer_names()
    if scoring not in names:
        hint = did_you_mean(str(scoring), names) or "; use a scikit-learn scorer's name"
        raise InputError(f"there is no scoring {scoring!r}{hint}")
    return get_scorer(scoring)


@dataclass(frozen=True)
class GeneralPath:
    estimator: Any
    scorer: Any
    values: Any  # an array, a CSR matrix or a data frame
    y: np.ndarray
    splits: Splits

    @property
    def memory_bytes(self) -> int:
        """A guess: the masked copy, the fold's copy and the estimator's own."""
        cells = self.values.nnz if hasattr(self.values, "nnz") else np.prod(self.values.shape)
        return 3 * 8 * int(cells)

    def score(self, masks: np.ndarray) -> np.ndarray:
        folds = np.array([self._score(np.flatnonzero(mask)) for mask in masks], np.float64)
        return np.stack([folds, folds], axis=1)

    def _score(self, columns: np.ndarray) -> list[float]:
        selected = _by_position(self.values)[:, columns]
        rows = _by_position(selected)
        return [
            self.scorer(
                clone(self.estimator).fit(rows[train], self.y[train]), rows[test], self.y[test]
            )
            for train, test in self.splits
        ]


def _by_position(values: Any) -> Any:
    return getattr(values, "iloc", values)


def _has_probabilities(named: "NamedClassifier") -> bool:
    options = named.options
    return family_named(options.classifier).from_options(options, False).has_probabilities


class NamedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier name as an estimator, for scorers that need one. Dense values come scaled."""

    def __init__(self, options: ClassifierOptions, seed: int, memory_budget: int) -> None:
        self.options, self.seed, self.memory_budget = options, seed, memory_budget

    def fit(self, X: Any, y: np.ndarray) -> "NamedClassifier":
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.fitted_ = fit_prepared(
            X, codes, len(self.classes_), self.options, self.seed, self.memory_budget
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.fitted_.predict(X)]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.fitted_.scores(X)

    @available_if(lambda named: not _has_probabilities(named))
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.fitted_.scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores
