"""Ridge's penalty with another loss: generalised linear models, quantile regression and Cox's."""

from typing import Any

import numpy as np

from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import readonly
from swarm_ray.learners.base import Predictions, Training
from swarm_ray.learners.ridge.lbfgs import Design, fit_folds
from swarm_ray.tasks.numeric_losses import NumericLoss

MOST_COLUMNS_TO_INVERT = 300


class GlmValidator:
    """`penalties` is (folds, columns), on the loss of the standardised target."""

    def __init__(
        self, training: Training, loss: NumericLoss, folds: Folds, penalties: np.ndarray
    ) -> None:
        self._loss, self._folds, self._unit_rows = loss, folds, training.unit_rows
        self._weights = training.target.row_weights.astype(float)
        y, self._origin, self._unit = loss.standardised(training.y, self._weights)
        self._kernel_loss, self._y = loss.for_kernel(y), loss.kernel_values(y)
        self._penalties = np.pad(penalties, ((0, 0), (0, 1)))  # the intercept has none
        values = training.values
        self._is_sparse = training.is_sparse
        self._columns = values.tocsc() if self._is_sparse else np.ascontiguousarray(values.T)
        self.memory_bytes = 24 * values.size + 100 * folds.fold_of_row.size

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        for scores, mask in zip(out.scores, masks, strict=True):
            outputs = self._origin + self._unit * self._solve(np.flatnonzero(mask))[1]
            scores[..., 0] = self._loss.inverse_link(outputs).T

    def slopes(self, columns: np.ndarray) -> np.ndarray:
        """(folds, columns)"""
        return self._unit * self._solve(columns)[0][:, :-1]

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """The first fold's slopes for every column, and its intercept."""
        fitted = self._unit * self._solve(np.arange(self._penalties.shape[1] - 1))[0][0]
        return fitted[:-1, None], self._origin + fitted[-1:]

    def _solve(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        penalties = self._penalties.take(np.append(columns, -1), axis=1)
        design = (self._sparse if self._is_sparse else self._dense)(columns, penalties[0])
        shared = self._y, self._weights, self._folds.fold_of_row, self._folds.first_fold
        return fit_folds(design, self._kernel_loss.shared(), *map(readonly, shared), penalties)

    def _dense(self, columns: np.ndarray, penalties: np.ndarray) -> Design:
        values = np.ones((len(columns) + 1, len(self._y)))
        self._columns.take(columns, axis=0, out=values[:-1], mode="clip")
        if len(columns) > MOST_COLUMNS_TO_INVERT:
            diagonal = np.einsum("ij,ij,j->i", values, values, self._weights)
            inverse = 1 / (diagonal + penalties + 1e-12)[None]
        else:
            gram = (values * self._weights) @ values.T
            inverse = np.linalg.inv(gram + np.diag(penalties + 1e-9 * gram.diagonal() + 1e-12))
        no_places = np.empty(0, np.int64)
        return Design(values, no_places, no_places, np.empty(0), np.ascontiguousarray(inverse))

    def _sparse(self, columns: np.ndarray, penalties: np.ndarray) -> Design:
        cut: Any = self._columns[:, columns]
        if self._unit_rows:
            cut.data /= np.sqrt(np.bincount(cut.indices, cut.data**2))[cut.indices]
        n_rows = len(self._y)
        starts = np.append(cut.indptr, cut.nnz + n_rows).astype(np.int64)
        rows, values = (
            np.append(cut.indices, np.arange(n_rows)),
            np.append(cut.data, np.ones(n_rows)),
        )
        diagonal = np.append(cut.power(2).T @ self._weights, self._weights.sum())
        return Design(np.empty((0, 0)), starts, rows, values, 1 / (diagonal + penalties)[None])
