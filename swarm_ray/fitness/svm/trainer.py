"""Trains the SVMs of every fold for one mask: on one kernel, or on one a fold where they differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from swarm_ray.fitness.family import FoldScaling, Training
from swarm_ray.fitness.folds import UNUSED, Folds
from swarm_ray.fitness.jit import readonly
from swarm_ray.fitness.margins import ClassWeight
from swarm_ray.fitness.svm.columns import DenseCut, SparseCut, by_column
from swarm_ray.fitness.svm.gamma import moments_by_fold, moments_of
from swarm_ray.fitness.svm.points import Points, merge_rows
from swarm_ray.fitness.svm.solver import Solver, choose_sizes
from swarm_ray.fitness.svm.tournament import Machines


@dataclass(frozen=True)
class SvmSettings:
    kernel: Literal["rbf", "linear"]
    c: float
    gamma: float | Literal["scale", "auto"]
    class_weight: ClassWeight
    tolerance: float = 1e-3
    gamma_per_fold: bool = False  # scikit-learn's meaning of "scale"; else one gamma a mask


class Group(NamedTuple):
    """Folds of one round that are solved together, after all the round's rows if there are several."""

    round: int
    first_fold: int
    tested: np.ndarray  # rows
    problem: np.ndarray  # that tests each of them
    cost: np.ndarray  # (problems, classes): C times the class weight
    present: np.ndarray  # bool (problems, classes)


class Solved(NamedTuple):
    group: Group
    points: Points
    machines: Machines
    gamma: float


class Trainer:
    def __init__(
        self, settings: SvmSettings, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> None:
        self._settings, self._y, self._folds = settings, training.y, folds
        self._columns = by_column(training)
        self._by_class = np.argsort(training.y, kind="stable")
        self._scale = None if scaling is None else scaling.scale
        needs_moments = settings.kernel == "rbf" and settings.gamma == "scale"
        self._kernel_per_fold = scaling is not None or (needs_moments and settings.gamma_per_fold)
        self._moments = None
        if needs_moments and self._kernel_per_fold:
            self._moments = moments_by_fold(training.values, folds, scaling)
        elif needs_moments and not training.unit_rows:
            self._moments = moments_of(training.values)

        counts = np.bincount(training.y)
        n_problems = 1 if self._kernel_per_fold else int(np.diff(folds.first_fold).max()) + 1
        self.sizes = choose_sizes(
            counts, n_problems, self._columns.cut_bytes, training.memory_budget
        )
        self._groups = list(self._make_groups(max(self.sizes.problems - 1, 1)))

    def _make_groups(self, together: int) -> Iterator[Group]:
        folds, settings = self._folds, self._settings
        trained = folds.class_counts(self._y, self.sizes.classes)[0]
        costs = settings.c * settings.class_weight.weights(trained) * (trained > 0)
        for number, roles in enumerate(folds.fold_of_row):
            end = folds.first_fold[number + 1]
            for first in range(folds.first_fold[number], end, together):
                cost = costs[first : min(first + together, end)]
                tested = np.flatnonzero((roles >= first) & (roles < first + len(cost)))
                problem = roles[tested].astype(np.intp) - first
                if len(cost) > 1:
                    cost, problem = np.vstack([cost.max(axis=0), cost]), problem + 1
                yield Group(number, first, tested, problem, cost, cost > 0)

    def solver(self) -> Solver:
        return Solver(self.sizes, self._settings.kernel == "linear", self._settings.tolerance)

    def train(self, solver: Solver, columns: np.ndarray) -> Iterator[Solved]:
        """Each result lasts until the next is asked for."""
        cut = self._columns.cut(columns)
        points = merge_rows(
            cut.hashes(), readonly(self._y), readonly(self._by_class), self.sizes.points
        )
        gammas, n_points = self._gammas(cut, columns), len(points.row)
        class_of_point, counted_round = self._y[points.row], -1
        for number, group in enumerate(self._groups):
            gamma = float(gammas[group.first_fold % len(gammas)])
            if number == 0 or self._kernel_per_fold:
                factors = np.full(len(columns), self._unit(gamma))
                if self._scale is not None:
                    factors *= self._scale[group.first_fold, columns]
                solver.use(cut.coordinates(points.row, factors), n_points)
            if group.round != counted_round:
                counted_round, used = group.round, self._folds.fold_of_row[group.round] != UNUSED
                rows_at = np.bincount(points.of_row[used], minlength=n_points)
            cells = group.problem * n_points + points.of_row[group.tested]
            held_out = np.bincount(cells, minlength=len(group.cost) * n_points)
            bounds = (rows_at - held_out.reshape(-1, n_points)) * group.cost.take(class_of_point, 1)
            machines = solver.train(points.class_start, bounds, group.present.copy(), number > 0)
            yield Solved(group, points, machines, gamma)

    def _gammas(self, cut: DenseCut | SparseCut, columns: np.ndarray) -> np.ndarray:
        """One for each fold, or one for all."""
        gamma = self._settings.gamma
        if self._moments is not None:
            return self._moments.gamma(columns)
        if gamma == "scale" and self._settings.kernel == "rbf":
            return moments_of(cut.values).gamma(np.arange(len(columns)))
        return np.array([1 / len(columns) if isinstance(gamma, str) else gamma])

    def _unit(self, gamma: float) -> float:
        """The factor on coordinates that turns the kernel into 2**-d, or -d."""
        return math.sqrt(0.5 if self._settings.kernel == "linear" else gamma / math.log(2))
