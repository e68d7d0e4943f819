"""Trains the SVMs of every fold for one mask: on one kernel, or on one a fold where they differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import readonly
from swarm_ray.learners.base import FoldScaling, Training
from swarm_ray.learners.margins import ClassWeight
from swarm_ray.learners.svm.dense import DenseColumns, DenseSubset
from swarm_ray.learners.svm.kernel import LINEAR, RBF, Kernel
from swarm_ray.learners.svm.one_against_one import Solutions
from swarm_ray.learners.svm.points import SvmPoints, merge_rows, most_points
from swarm_ray.learners.svm.solver import Solver, choose_sizes
from swarm_ray.learners.svm.sparse import SparseColumns, SparseSubset
from swarm_ray.learners.svm.voting import TestedRows


@dataclass(frozen=True)
class SvmSettings:
    kernel: Literal["rbf", "linear"]
    c: float
    gamma: float | Literal["scale", "auto"]
    class_weight: ClassWeight
    tolerance: float = 1e-3
    is_estimator: bool = False  # it stands in for an SVC, so gamma="scale" is fitted per fold


class Group(NamedTuple):
    """Folds of one round that are solved together. Several start from all the round's rows."""

    round: int
    first_fold: int
    last_fold: int
    cost: np.ndarray  # these two as in `Solutions`
    cost_rank: np.ndarray


class Solved(NamedTuple):
    round: int
    points: SvmPoints
    solutions: Solutions
    kernel: Kernel
    rows: TestedRows
    gamma: float  # 0 for the linear kernel


def _cost_rank(settings: SvmSettings, cost: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The classes ranked by rows times cost, in exact arithmetic.

    Balanced weights should make these totals equal. scikit-learn's rounding makes them differ in
    the last digit, and that decides the bias when every coefficient is on its bound.
    """
    if settings.class_weight.setting == "balanced":
        cost = settings.c * (counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1)))
    totals = [Fraction(each) * rows for each, rows in zip(cost, counts.tolist(), strict=True)]
    return np.unique(np.array(totals), return_inverse=True)[1]


class Trainer:
    def __init__(
        self, settings: SvmSettings, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> None:
        self._settings, self._y, self._folds = settings, training.y, folds
        self._columns = (
            SparseColumns(training.values, training.unit_rows)
            if training.is_sparse
            else DenseColumns(training.values)
        )
        self._weights, self._is_weighted = training.target.row_weights, training.weights is not None
        self._by_class = np.argsort(training.y, kind="stable")
        self._scale = None if scaling is None else scaling.scale
        needs_moments = settings.kernel == "rbf" and settings.gamma == "scale"
        kernel_per_fold = scaling is not None or (needs_moments and settings.is_estimator)
        self._moments = None
        if needs_moments and kernel_per_fold:
            self._moments = moments_by_fold(training.values, folds, scaling)
        elif needs_moments and not training.unit_rows:
            self._moments = moments_of(training.values)

        counts = np.bincount(training.y)
        n_problems = 1 if kernel_per_fold else int(np.diff(folds.first_fold).max()) + 1
        # One fold's coordinates are still held while the next are made.
        subset_bytes = self._columns.subset_bytes(most_points(counts)) * (
            1 if scaling is None else 2
        )
        self.sizes = choose_sizes(counts, n_problems, subset_bytes, training.memory_budget)
        self._groups = list(self._make_groups(max(self.sizes.problems - 1, 1)))

    def _make_groups(self, together: int) -> Iterator[Group]:
        folds, settings = self._folds, self._settings
        trained = folds.class_counts(self._y, self.sizes.classes)[0]
        # SVC balances the classes by their rows, whatever those weigh.
        costs = settings.c * settings.class_weight.weights(trained) * (trained > 0)
        cost_ranks = np.zeros(costs.shape)
        if settings.is_estimator and settings.class_weight.setting and not self._is_weighted:
            cost_ranks[:] = [
                _cost_rank(settings, *fold) for fold in zip(costs, trained, strict=True)
            ]
        for number in range(folds.n_rounds):
            in_round = folds.in_round(number)
            for first in in_round[::together]:
                last = min(first + together - 1, in_round[-1])
                cost, cost_rank = costs[first : last + 1], cost_ranks[first : last + 1]
                if len(cost) > 1:
                    cost, cost_rank = (
                        np.vstack([cost.max(axis=0), cost]),
                        np.vstack([0 * cost_rank[0], cost_rank]),
                    )
                yield Group(number, first, last, cost, cost_rank)

    def solver(self) -> Solver:
        return Solver(self.sizes, self._settings.tolerance)

    def train(self, solver: Solver, columns: np.ndarray) -> Iterator[Solved]:
        """Each result lasts until the next is asked for."""
        y, weights, roles = map(readonly, (self._y, self._weights, self._folds.fold_of_row))
        subset = self._columns.subset(columns)
        points = merge_rows(subset.hashes, y, readonly(self._by_class), self.sizes.points)
        linear, gammas = self._settings.kernel == "linear", self._gammas(subset)
        for number, group in enumerate(self._groups):
            gamma = gammas[group.first_fold % len(gammas)]
            if number == 0 or self._scale is not None:
                # These turn the kernel into -d or 2**-d.
                factors = np.full(len(columns), math.sqrt(0.5 if linear else gamma / math.log(2)))
                if self._scale is not None:
                    factors *= self._scale[group.first_fold, columns]
                coordinates = subset.coordinates(points, factors)
                cache = solver.empty_cache(coordinates, len(points.row))
            decay = LINEAR if linear else RBF
            if len(gammas) > 1 and self._scale is None:
                decay = gamma / gammas[0]
            kernel = Kernel(coordinates, cache, decay)
            folds = roles[group.round], group.first_fold, group.last_fold
            rows = TestedRows(points.of_row, y, weights, *folds)
            cost, cost_rank = readonly(group.cost), readonly(group.cost_rank)
            solutions = solver.train(
                kernel, points.class_start, rows, cost, cost_rank, resume=number > 0
            )
            yield Solved(group.round, points, solutions, kernel, rows, 0.0 if linear else gamma)

    def _gammas(self, subset: DenseSubset | SparseSubset) -> list[float]:
        """One for each fold, or one for all."""
        gamma = self._settings.gamma
        if self._moments is not None:
            return gamma_for(self._moments.spread(subset.columns))
        if gamma == "scale" and isinstance(
            subset, SparseSubset
        ):  # the rows' lengths follow the mask
            return gamma_for(np.array([subset.spread]))
        return [1 / len(subset.columns) if isinstance(gamma, str) else gamma]


@dataclass(frozen=True)
class Moments:
    """Of each column as an SVM sees it: (folds, columns), or one row that serves every fold."""

    mean: np.ndarray
    variance: np.ndarray

    def spread(self, columns: np.ndarray) -> np.ndarray:
        """The number of columns times the variance of all their values."""
        means = self.mean[:, columns]
        means -= means.sum(axis=1, keepdims=True) / len(columns)
        return (self.variance[:, columns] + means * means).sum(axis=1)


def gamma_for(spreads: np.ndarray) -> list[float]:
    return [1 / spread if spread > 0 else 1.0 for spread in spreads.tolist()]


def moments_of(values: Any) -> Moments:
    if not is_sparse(values):
        shifted = values - values[0]  # a constant column gets exactly no variance
        return Moments(values[:1] + shifted.mean(axis=0), shifted.var(axis=0, keepdims=True))
    (n_rows, n_columns), columns = values.shape, values.indices
    mean = np.bincount(columns, values.data, n_columns) / n_rows
    stored = np.bincount(columns, (values.data - mean[columns]) ** 2, n_columns)
    zeros = n_rows - np.bincount(columns, minlength=n_columns)
    return Moments(mean[None], ((stored + zeros * mean**2) / n_rows)[None])


def moments_by_fold(values: Any, folds: Folds, scaling: FoldScaling | None) -> Moments:
    each = [moments_of(values[folds.split(fold)[0]]) for fold in range(folds.n_folds)]
    mean = np.concatenate([moments.mean for moments in each])
    variance = np.concatenate([moments.variance for moments in each])
    if scaling is None:
        return Moments(mean, variance)
    return Moments((mean - scaling.center) * scaling.scale, variance * scaling.scale**2)
