"""Fits an L2-penalised linear model to every class of several folds at once.

Nonlinear conjugate gradients (Polak-Ribiere) with a diagonal preconditioner. One pass over the
data serves all the problems, and the line search needs no pass at all.
"""

import warnings
from typing import Literal

import numpy as np

from swarm_ray.fitness.linear.design import DenseDesign, SparseDesign
from swarm_ray.fitness.linear.dual import solve_dual
from swarm_ray.fitness.linear.losses import Trial, softmax, two_class
from swarm_ray.fitness.simd import LANES, aligned_empty

Loss = Literal["linear-svm", "logistic"]

MOST_ITERATIONS = 3000
MOST_TRIALS = 30
ROW_ARRAYS, COLUMN_ARRAYS = 6, 7  # held at once, of one float32 for each problem
_TINY = np.float32(1e-30)


def padded_width(n_outputs: int, n_folds: int) -> int:
    return n_outputs * n_folds + -(n_outputs * n_folds) % LANES


def _zeros(n_rows: int, width: int) -> np.ndarray:
    array = aligned_empty((n_rows + 1, width))  # `softmax` runs past the last row
    array[:] = 0
    return array[:-1]


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


class Descent:
    """`costs` is (rows, outputs, folds), as `losses` describes; two classes have one output."""

    def __init__(self, design: DenseDesign | SparseDesign, loss: Loss, costs: np.ndarray) -> None:
        n_rows, self._n_outputs, self._n_folds = costs.shape
        self._design, self._hinge = design, loss == "linear-svm"
        self._coupled = loss == "logistic" and self._n_outputs > 1
        self._used, width = costs[0].size, padded_width(*costs.shape[1:])
        padded, scores, direction, new_scores, derivatives = (
            _zeros(n_rows, width) for _ in range(5)
        )
        padded[:, : self._used] = costs.reshape(n_rows, -1)
        steps, sums = np.zeros(width, np.float32), np.zeros((3, width), np.float32)
        self._trial = Trial(padded, scores, direction, steps, new_scores, derivatives, sums)
        self._scratch = np.empty((self._n_outputs, LANES), np.float32)
        self._weights = _zeros(len(design.mean_squares), width)
        # As in scikit-learn, the SVM's intercept has a penalty and logistic regression's has none.
        self._penalised = slice(None if self._hinge else -1)
        columns = np.arange(width)
        self._problem = np.where(columns < self._used, columns % self._n_folds, self._n_folds)

    @property
    def scores(self) -> np.ndarray:
        """(rows, outputs, folds), test rows included."""
        return self._trial.scores[:, : self._used].reshape(-1, self._n_outputs, self._n_folds)

    @property
    def weights(self) -> np.ndarray:
        return self._weights[:, : self._used]

    def run(self, tolerance: float) -> None:
        """Descend until three steps in a row change each column's scores by under `tolerance`."""
        design, weights, penalised = self._design, self._weights, self._penalised
        if self._hinge and design.separable:
            converged = solve_dual(design.rows(), self._trial.costs, weights, 10 * tolerance)
            design.times(weights, self._trial.scores)
            if converged:
                return
        gradient, scaled, previous, direction = (_zeros(*weights.shape) for _ in range(4))
        self._evaluate()
        size, steps, calm = np.full(weights.shape[1], np.inf, np.float32), None, 0
        for iteration in range(MOST_ITERATIONS):
            design.transposed_times(self._trial.derivatives, gradient)
            gradient[penalised] += weights[penalised]
            scaled, previous = previous, scaled
            if iteration < 4 or iteration & (iteration - 1) == 0:
                preconditioner = self._preconditioner()
            np.multiply(gradient, preconditioner, out=scaled)
            size, before = self._pooled(_dots(gradient, scaled)), size
            direction *= np.maximum(size - self._pooled(_dots(gradient, previous)), 0) / (
                before + _TINY
            )
            direction -= scaled
            design.times(direction, self._trial.direction)
            steps = self._line_search(direction, self._pooled(_dots(gradient, direction)), steps)
            weights += np.multiply(direction, steps, out=gradient)
            trial = self._trial
            self._trial = trial._replace(scores=trial.new_scores, new_scores=trial.scores)
            some = slice(None, None, len(trial.scores) // 256 + 1)
            moved = steps * steps * _dots(trial.direction[some], trial.direction[some])
            scale = np.minimum(
                _dots(trial.new_scores[some], trial.new_scores[some]), len(trial.scores[some])
            )
            calm = calm + 1 if (moved <= tolerance**2 * scale)[: self._used].all() else 0
            if calm == 3:
                return
        warnings.warn(
            "a linear model stopped short of its tolerance; scale the columns or lower C",
            RuntimeWarning,
            stacklevel=1,
        )

    def _pooled(self, by_column: np.ndarray) -> np.ndarray:
        """Summed over the columns that form one problem."""
        if not self._coupled:
            return by_column
        return np.bincount(self._problem, by_column)[self._problem].astype(np.float32)

    def _evaluate(self) -> np.ndarray:
        if not self._coupled:
            two_class(self._trial, self._hinge)
            return self._trial.sums
        softmax(self._trial, self._n_outputs, self._n_folds, self._scratch)
        self._trial.sums[:, self._n_folds] = 0
        self._trial.sums[:] = self._trial.sums[:, self._problem]
        return self._trial.sums

    def _preconditioner(self) -> np.ndarray:
        """The inverse of the Hessian's diagonal, if every row had the same curvature.

        The rows with curvature lie near the boundary, with less than the mean square: hence 0.3.
        """
        diagonal = np.outer(self._design.mean_squares, 0.3 * self._trial.sums[2])
        diagonal += 1
        return np.reciprocal(diagonal, out=diagonal)

    def _line_search(
        self, direction: np.ndarray, first_slope: np.ndarray, guess: np.ndarray | None
    ) -> np.ndarray:
        """Newton's method on each problem's step, inside a bracket that it narrows."""
        along = direction[self._penalised]
        penalty_slope = self._pooled(_dots(self._weights[self._penalised], along))
        penalty_curvature = self._pooled(_dots(along, along))
        steps, enough = self._trial.steps, 0.1 * np.abs(first_slope)
        done = ~(first_slope < 0)
        steps[:] = np.where(done, 0, 1 if guess is None else np.where(guess > 0, guess, 1))
        low, high = np.zeros_like(steps), np.full_like(steps, np.inf)
        for trials in range(MOST_TRIALS):
            slope, curvature, _ = self._evaluate()
            slope = slope + penalty_slope + steps * penalty_curvature
            if trials:
                done |= (np.abs(slope) <= enough) | (high - low < 0.01 * low)
                if done.all() or trials == MOST_TRIALS - 1:
                    break
            low, high = np.where(slope < 0, steps, low), np.where(slope < 0, high, steps)
            newton = steps - slope / (curvature + penalty_curvature + _TINY)
            safe = np.where(
                (newton > low) & (newton <= high),
                np.minimum(newton, 10 * steps),
                np.minimum((low + high) / 2, 2 * steps),
            )
            np.copyto(steps, safe, where=~done)
        return steps.copy()
