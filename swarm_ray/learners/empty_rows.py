"""A sparse row with none of the selected columns gets the commonest class of such training rows."""

import numpy as np

from swarm_ray.kernels.folds import UNUSED, Folds
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.postings import Postings
from swarm_ray.learners.base import Predictions, Training, Validator


def shares_when_empty(empty_counts: np.ndarray, all_counts: np.ndarray) -> np.ndarray:
    """Class shares among the empty training rows, or among all of them if none is empty."""
    counts = np.where(empty_counts.any(axis=-1, keepdims=True), empty_counts, all_counts)
    return counts / counts.sum(axis=-1, keepdims=True)


def as_scores(shares: np.ndarray, has_probabilities: bool) -> np.ndarray:
    return shares if has_probabilities else 2 * shares - 1


class EmptyRowRule:
    """A validator that overwrites another's predictions for empty rows."""

    def __init__(
        self, validator: Validator, training: Training, folds: Folds, has_probabilities: bool
    ) -> None:
        self.validator, self.memory_bytes = validator, validator.memory_bytes
        self.starts, self.rows, _ = Postings.of(training.values)
        self.y, self.folds, self.has_probabilities = training.y, folds, has_probabilities
        self.training_counts = folds.class_counts(training.y, training.n_classes)[0]

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        self.validator.predict(masks, out)
        y, roles = readonly(self.y), readonly(self.folds.fold_of_row)
        empty = np.ones((len(masks), len(y)), bool)
        counts = np.zeros((len(masks), *self.training_counts.shape), np.int64)
        shared = (readonly(self.starts), readonly(self.rows), y, roles)
        for mask, is_empty, count in zip(masks, empty, counts, strict=True):
            _count_empty(
                *shared, readonly(self.folds.first_fold), mask.nonzero()[0], is_empty, count
            )
        shares = shares_when_empty(counts, self.training_counts)
        scores = as_scores(shares, self.has_probabilities)
        labels = shares.argmax(axis=-1)
        _overwrite(y, roles, empty, labels, shares, scores, out.labels, out.credit, out.scores)


@jit
def _count_empty(
    starts: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    fold_of_row: np.ndarray,
    first_fold: np.ndarray,
    columns: np.ndarray,
    empty: np.ndarray,
    counts: np.ndarray,
) -> None:
    for column in columns:
        for row in rows[starts[column] : starts[column + 1]]:
            empty[row] = False
    for repeat, roles in enumerate(fold_of_row):
        first, end = first_fold[repeat], first_fold[repeat + 1]
        # The round's empty rows, less each fold's own.
        totals = np.zeros(counts.shape[1], np.int64)
        for row, fold in enumerate(roles):
            totals[y[row]] += empty[row] & (fold != UNUSED)
            if fold >= 0:
                counts[fold, y[row]] -= empty[row]
        for fold in range(first, end):
            for label, total in enumerate(totals):
                counts[fold, label] += total


@jit
def _overwrite(
    y: np.ndarray,
    fold_of_row: np.ndarray,
    empty: np.ndarray,
    fold_labels: np.ndarray,
    shares: np.ndarray,
    fold_scores: np.ndarray,
    labels: np.ndarray,
    credit: np.ndarray,
    scores: np.ndarray,
) -> None:
    for mask in range(len(empty)):
        for repeat, roles in enumerate(fold_of_row):
            for row, fold in enumerate(roles):
                if empty[mask, row] and fold >= 0:
                    labels[mask, repeat, row] = fold_labels[mask, fold]
                    credit[mask, repeat, row] = shares[mask, fold, y[row]]
                    for label in range(scores.shape[3]):
                        scores[mask, repeat, row, label] = fold_scores[mask, fold, label]
