"""Smooth shapes over the bins of some rows, and the few steps that stand for them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.loss_cases import COX, QUANTILE, SOFTMAX, SQUARED
from swarm_ray.kernels.simd import aligned_empty
from swarm_ray.learners.additive.cuts import round_bins
from swarm_ray.learners.additive.model import AdditiveModel, Shape
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting.backfitting import Variables, backfit
from swarm_ray.learners.boosting.losses import standard_targets

# Prior variances in log odds: of a shape's rise from its first row to its last along a straight
# line, of its wandering from that line, and of a level's or a missing value's own points.
TREND, WANDERING, LEVEL = 2.0, 1.5, 0.5
INTERCEPT = 100.0  # likewise of what all bins share, which is thus nearly free
# A squared error's curvature is 1 in each row, and a log loss's at most a quarter of that.
NOISE_OF_A_NUMBER = 4.0
SEARCH_SWEEPS, FINAL_SWEEPS = 4, 40
NEGLIGIBLE = 1.5e-4  # of the shapes' summed variance, that joining two steps may lose
NO_ROWS = 1e-12  # the weight of an empty bin, so that every mean is defined
DIGITS = 4  # of the largest points


class ShapeFitter:
    """What every fit on these rows shares."""

    def __init__(self, training: Training, n_bins: int, smoothing: float) -> None:
        self.bins = bins = round_bins(_dense(training), n_bins)
        self.y, self.loss, self._weights = training.y, training.loss, training.target.row_weights
        self._kernel_loss, self._n_columns = self.loss.for_kernel(self.y), training.values.shape[1]
        self._bin_weights = [
            np.bincount(codes[: len(self.y)], self._weights, size + 1) + NO_ROWS
            for codes, size in zip(bins.codes, np.diff(bins.starts), strict=True)
        ]
        noise = self.loss.dispersion(self.y, self._weights) or 1
        noise *= NOISE_OF_A_NUMBER if self.loss.case in (SQUARED, QUANTILE) else 1
        penalties = list(map(_penalty, self._bin_weights, bins.is_category))
        self._variables = Variables(
            bins.codes,
            np.cumsum([0, *map(len, penalties)]),
            smoothing * noise * np.concatenate(penalties, axis=None),
            np.cumsum([0, *map(np.size, penalties)]),
            training.column_directions[bins.first_columns].astype(np.int64),
        )

    def scores(self, mask: np.ndarray, is_training: np.ndarray) -> np.ndarray:
        """(outputs, rows), for all rows, from a quick fit to some."""
        n_sweeps = SEARCH_SWEEPS * (2 if self.loss.case in (SOFTMAX, QUANTILE) else 1)
        return self._backfit(mask, is_training, n_sweeps)[0]

    def fit(self) -> AdditiveModel:
        """On every row and column."""
        everything = np.ones(self._n_columns, bool), np.ones(len(self.y), bool)
        _, baseline, points = self._backfit(*everything, FINAL_SWEEPS)
        by_variable, variance = np.split(points.T, self._variables.starts[1:-1]), 0.0
        for own, weights in zip(by_variable, self._bin_weights, strict=True):
            mean = np.average(own, axis=0, weights=weights)
            baseline += mean
            own -= mean
            own[0] *= weights[0] > NO_ROWS  # if no value was missing, one counts as the average
            variance += weights @ np.square(own).sum(axis=1)
        decimals = DIGITS - 1 - int(np.floor(np.log10(np.abs(points).max() or 1)))
        shapes = [
            shape._replace(points=shape.points.round(decimals))
            for variable, own in enumerate(by_variable)
            for shape in self._shapes(variable, own, NEGLIGIBLE * variance)
        ]
        return AdditiveModel.of(self.loss, baseline.round(decimals), shapes)

    def _shapes(self, variable: int, points: np.ndarray, tolerance: float) -> Iterator[Shape]:
        bins, weights = self.bins, self._bin_weights[variable]
        entries = slice(*bins.starts[variable : variable + 2])
        columns, thresholds = bins.columns[entries], bins.thresholds[entries]
        if not bins.is_category[variable]:
            yield _joined(Shape(columns[0], thresholds[:-1], points, weights), tolerance)
            return
        for level, column in enumerate(columns, 1):
            unset = points[0] * (level == 1)  # the first column also has the points of no level
            own = np.array([unset, unset, unset + points[level] - points[0]])
            shares = np.array([NO_ROWS, weights.sum() - weights[level] + NO_ROWS, weights[level]])
            yield Shape(column, thresholds[:1], own, shares)

    def _backfit(
        self, mask: np.ndarray, is_training: np.ndarray, n_sweeps: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows' outputs, the baseline, and the points of all bins."""
        n_rows, own_weights = len(self.y), self._weights * is_training
        targets, weights = np.zeros((2, self.bins.codes.shape[1]), np.float32)
        targets[:n_rows], start, origin, unit = standard_targets(self.y, own_weights, self.loss)
        weights[:n_rows] = own_weights
        scores, means = aligned_empty((2, len(start), len(targets)))
        scores[:] = start[:, None]
        variables, points = self._variables, np.zeros((len(start), self._variables.starts[-1]))
        shared = Variables._make(map(readonly, variables)), self.bins.variables(mask)
        loss = self._kernel_loss.shared()
        backfit(*shared, loss, targets, weights, n_sweeps, scores, means, points)
        if self.loss.case == COX:  # it has no intercept, so the mean training row gets a risk of 0
            origin -= np.average(scores[0], weights=weights)
        return origin + unit * scores[:, :n_rows].astype(float), origin + start, unit * points


def _dense(training: Training) -> Training:
    if not training.is_sparse:
        return training
    if (needed := 10 * np.prod(training.values.shape)) > training.memory_budget:
        raise InputError(
            f"an additive model of these sparse rows needs {needed >> 20:,} MiB; "
            "raise --worker-memory, or use --model boosting"
        )
    return replace(training, values=training.values.toarray())


def _penalty(weights: np.ndarray, is_category: bool) -> np.ndarray:
    """The inverse of the prior covariance of a variable's points, from its bins' weights.

    A number's shape is a line plus a random walk, both over the ranks of its values.
    """
    covariance = LEVEL * np.eye(len(weights))
    if not is_category:
        # Half of the scale is shared out equally, so that bins of few rows can still differ.
        widths = (weights[1:] / weights[1:].sum() + 1 / len(weights[1:])) / 2
        ranks = np.cumsum(widths) - widths / 2 - 0.5
        distances = np.abs(ranks - ranks[:, None])
        covariance[1:, 1:] = TREND * np.outer(ranks, ranks) + WANDERING * (1 - distances) / 2
    return np.linalg.inv(covariance + INTERCEPT)


def _joined(shape: Shape, tolerance: float) -> Shape:
    """With neighbouring steps joined, the most alike first, while that loses little variance."""
    column, thresholds, points, weights = shape
    while len(thresholds):
        left, right = weights[1:-1], weights[2:]
        costs = np.square(np.diff(points[1:], axis=0)).sum(axis=1) * left * right / (left + right)
        if costs[at := costs.argmin()] > tolerance:
            break
        pair = points[at + 1 : at + 3]
        mean = np.average(pair, 0, weights[at + 1 : at + 3]).clip(pair.min(0), pair.max(0))
        points, weights = np.delete(points, at + 2, axis=0), np.delete(weights, at + 2)
        points[at + 1], weights[at + 1] = mean, left[at] + right[at]
        thresholds = np.delete(thresholds, at)
    return Shape(column, thresholds, points, weights)
