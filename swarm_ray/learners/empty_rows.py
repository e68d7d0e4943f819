"""A sparse row with none of the selected columns is predicted from the training rows like it.

It gets their mean target or their class shares, or those of all training rows if none is empty.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.folds import UNUSED, Folds
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.postings import Postings
from swarm_ray.learners.base import Predictions, Training, Validator


class _Targets(NamedTuple):
    """Each row adds its amount to one output. Class shares are then means, as in regression."""

    outputs: np.ndarray  # uint32: the class, or 0 in regression
    amounts: np.ndarray  # the weight, times the target in regression
    weights: np.ndarray

    @classmethod
    def of(cls, training: Training) -> "_Targets":
        outputs, amounts = training.loss.contributions(training.y)
        weights = training.target.row_weights
        return cls(outputs, weights * amounts, weights)


def mean_when_empty(training: Training) -> np.ndarray:
    """The share of each class, or the mean target, for a model fitted on all of `training`."""
    is_empty = np.diff(training.values.indptr) == 0
    rows = is_empty if is_empty.any() else slice(None)
    outputs, amounts, weights = (array[rows] for array in _Targets.of(training))
    return np.bincount(outputs, amounts, training.loss.n_scores) / weights.sum()


class EmptyRowRule:
    """A validator that overwrites another's predictions for empty rows."""

    def __init__(
        self, validator: Validator, training: Training, folds: Folds, has_probabilities: bool
    ) -> None:
        self.validator, self.memory_bytes = validator, validator.memory_bytes
        self.batch_size = getattr(validator, "batch_size", 1)
        self.starts, self.rows, _ = Postings.of(training.values)
        self.targets, self.loss = _Targets.of(training), training.loss
        self.folds, self.has_probabilities = folds, has_probabilities

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        self.validator.predict(masks, out)
        roles = readonly(self.folds.fold_of_row)
        shared = (self.starts, self.rows, *self.targets, roles, self.folds.first_fold)
        empty = np.ones((len(masks), roles.shape[1]), bool)
        sums = np.zeros((len(masks), self.folds.n_folds, self.loss.n_scores + 1))
        for mask, is_empty, mask_sums in zip(masks, empty, sums, strict=True):
            _sum_empty_rows(*map(readonly, shared), mask.nonzero()[0], is_empty, mask_sums)
        if (has_none := sums[..., -1:] == 0).any():
            # With no columns, every row is empty.
            all_rows, no_columns = np.zeros(sums.shape[1:]), np.empty(0, np.intp)
            _sum_empty_rows(*map(readonly, shared), no_columns, np.ones_like(empty[0]), all_rows)
            sums = np.where(has_none, all_rows, sums)
        means = sums[..., :-1] / sums[..., -1:]
        by_fold = (
            means.argmax(axis=-1),
            means,
            self.loss.from_means(means, self.has_probabilities),
        )
        outputs = readonly(self.targets.outputs)
        _overwrite(outputs, roles, empty, *by_fold, out.labels, out.surrogate, out.scores)


@jit
def _sum_empty_rows(
    starts: np.ndarray,
    rows: np.ndarray,
    outputs: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    fold_of_row: np.ndarray,
    first_fold: np.ndarray,
    columns: np.ndarray,
    empty: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Mark the empty rows. Sum each fold's empty training rows by output, and last their weight."""
    for column in columns:
        for row in rows[starts[column] : starts[column + 1]]:
            empty[row] = False
    n_folds, last = len(sums), sums.shape[1] - 1
    for repeat, roles in enumerate(fold_of_row):
        tested = np.zeros((n_folds + 1, last + 1))  # TRAIN_ONLY indexes the extra fold
        for row, fold in enumerate(roles):
            if empty[row] and fold != UNUSED:
                tested[fold, outputs[row]] += amounts[row]
                tested[fold, last] += weights[row]
        # The folds before, plus those after: subtracting from a total would not leave exactly 0.
        first, end = first_fold[repeat], first_fold[repeat + 1]
        for output in range(last + 1):
            before, after = tested[n_folds, output], 0.0
            for fold in range(first, end):
                mirrored = first + end - 1 - fold
                sums[fold, output] += before
                sums[mirrored, output] += after
                before, after = before + tested[fold, output], after + tested[mirrored, output]


@jit
def _overwrite(
    outputs: np.ndarray,
    fold_of_row: np.ndarray,
    empty: np.ndarray,
    fold_labels: np.ndarray,
    shares: np.ndarray,
    fold_scores: np.ndarray,
    labels: np.ndarray,
    surrogate: np.ndarray,
    scores: np.ndarray,
) -> None:
    for mask in range(len(empty)):
        for repeat, roles in enumerate(fold_of_row):
            for row, fold in enumerate(roles):
                if empty[mask, row] and fold >= 0:
                    labels[mask, repeat, row] = fold_labels[mask, fold]
                    surrogate[mask, repeat, row] = shares[mask, fold, outputs[row]]
                    for label in range(scores.shape[3]):
                        scores[mask, repeat, row, label] = fold_scores[mask, fold, label]
