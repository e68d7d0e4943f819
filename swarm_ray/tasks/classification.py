"""Classes to predict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.tasks.base import ROWS_FOR_AN_UNCOMMON_ROW, Needs, Prediction, Task
from swarm_ray.tasks.calibration import CalibrationSummary, of_chances
from swarm_ray.tasks.counts import COUNT_METRICS, FRACTIONS, Counts, n_trials
from swarm_ray.tasks.curves import MEAN_AREAS, areas
from swarm_ray.tasks.log_loss import LogLoss
from swarm_ray.tasks.regression import Regression
from swarm_ray.tasks.scorers import apply_scorer, find_scorer, is_for_regression

LARGEST_CONFUSION = 1000  # classes; the matrix grows with their square
MOST_ENCODER_OUTPUTS = 8
LOG_LOSS = "neg_log_loss"
_AREAS = ("roc_auc", "average_precision")  # in the order that `areas` gives them
BATCHED_METRICS = (*COUNT_METRICS, *_AREAS, *MEAN_AREAS, LOG_LOSS)
# Metrics of the positive class, and what to use for more than two classes.
_TWO_CLASSES_ONLY = {"roc_auc": "roc_auc_ovr"} | {name: f"{name}_macro" for name in FRACTIONS}


@dataclass(frozen=True, eq=False)
class Classification(Task):
    classes: np.ndarray  # the label of each code
    positive: int | None = None  # of two classes, the code of the one to detect
    unseen: tuple[str, ...] = ()  # labels that only test rows have; their codes come last
    dtype: str | None = None  # of numbers or Booleans that were read as text

    name = "classification"
    default_scoring = "accuracy"
    figures: ClassVar = {
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced_accuracy",
        "macro_f1": "f1_macro",
        "roc_auc": "roc_auc_ovr",
    }
    dummy_baseline = "majority"
    sparse_baseline = "l1_logistic"
    linear_learner = "logistic"
    estimator_type = "classifier"
    dense_rankings = ("neighbors",)
    has_smooth_default = False
    disagreement = 1.0  # between any two codes

    @classmethod
    def of(cls, labels: np.ndarray, positive: Any = None) -> tuple[Self, np.ndarray]:
        """The task and the labels' codes. The positive class is the one named, else the rarer."""
        classes, y = np.unique(labels, return_inverse=True)
        known = classes.tolist()
        if len(known) != 2:
            if positive is not None:
                raise InputError(f"--positive needs two classes, but the data has {len(known)}")
            return cls(classes), y
        if positive is None:
            return cls(classes, int(y.mean() <= 0.5)), y
        if positive not in known:
            hint = did_you_mean(str(positive), map(str, known))
            raise InputError(
                f"--positive {positive!r} is not a class; "
                f"the classes are {known[0]!r} and {known[1]!r}{hint}"
            )
        return cls(classes, known.index(positive)), y

    def to_json(self) -> dict[str, Any]:
        own = {
            "classes": self.classes.tolist(),
            "positive": self.positive,
            "label_dtype": self.dtype,
        }
        return super().to_json() | own

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        task = cls(np.array(stored["classes"]), stored["positive"], dtype=stored["label_dtype"])
        task.labels(np.arange(task.n_classes))  # a damaged type is refused here
        return task

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def loss(self) -> LogLoss:
        return LogLoss(self.n_classes)

    @property
    def names(self) -> list[str]:
        return [*map(str, self.classes.tolist()), *self.unseen]

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, self.n_classes - 1

    def decode(self, y: np.ndarray) -> np.ndarray:
        return (np.array(self.names) if self.unseen else self.classes)[y]

    def encode(self, labels: np.ndarray) -> tuple[Self, np.ndarray]:
        task = replace(self, unseen=tuple(sorted(set(labels.tolist()) - set(self.names))))
        codes = {name: code for code, name in enumerate(task.names)}
        return task, np.fromiter(map(codes.__getitem__, labels.tolist()), int, len(labels))

    def labels(self, y: np.ndarray) -> np.ndarray:
        names = self.decode(y)
        if self.dtype == "bool":
            return np.isin(names, ("True", "true"))
        return names.astype(self.dtype) if self.dtype else names

    def from_outcomes(self, outcomes: np.ndarray) -> np.ndarray:
        return (outcomes[:, None] == self.labels(np.arange(len(self.names)))).argmax(axis=1)

    def from_estimator(self, predictions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes, predictions)

    def dummy_estimator(self) -> Any:
        from sklearn.dummy import DummyClassifier

        return DummyClassifier()

    def splitter(self, cv: Any, labels: np.ndarray, has_groups: bool) -> Any:
        from sklearn.model_selection import StratifiedGroupKFold, check_cv

        if has_groups and isinstance(cv, Integral):
            return StratifiedGroupKFold(cv)
        return check_cv(cv, labels, classifier=True)

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def class_codes(self, y: np.ndarray) -> np.ndarray:
        return y

    def informative_rows(self, y: np.ndarray) -> int:
        """Of 200,000 rows with 400 positives, a model learns no more than from a few thousand."""
        uncommon = len(y) - np.bincount(y).max()
        return int(np.clip(ROWS_FOR_AN_UNCOMMON_ROW * uncommon, 1, len(y)))

    def for_ranking(self, y: np.ndarray, weights: np.ndarray) -> tuple[Task, np.ndarray]:
        return Classification.of(y)

    def contrasts(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y, np.ones(len(y))

    def rank_scores(self, y: np.ndarray) -> np.ndarray:
        """An indicator of each class. Of two, one is enough."""
        indicators = (y[:, None] == np.unique(y)).astype(float)
        return indicators[:, :1] if indicators.shape[1] == 2 else indicators

    def encoder_outputs(self, y: np.ndarray) -> np.ndarray:
        """An indicator of each class. Of many classes, each is a random point instead."""
        if self.n_classes <= MOST_ENCODER_OUTPUTS:
            return self.loss.ranking_outputs(y).astype(float)
        return np.random.default_rng(0).normal(size=(self.n_classes, MOST_ENCODER_OUTPUTS))[y]

    def lagged_products(self, y: np.ndarray) -> np.ndarray:
        shares = np.bincount(y) / len(y)
        return (y[1:] == y[:-1]) - shares[y[1:]] - shares[y[:-1]] + shares @ shares

    def mismatch(self, y: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return y[rows] != y[others]

    def direction(self, change: np.ndarray) -> str:
        return self.names[int(change.argmax())]

    def explained(self, predicted: np.ndarray) -> list[str]:
        if self.n_classes > 2:  # its chance may yet fall, if a rival's score rises more
            return [f"the score of {self.names[code]}" for code in predicted.tolist()]
        # A released run folder may name no positive class. Its model's output is the second's.
        return [f"the chance of {self.names[self.positive != 0]}"] * len(predicted)

    def class_weights(self, y: np.ndarray, metric: Any) -> np.ndarray | None:
        """Rows of a small class count more, so that a feature which only it needs is kept."""
        counts = np.maximum(np.bincount(y, minlength=self.n_classes), 1)
        if metric != "accuracy":
            return counts.max() / counts
        return np.sqrt(counts.max() / counts) if self.is_skewed(y) else None

    def loss_scale(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        log_loss = -self.score(LOG_LOSS, y, self.dummy(y, weights, len(y)), weights)
        return min(log_loss / math.log(2), 1)

    def n_trials(self, metric: str, y: np.ndarray, predicted: np.ndarray) -> float:
        counts = self._counts(y, predicted[None], None)
        own = Counts(counts.hits[0], counts.predicted[0], counts.actual)
        return float(n_trials(metric, own, self.positive))

    def headline_metric(self, y: np.ndarray) -> str:
        """With skewed classes, always guessing the commonest already has a high accuracy."""
        if not self.is_skewed(y):
            return "accuracy"
        return "roc_auc" if self.n_classes == 2 else "balanced_accuracy"

    def needs(self, metric: str) -> Needs:
        if metric in _TWO_CLASSES_ONLY and self.n_classes > 2:
            raise InputError(
                f"{metric} is for two classes, and there are {self.n_classes}; "
                f"use {_TWO_CLASSES_ONLY[metric]}"
            )
        if metric not in BATCHED_METRICS and find_scorer(metric) and is_for_regression(metric):
            self._values(metric)
        if metric in (*_AREAS, *MEAN_AREAS, "top_k_accuracy"):
            return "scores"
        return "probabilities" if "log_loss" in metric or "brier" in metric else "predictions"

    def has_fast_path(self, metric: str) -> bool:
        return metric in BATCHED_METRICS

    def score_many(
        self, metric: str, y: np.ndarray, answers: Prediction, weights: np.ndarray | None
    ) -> np.ndarray:
        predicted, scores = answers
        if metric in COUNT_METRICS:
            counts = self._counts(y, predicted, weights)
            return COUNT_METRICS[metric](counts, self.positive or 0)
        if is_for_regression(metric):
            values = self._values(metric)
            numbers = Prediction(values[predicted], values[predicted, None])
            return Regression().score_many(metric, values[y], numbers, weights)
        if self.unseen and self.needs(metric) != "predictions":  # no model scores such a class
            known = y < self.n_classes
            y, (predicted, scores) = y[known], answers.take(known)
            weights = None if weights is None else weights[known]
        if metric in BATCHED_METRICS:
            return self._from_scores(
                metric, y, scores, np.ones(len(y)) if weights is None else weights
            )
        if self.positive == 0:  # scikit-learn's scorers detect the class 1
            y, predicted, scores = 1 - y, 1 - predicted, scores[..., ::-1]
        return apply_scorer(metric, y, Prediction(predicted, scores), weights)

    def _from_scores(
        self, metric: str, y: np.ndarray, scores: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        if metric == LOG_LOSS:
            own = np.ascontiguousarray(scores[:, np.arange(len(y)), y])
            return np.average(np.log(np.maximum(own, np.finfo(float).eps)), -1, weights)
        if metric in MEAN_AREAS:
            return MEAN_AREAS[metric](y, scores, weights)
        detected = np.unique(y) if self.positive is None else [self.positive]
        each = [areas(scores[..., code], y == code, weights) for code in detected]
        return np.mean(each, axis=0)[_AREAS.index(metric)]

    def _counts(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> Counts:
        count = partial(np.bincount, minlength=self.n_classes + len(self.unseen))
        weights = np.ones(len(y)) if weights is None else weights
        hits = np.array([count(y, weights * (row == y)) for row in predicted])
        return Counts(hits, np.array([count(row, weights) for row in predicted]), count(y, weights))

    def _values(self, metric: str) -> np.ndarray:
        try:
            return np.array(self.names, float)
        except ValueError:
            raise InputError(
                f"{metric} scores numbers, but the labels are not numbers; "
                "use a scoring such as accuracy"
            ) from None

    def dummy(self, y: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Prediction:
        counts = np.bincount(y, weights, self.n_classes)
        shares = np.tile(counts / counts.sum(), (n_rows, 1))
        return Prediction(np.full(n_rows, counts.argmax()), shares)

    def brier(self, y: np.ndarray, answer: Prediction, weights: np.ndarray) -> float:
        """As in scikit-learn: summed over the classes, and halved if there are two."""
        scores, is_known = answer.scores, y < self.n_classes
        own = scores[np.arange(len(y)), y * is_known] * is_known
        errors = np.einsum("ij,ij->i", scores, scores) - 2 * own + 1
        return float(np.average(errors, weights=weights)) / (2 if self.n_classes == 2 else 1)

    def calibration(
        self, y: np.ndarray, answer: Prediction, weights: np.ndarray
    ) -> CalibrationSummary:
        """Of the positive class; among more than two, of each row's likeliest."""
        if self.n_classes > 2:
            return of_chances(answer.scores.max(axis=1), y == answer.scores.argmax(axis=1), weights)
        positive = int(self.positive != 0)
        return of_chances(answer.scores[:, positive], y == positive, weights)

    def details(self, y: np.ndarray, answer: Prediction, weights: np.ndarray | None) -> Any:
        n_codes, predicted = len(self.names), answer.predicted
        counts = self._counts(y, predicted[None], weights)
        hits, n_called = counts.hits[0], counts.predicted[0]
        totals = n_called, counts.actual, (n_called + counts.actual) / 2
        shares = (hits / np.where(total > 0, total, 1) for total in totals)
        columns = (column.tolist() for column in (*shares, np.bincount(y, minlength=n_codes)))
        keys = ("precision", "recall", "f1", "support")
        by_class = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
        confusion = None
        if n_codes <= LARGEST_CONFUSION:
            pairs = np.bincount(y.astype(np.intp) * n_codes + predicted, minlength=n_codes**2)
            confusion = pairs.reshape(n_codes, n_codes).tolist()
        details = {
            "micro_f1": float(np.average(y == predicted, weights=weights)),
            "per_class": dict(zip(self.names, by_class, strict=True)),
            "confusion": confusion,
        }
        if self.positive is None:
            return details
        called, actual = predicted == self.positive, y == self.positive

        def share_right(rows: np.ndarray) -> float | None:
            own = None if weights is None else weights[rows]
            return float(np.average((called == actual)[rows], weights=own)) if rows.any() else None

        return details | {
            "positive": self.names[self.positive],
            "sensitivity": share_right(actual),
            "specificity": share_right(~actual),
            "precision": share_right(called),
        }
