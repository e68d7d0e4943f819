"""Trains the SVMs of every fold for one mask: on one kernel, or on one a fold where they differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import readonly
from swarm_ray.learners.base import FoldScaling, Training
from swarm_ray.learners.margins import ClassWeight
from swarm_ray.learners.svm.dense import DenseColumns, DenseCut
from swarm_ray.learners.svm.gamma import gamma_for, moments_by_fold, moments_of
from swarm_ray.learners.svm.kernel import LINEAR, RBF, Kernel
from swarm_ray.learners.svm.machines import Machines
from swarm_ray.learners.svm.points import Points, merge_rows, most_points
from swarm_ray.learners.svm.sizes import choose_sizes
from swarm_ray.learners.svm.solver import Solver
from swarm_ray.learners.svm.sparse import SparseColumns, SparseCut
from swarm_ray.learners.svm.verdicts import Rows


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
    cost: np.ndarray  # these two as in `Machines`
    heft: np.ndarray


class Solved(NamedTuple):
    round: int
    points: Points
    machines: Machines
    kernel: Kernel
    rows: Rows
    gamma: float  # 0 for the linear kernel


def _heft(settings: SvmSettings, cost: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The classes ranked by rows times cost, exactly.

    Balanced weights make these equal but for scikit-learn's rounding, which LIBSVM then heeds.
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
        cut_bytes = self._columns.cut_bytes(most_points(counts)) * (1 if scaling is None else 2)
        self.sizes = choose_sizes(counts, n_problems, cut_bytes, training.memory_budget)
        self._groups = list(self._make_groups(max(self.sizes.problems - 1, 1)))

    def _make_groups(self, together: int) -> Iterator[Group]:
        folds, settings = self._folds, self._settings
        trained = folds.class_counts(self._y, self.sizes.classes)[0]
        costs = settings.c * settings.class_weight.weights(trained) * (trained > 0)
        hefts = np.zeros(costs.shape)
        if settings.is_estimator and settings.class_weight.setting:
            hefts[:] = [_heft(settings, *fold) for fold in zip(costs, trained, strict=True)]
        for number in range(folds.n_rounds):
            in_round = folds.in_round(number)
            for first in in_round[::together]:
                last = min(first + together - 1, in_round[-1])
                cost, heft = costs[first : last + 1], hefts[first : last + 1]
                if len(cost) > 1:
                    cost, heft = np.vstack([cost.max(axis=0), cost]), np.vstack([0 * heft[0], heft])
                yield Group(number, first, last, cost, heft)

    def solver(self) -> Solver:
        return Solver(self.sizes, self._settings.tolerance)

    def train(self, solver: Solver, columns: np.ndarray) -> Iterator[Solved]:
        """Each result lasts until the next is asked for."""
        y, roles = readonly(self._y), readonly(self._folds.fold_of_row)
        cut = self._columns.cut(columns)
        points = merge_rows(cut.hashes, y, readonly(self._by_class), self.sizes.points)
        linear, gammas = self._settings.kernel == "linear", self._gammas(cut)
        for number, group in enumerate(self._groups):
            gamma = gammas[group.first_fold % len(gammas)]
            if number == 0 or self._scale is not None:
                # These turn the kernel into -d or 2**-d.
                factors = np.full(len(columns), math.sqrt(0.5 if linear else gamma / math.log(2)))
                if self._scale is not None:
                    factors *= self._scale[group.first_fold, columns]
                coordinates = cut.coordinates(points, factors)
                cache = solver.empty_cache(coordinates, len(points.row))
            decay = LINEAR if linear else RBF
            if len(gammas) > 1 and self._scale is None:
                decay = gamma / gammas[0]
            kernel = Kernel(coordinates, cache, decay)
            rows = Rows(points.of_row, y, roles[group.round], group.first_fold, group.last_fold)
            cost, heft = readonly(group.cost), readonly(group.heft)
            machines = solver.train(kernel, points.class_start, rows, cost, heft, resume=number > 0)
            yield Solved(group.round, points, machines, kernel, rows, 0.0 if linear else gamma)

    def _gammas(self, cut: DenseCut | SparseCut) -> list[float]:
        """One for each fold, or one for all."""
        gamma = self._settings.gamma
        if self._moments is not None:
            return gamma_for(self._moments.spread(cut.columns))
        if gamma == "scale" and isinstance(cut, SparseCut):  # the rows' lengths follow the mask
            return gamma_for(np.array([cut.spread]))
        return [1 / len(cut.columns) if isinstance(gamma, str) else gamma]
