"""From each row's prediction to each fold's score and smooth criterion."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.loss_cases import SQUARED
from swarm_ray.learners.base import Predictions
from swarm_ray.learners.decision import class_factors
from swarm_ray.learners.learner import Learner
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Classification, Prediction
from swarm_ray.tasks.counts import COUNT_METRICS, Counts
from swarm_ray.tasks.regression import SQUARED_METRICS, variance_of


def allocate(n_masks: int, folds: Folds, n_outputs: int) -> Predictions:
    shape = (n_masks, *folds.fold_of_row.shape)
    return Predictions(np.zeros(shape, np.int32), np.zeros(shape), np.zeros((*shape, n_outputs)))


def fold_scorer(problem: Problem, folds: Folds, learner: Learner) -> "FoldScorer":
    if isinstance(problem.task, Classification):
        return ClassScorer(problem, problem.task, folds, learner)
    kind = RegressionScorer if problem.task.loss.case == SQUARED else LossScorer
    return kind(problem, folds)


def require_probabilities(problem: Problem, learner: Learner) -> None:
    if problem.task.needs(problem.metric) == "probabilities" and not learner.has_probabilities:
        raise InputError(
            f"{problem.metric} needs probabilities, and {learner.name} gives margins; "
            "use auto or logistic, or a scoring such as roc_auc"
        )


class FoldScorer(ABC):
    n_outputs: int  # how many scores it needs of each row

    def __init__(self, problem: Problem, folds: Folds) -> None:
        self.task, self.metric, self.folds = problem.task, problem.metric, folds
        self.needs = self.task.needs(self.metric)
        self.y, self.is_weighted = problem.y, problem.weights is not None
        self.weights = problem.target.row_weights
        # For each fold, its round and its test rows.
        self.tests = [
            (number, np.flatnonzero(roles == fold))
            for number, roles in enumerate(folds.fold_of_row)
            for fold in folds.in_round(number)
        ]

    @property
    def bytes_per_mask(self) -> int:
        by_class = 64 * self.folds.n_folds * self.task.n_classes
        return self.folds.fold_of_row.size * (13 + 8 * self.n_outputs) + by_class

    @abstractmethod
    def score(self, predictions: Predictions) -> np.ndarray:
        """As `Scores.values`."""

    def _score_folds(self, predicted: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(masks, folds), from arrays laid out as in `Predictions`."""
        by_fold = []
        for number, rows in self.tests:
            answers = Prediction(predicted[:, number], scores[:, number]).take(rows)
            weights = self.weights[rows] if self.is_weighted else None
            by_fold.append(self.task.score_many(self.metric, self.y[rows], answers, weights))
        return np.stack(by_fold, axis=1)


class RegressionScorer(FoldScorer):
    """The smooth criterion is R² against the variance of all rows, which no one fold can sway."""

    n_outputs = 1

    def __init__(self, problem: Problem, folds: Folds) -> None:
        super().__init__(problem, folds)
        y, weights = self.y, self.weights
        self.needs_only_squares = self.metric in SQUARED_METRICS
        self._variance = variance_of(y, weights) or 1.0
        self._totals = np.array([weights[rows].sum() for _, rows in self.tests])
        self._variances = np.array([variance_of(y[rows], weights[rows]) for _, rows in self.tests])

    def score(self, predictions: Predictions) -> np.ndarray:
        predicted = predictions.scores[..., 0]
        squares = self.weights * (predicted - self.y) ** 2
        sums = [squares[:, number].take(rows, axis=1).sum(axis=1) for number, rows in self.tests]
        values = self.score_squares(np.stack(sums, axis=1))
        if not self.needs_only_squares:
            values[:, 0] = self._score_folds(predicted, predictions.scores)
        return values

    def score_squares(self, sums: np.ndarray) -> np.ndarray:
        means = sums / self._totals
        score = SQUARED_METRICS.get(self.metric, SQUARED_METRICS["r2"])(means, self._variances)
        return np.stack([score, 1 - means / self._variance], axis=1)


class LossScorer(FoldScorer):
    """For any other numeric loss. The smooth criterion is the share of it that a model saves."""

    n_outputs = 1

    def __init__(self, problem: Problem, folds: Folds) -> None:
        super().__init__(problem, folds)
        self._loss: Any = problem.task.loss
        constant = problem.target.dummy(problem.n_rows).predicted
        self._whole = float(self._loss.mean(constant, self.y, self.weights))
        self._of_constant = self._losses(np.tile(constant, (1, folds.n_rounds, 1)))

    def score(self, predictions: Predictions) -> np.ndarray:
        predicted = predictions.scores[..., 0]
        losses = self._losses(predicted)
        is_loss = self.metric == self._loss.metric and self.metric.startswith("neg_")
        scores = -losses if is_loss else self._score_folds(predicted, predictions.scores)
        return np.stack([scores, self._loss.explained(self._of_constant - losses, self._whole)], 1)

    def _losses(self, predicted: np.ndarray) -> np.ndarray:
        by_fold = [
            self._loss.mean(predicted[:, number].take(rows, 1), self.y[rows], self.weights[rows])
            for number, rows in self.tests
        ]
        return np.stack(by_fold, axis=1)


class ClassScorer(FoldScorer):
    """The smooth criterion is the mean of the rows' surrogates."""

    def __init__(
        self, problem: Problem, task: Classification, folds: Folds, learner: Learner
    ) -> None:
        super().__init__(problem, folds)
        self.y, self._positive = problem.y.astype(np.int32), task.positive or 0
        self._factors = class_factors(problem) if learner.is_calibrated else None
        has_scores = self.needs != "predictions" or self._factors is not None
        self.n_outputs = task.n_classes * has_scores
        self._actual = np.array(
            [
                np.bincount(self.y[rows], self.weights[rows], task.n_classes)
                for _, rows in self.tests
            ]
        )
        weights = problem.class_weights
        self._class_weights = np.ones(task.n_classes) if weights is None else weights
        require_probabilities(problem, learner)
        if self.needs == "scores" and ((self._actual > 0).sum(axis=1) < 2).any():
            raise InputError(
                f"{self.metric} is undefined on a fold whose test rows are all of one class; "
                "use fewer folds or another scoring"
            )

    def score(self, predictions: Predictions) -> np.ndarray:
        labels, surrogate, scores = predictions.labels, predictions.surrogate, predictions.scores
        if self._factors is not None:
            labels[:] = (scores * self._factors).argmax(axis=-1)
        values = np.zeros((len(labels), 2, self.folds.n_folds))
        hits, predicted = np.zeros((2, len(values), *self._actual.shape))
        shared = (self.y, self.weights, self.folds.fold_of_row, self._class_weights)
        _tally(*map(readonly, shared), labels, surrogate, hits, predicted, values)
        values[:, 1] /= (self._actual * self._class_weights).sum(axis=1)
        if self.metric in COUNT_METRICS:
            counts = Counts(hits, predicted, self._actual)
            values[:, 0] = COUNT_METRICS[self.metric](counts, self._positive)
        else:
            values[:, 0] = self._score_folds(labels, scores)
        return values


@jit
def _tally(
    y: np.ndarray,
    weights: np.ndarray,
    fold_of_row: np.ndarray,
    class_weights: np.ndarray,
    labels: np.ndarray,
    surrogate: np.ndarray,
    hits: np.ndarray,
    predicted: np.ndarray,
    values: np.ndarray,
) -> None:
    for mask in range(len(labels)):
        for repeat in range(len(fold_of_row)):
            for row in range(len(y)):
                fold, label = fold_of_row[repeat, row], np.uint32(labels[mask, repeat, row])
                if fold >= 0:
                    actual, weight = np.uint32(y[row]), weights[row]
                    hits[mask, fold, label] += weight * (label == actual)
                    predicted[mask, fold, label] += weight
                    earned = class_weights[actual] * surrogate[mask, repeat, row]
                    values[mask, 1, fold] += weight * earned
