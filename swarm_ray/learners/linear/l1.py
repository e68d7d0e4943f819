"""L1-penalised logistic regression with a given number of features: a baseline for selection.

It follows the path of falling penalties by coordinate descent on quadratic approximations, one
class at a time (Friedman, Hastie and Tibshirani, 2010).
"""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.postings import Postings
from swarm_ray.learners.empty_rows import shares_when_empty
from swarm_ray.learners.fitted import FittedClassifier, named_values
from swarm_ray.learners.linear.model import LinearModel, class_scores
from swarm_ray.learners.prepare import rescale, standard_scaling, unit_rows
from swarm_ray.matrix import FeatureMatrix

PATH_END = 1e-4  # as a share of the least penalty that selects nothing
TOLERANCE = 1e-6  # on a step's gain in mean loss
MOST_ROUNDS = 25
MOST_SWEEPS = 10
LEAST_CURVATURE = 1e-3  # keeps steps short where the rows are all but separated


def l1_logistic_of_size(
    matrix: FeatureMatrix, y: np.ndarray, size: int, seed: int = 0
) -> tuple[np.ndarray, FittedClassifier]:
    """A mask of at most `size` features, and their model, which takes all the matrix's columns.

    Fewer where the path ends first: the penalty keeps about as many as there are rows at most.
    """
    values = named_values(matrix.values, "logistic")
    counts = np.bincount(y)
    center, scale, shares = np.zeros(values.shape[1]), np.ones(values.shape[1]), np.empty(0)
    if matrix.is_sparse:
        empty = np.bincount(y[np.diff(values.indptr) == 0], minlength=len(counts))
        values, shares = unit_rows(values).tocsc(), shares_when_empty(empty, counts)
    else:
        center, scale = standard_scaling(values, matrix.feature_of_column)
        values = rescale(values, center, scale)

    path = _Path(values, y, counts, seed)
    feature_of_column = matrix.column_mask(np.arange(matrix.n_features))
    penalty, count = np.abs(path.gradient()).max(), 0
    end = PATH_END * penalty
    while penalty > end:
        penalty *= 0.5 if 0 < count < size / 4 else 0.8
        path.descend(penalty, np.ones(values.shape[1], bool))
        strength = np.bincount(feature_of_column, np.abs(path.weights).sum(axis=0))
        count = int(np.count_nonzero(strength))
        if count >= size:
            strength[np.argsort(-strength, kind="stable")[size:]] = 0
            path.descend(penalty, strength[feature_of_column] > 0)
            break
    mask = np.bincount(feature_of_column, path.weights.any(axis=0)) > 0
    model = LinearModel(path.weights.T.copy(), path.intercepts, counts > 0, True)
    parameters = {"penalty": "l1", "C": float(1 / penalty) if penalty else None}
    return mask, FittedClassifier("logistic", parameters, True, model, center, scale, shares)


class _Odds:
    """The classes' probabilities while their scores change in turn, each at the cost of one."""

    def __init__(self, probabilities: np.ndarray) -> None:
        self._odds, self._total = (
            np.ascontiguousarray(probabilities),
            np.ones(probabilities.shape[1]),
        )

    def chance(self, output: int) -> np.ndarray:
        return self._odds[output] / self._total

    def raise_score(self, output: int, change: np.ndarray) -> None:
        own = self._odds[output]
        others = np.maximum(self._total - own, 1e-12 * self._total)
        self._total = others + own * np.exp(change.clip(-30, 30))


class _Path:
    def __init__(self, values: Any, y: np.ndarray, counts: np.ndarray, seed: int) -> None:
        # Of identical columns the first swept takes all the weight: let no file's order decide.
        self._order = np.random.default_rng(seed).permutation(values.shape[1])
        self._values, self._present = values, counts > 0
        self._first = int(len(counts) == 2)  # the class of the first output
        self._targets = y == np.arange(self._first, len(counts))[:, None]
        self.weights = np.zeros((len(self._targets), values.shape[1]))
        logs = np.log(np.maximum(counts, 1))
        self.intercepts = logs[self._first :] - logs[0]
        self._scores = np.repeat(self.intercepts[:, None], len(y), axis=1)

    def _probabilities(self) -> np.ndarray:
        return class_scores(self._scores.T, self._present, True).T[self._first :]

    def gradient(self) -> np.ndarray:
        return (self._targets - self._probabilities()) @ self._values

    def descend(self, penalty: float, allowed: np.ndarray) -> None:
        """Reach the optimum for `penalty` over the `allowed` columns."""
        if self.weights[:, ~allowed].any():
            self.weights[:, ~allowed] = 0
            self._scores = np.ascontiguousarray(self.weights @ self._values.T)
            self._scores += self.intercepts[:, None]
        enough = TOLERANCE * self._targets.shape[1]
        loaded = np.zeros(len(allowed), bool)
        for _ in range(MOST_ROUNDS):
            active = (self.weights != 0) | ((np.abs(self.gradient()) > penalty) & allowed)
            if not loaded.any() or (active & ~loaded).any():
                loaded |= active.any(axis=0)
                columns = self._order[loaded[self._order]]
                postings = Postings.of(csc_array(self._values[:, columns])).arrays()
            gain, odds = 0.0, _Odds(self._probabilities())
            for output in np.flatnonzero(self._present[self._first :]).tolist():
                chance = odds.chance(output)
                curvature = np.maximum(chance * (1 - chance), LEAST_CURVATURE)
                before = self._targets[output] - chance
                residuals, weights = before.copy(), self.weights[output, columns]
                chosen = np.flatnonzero(active[output, columns])
                self.intercepts[output] += _sweep(
                    *postings, chosen, weights, residuals, curvature, penalty, enough
                )
                change = (before - residuals) / curvature
                self.weights[output, columns] = weights
                self._scores[output] += change
                odds.raise_score(output, change)
                gain += change @ (curvature * change)
            if gain <= 10 * enough:
                return


@jit(_nrt=False, fastmath={"reassoc", "contract"})
def _sweep(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    penalty: float,
    enough: float,
) -> float:
    """Lower the quadratic model over the `chosen` columns. Returns the intercept's change."""
    intercept = 0.0
    for _ in range(MOST_SWEEPS):
        most_gain = 0.0
        for column in chosen:
            entries = range(np.uint64(starts[column]), np.uint64(starts[column + 1]))
            slope, bend = 0.0, 1e-300
            for at in entries:
                slope += values[at] * residuals[rows[at]]
                bend += values[at] * values[at] * curvature[rows[at]]
            pull = slope + bend * weights[column]
            weight = np.sign(pull) * max(abs(pull) - penalty, 0.0) / bend
            step, weights[column] = weight - weights[column], weight
            if step != 0:
                most_gain = max(most_gain, bend * step * step)
                for at in entries:
                    residuals[rows[at]] -= step * values[at] * curvature[rows[at]]
        slope = bend = 0.0
        for row in range(len(residuals)):
            slope, bend = slope + residuals[row], bend + curvature[row]
        intercept += slope / bend
        for row in range(len(residuals)):
            residuals[row] -= slope / bend * curvature[row]
        if most_gain <= enough:
            break
    return intercept
