"""Fits a linear model to each fold of a mask, by the solver that suits the mask."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED, Folds
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.base import Predictions, Training
from swarm_ray.learners.linear.descent import (
    COLUMN_ARRAYS,
    ROW_ARRAYS,
    LinearLoss,
    descend,
    padded_width,
)
from swarm_ray.learners.linear.design import design_of
from swarm_ray.learners.linear.lbfgs import LogisticRows, LogisticSolver, working_bytes
from swarm_ray.learners.linear.model import ABSENT, LinearModel
from swarm_ray.learners.margins import ClassWeight, margin_surrogate, warn_unconverged

BATCH_BYTES = 128 << 20  # folds are solved together up to this; a fixed figure keeps one result
MOST_PROBLEMS = 128  # classes times folds; more than this no longer fit the cache
MOST_COLUMNS = 100  # for L-BFGS, whose Hessians grow with their square


@dataclass(frozen=True)
class LinearSettings:
    loss: LinearLoss
    c: float
    class_weight: ClassWeight
    tolerance: float  # on the change in scores


class LinearValidator:
    """Logistic regression on a few dense columns goes to `lbfgs`, and all else to `descent`."""

    def __init__(self, settings: LinearSettings, training: Training, folds: Folds) -> None:
        self._settings, self._y, self._folds = settings, training.y, folds
        self._unit_rows, self._sparse = training.unit_rows, training.is_sparse
        self._values = training.values.tocsc() if self._sparse else training.values
        self._weights, self._is_logistic = training.target.row_weights, settings.loss == "logistic"
        self._n_outputs = training.n_classes - (training.n_classes == 2)
        # The first line is for all rows, and the folds follow.
        trained: list[Any] = [slice(None), *(folds.split(fold)[0] for fold in range(folds.n_folds))]
        totals = np.array(
            [np.bincount(self._y[at], self._weights[at], training.n_classes) for at in trained]
        )
        self._class_costs = settings.c * settings.class_weight.weights(totals) * (totals > 0)

        n_rows, n_columns = training.values.shape
        has_lbfgs = self._is_logistic and not self._sparse
        self._means = self._values.mean(axis=0) if has_lbfgs else np.empty(0)
        self._most_columns = min(MOST_COLUMNS, math.isqrt(BATCH_BYTES // 8 // self._n_outputs))
        self._most_columns *= has_lbfgs
        # The softmax has a fold in each lane, and so needs as many as it can get.
        fitting = min(max(MOST_PROBLEMS // self._n_outputs, 1), LANES)
        self._most_together = LANES if self._is_logistic else fitting
        solving = working_bytes(n_rows, min(n_columns, self._most_columns), self._n_outputs)
        if n_columns > self._most_columns:
            together = self._bytes(n_columns, min(folds.n_folds, self._most_together))
            descent = max(min(together, BATCH_BYTES), self._bytes(n_columns, 1))
            entries = training.values.size  # stored ones, if sparse
            solving += descent + entries * (48 if self._sparse else 16)
        self.memory_bytes = solving + 4 * folds.fold_of_row.size * self._n_outputs

    @classmethod
    def fit(cls, settings: LinearSettings, training: Training) -> LinearModel:
        """One model, on every row and column."""
        n_rows, n_columns = training.values.shape
        no_folds = Folds(np.full((1, n_rows), TRAIN_ONLY, np.int32), np.zeros(2, np.int32))
        self = cls(settings, training, no_folds)
        if 0 < n_columns <= self._most_columns:
            solver = LogisticSolver(n_rows, n_columns, self._n_outputs)
            self._by_lbfgs(solver, np.arange(n_columns), self._empty_outputs(), np.empty((0, 0)))
            weights = solver.coefficients()
            slopes, intercepts = weights[1:], weights[0] - self._means @ weights[1:]
        else:
            design = design_of(self._values.astype(float), centre=self._is_logistic)
            costs = self._signed_costs(self._class_costs)
            solution = descend(design, settings.loss, costs, settings.tolerance)[0]
            slopes, intercepts = design.original(solution)
        return LinearModel(slopes, intercepts, self._class_costs[0] > 0, self._is_logistic)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        outputs, solver, width = self._empty_outputs(), None, 0
        no_slopes = np.empty((self._folds.n_folds, 0))
        shared = tuple(map(readonly, (self._y, self._folds.fold_of_row, self._class_costs)))
        for number, mask in enumerate(masks):
            columns = np.flatnonzero(mask)
            if len(columns) > self._most_columns:
                self._by_descent(columns, outputs, no_slopes)
            else:
                if solver is None or len(columns) != width:
                    solver, width = None, len(columns)  # frees the last one's memory first
                    solver = LogisticSolver(len(self._y), width, self._n_outputs)
                self._by_lbfgs(solver, columns, outputs, no_slopes)
            results = out.labels[number], out.surrogate[number], out.scores[number]
            _record(outputs, *shared, self._is_logistic, *results, np.empty(self._n_outputs + 1))
        if not self._is_logistic:
            out.surrogate[:] = margin_surrogate(out.surrogate)

    def slopes(self, columns: np.ndarray) -> np.ndarray:
        """(folds, columns), for two classes."""
        slopes, outputs = np.empty((self._folds.n_folds, len(columns))), self._empty_outputs()
        if len(columns) > self._most_columns:
            self._by_descent(columns, outputs, slopes)
        else:
            self._by_lbfgs(LogisticSolver(len(self._y), len(columns), 1), columns, outputs, slopes)
        return slopes

    def _empty_outputs(self) -> np.ndarray:
        return np.empty((*self._folds.fold_of_row.shape, self._n_outputs), np.float32)

    def _by_lbfgs(
        self, solver: LogisticSolver, columns: np.ndarray, out: np.ndarray, slopes: np.ndarray
    ) -> None:
        rows = np.ascontiguousarray(self._values), self._means, self._y, self._weights
        folds = self._folds.fold_of_row, self._folds.first_fold, self._class_costs
        shared = LogisticRows._make(map(readonly, rows + folds))
        if not solver.solve(shared, columns, self._settings.tolerance, out, slopes):
            warn_unconverged("a linear model")

    def _by_descent(self, columns: np.ndarray, out: np.ndarray, slopes: np.ndarray) -> None:
        together, settings = self._most_together, self._settings
        while together > 1 and self._bytes(len(columns), together) > BATCH_BYTES:
            together -= 1
        values = self._values[:, columns]
        if self._unit_rows:
            values.data /= np.sqrt(np.bincount(values.indices, values.data**2))[values.indices]
        design = design_of(values, centre=self._is_logistic)
        for number, roles in enumerate(self._folds.fold_of_row):
            in_round = np.array(self._folds.in_round(number))
            for group in np.array_split(in_round, math.ceil(len(in_round) / together)):
                costs = self._signed_costs(self._class_costs[group + 1])
                costs *= ((roles[:, None] != group) & (roles[:, None] != UNUSED))[:, None]
                weights, scores = descend(design, settings.loss, costs, settings.tolerance)
                if slopes.size:
                    slopes[group] = design.original(weights)[0].T
                rows = np.flatnonzero((roles >= group[0]) & (roles <= group[-1]))
                out[number, rows] = scores[rows, :, roles[rows] - group[0]]

    def _signed_costs(self, class_costs: np.ndarray) -> np.ndarray:
        """As `descend` takes them, from costs by (fold, class)."""
        n_classes, costs = class_costs.shape[1], class_costs.T[:, None]
        own = np.eye(n_classes, dtype=bool)[:, n_classes - self._n_outputs :, None]
        # Against the rest, LinearSVC weighs only the one class.
        others = costs if self._is_logistic or n_classes == 2 else self._settings.c
        signed = np.where(own, costs, -others).astype(np.float32)[self._y]
        signed *= self._weights.astype(np.float32)[:, None, None]
        return signed

    def _bytes(self, n_columns: int, n_folds: int) -> int:
        lines = ROW_ARRAYS * len(self._y) + COLUMN_ARRAYS * n_columns
        return 4 * lines * padded_width(self._n_outputs, n_folds)


@jit(_nrt=False)
def _record(
    outputs: np.ndarray,
    y: np.ndarray,
    roles: np.ndarray,
    class_costs: np.ndarray,
    is_logistic: bool,
    labels: np.ndarray,
    surrogate: np.ndarray,
    scores: np.ndarray,
    by_class: np.ndarray,
) -> None:
    """Fill one mask's `Predictions`, but with the true class's margin as an SVM's surrogate."""
    n_classes = class_costs.shape[1]
    for repeat in range(len(roles)):
        for row in range(len(y)):
            fold = roles[repeat, row]
            if fold < 0:
                continue
            best, own, rival = 0, y[row], ABSENT
            for label in range(n_classes):
                score: float = np.float64(outputs[repeat, row, label if n_classes > 2 else 0])
                if n_classes == 2 and label == 0:
                    score = 0.0 if is_logistic else -score
                by_class[label] = score = score if class_costs[fold + 1, label] > 0 else ABSENT
                best = label if score > by_class[best] else best
                rival = rival if label == own else max(rival, score)
            labels[repeat, row], surrogate[repeat, row] = best, (by_class[own] - rival) / 2
            if is_logistic:
                highest, norm = by_class[best], 0.0
                for label in range(n_classes):
                    by_class[label] = 1.0 if label == best else np.exp(by_class[label] - highest)
                    norm += by_class[label]
                for label in range(n_classes):
                    by_class[label] /= norm
                surrogate[repeat, row] = by_class[own]
            for label in range(scores.shape[2]):
                scores[repeat, row, label] = by_class[label]
