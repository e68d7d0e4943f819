"""Cross-validates subsets for ridge regression."""

from dataclasses import replace
from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import Predictions
from swarm_ray.learners.ridge.gram import Grams, gram_bytes
from swarm_ray.learners.ridge.regression import FoldRegressions
from swarm_ray.learners.ridge.solvers import (
    FOLDS_AT_ONCE,
    GRAM_BYTES,
    MOST_COLUMNS,
    is_small,
    solve,
)


class RidgeValidator:
    """It stores the Gram matrices of all columns if they are small, and else makes a subset's."""

    def __init__(self, regressions: FoldRegressions, unit_rows: bool) -> None:
        values, n_folds = regressions.values, regressions.folds.n_folds
        (n_rows, n_columns), self._unit_rows = values.shape, unit_rows
        self._grams = None
        if is_sparse(values):
            regressions = replace(regressions, values=values.tocsc())
        elif gram_bytes(n_folds, n_columns) <= GRAM_BYTES // 2:
            self._grams = Grams.of(regressions)
        self._regressions = regressions
        self.memory_bytes = 32 * regressions.folds.fold_of_row.size
        if is_sparse(values):
            self.memory_bytes += 48 * values.size + 24 * min(n_folds, FOLDS_AT_ONCE) * n_rows
        elif not (self._grams and is_small(n_rows, n_columns)):
            self.memory_bytes += 16 * values.size + 32 * min(values.shape) ** 2
        # An ill-conditioned subset is rare, so the copies that its SVD makes are not counted.
        self.memory_bytes += min(2 * gram_bytes(n_folds, min(n_columns, MOST_COLUMNS)), GRAM_BYTES)
        self.memory_bytes += 64 * min(n_folds, FOLDS_AT_ONCE) * n_columns

    def squared_errors(self, masks: np.ndarray) -> np.ndarray:
        regressions, folds = self._regressions, self._regressions.folds
        sums = np.full((len(masks), folds.n_folds), np.nan)
        if self._grams:
            for number, mask in enumerate(masks):
                if is_small(len(regressions.y), len(columns := mask.nonzero()[0])):
                    sums[number] = self._grams.squared_errors(columns)
        for number in np.flatnonzero(np.isnan(sums).any(axis=1)).tolist():
            is_tested, predicted = folds.fold_of_row >= 0, self._predicted(masks[number])
            squares = regressions.weights * (predicted - regressions.y) ** 2
            sums[number] = np.bincount(
                folds.fold_of_row[is_tested], squares[is_tested], sums.shape[1]
            )
        return sums

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        for number, mask in enumerate(masks):
            out.scores[number, ..., 0] = self._predicted(mask)

    def _predicted(self, mask: np.ndarray) -> np.ndarray:
        """(rounds, rows)"""
        columns, regressions = mask.nonzero()[0], self._regressions
        fold_of_row = regressions.folds.fold_of_row
        if is_sparse(regressions.values):
            subset = regressions.select(columns)
            cut = subset.values
            if self._unit_rows:
                cut.data /= np.sqrt(np.bincount(cut.indices, cut.data**2))[cut.indices]
            return _predict_sparse(cut, solve(subset), fold_of_row)
        stored = map(readonly, (regressions.values, fold_of_row))
        return _predict_dense(*stored, columns, np.ascontiguousarray(self._coefficients(columns)))

    def slopes(self, columns: np.ndarray) -> np.ndarray:
        """(folds, columns)"""
        return self._coefficients(columns)[:, 1:]

    def _coefficients(self, columns: np.ndarray) -> np.ndarray:
        if self._grams and is_small(len(self._regressions.y), len(columns)):
            coefficients = self._grams.coefficients(columns)
            if not np.isnan(coefficients).any():
                return coefficients
        return solve(self._regressions.select(columns))


@jit(fastmath={"reassoc", "contract"})
def _predict_dense(
    values: np.ndarray, fold_of_row: np.ndarray, columns: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    predicted = np.empty(fold_of_row.shape)
    for number in range(len(fold_of_row)):
        for row in range(len(values)):
            own = coefficients[max(fold_of_row[number, row], 0)]
            total = own[0]
            for at in range(len(columns)):
                total += own[at + 1] * values[row, np.uint64(columns[at])]
            predicted[number, row] = total
    return predicted


def _predict_sparse(values: Any, coefficients: np.ndarray, fold_of_row: np.ndarray) -> np.ndarray:
    """For CSC values."""
    rows, places = values.indices, np.repeat(np.arange(values.shape[1]), np.diff(values.indptr)) + 1
    return np.array(
        [
            coefficients[folds, 0]
            + np.bincount(rows, values.data * coefficients[folds[rows], places], len(folds))
            for folds in np.maximum(fold_of_row, 0)
        ]
    )
