"""Linear models whose slopes keep the signs that constraints give them.

The best such model is the free one without some columns, whose slopes are held at zero. So each
linear learner keeps its own solvers, and only those columns have to be found.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import numpy as np

from swarm_ray.kernels.folds import Folds
from swarm_ray.learners.base import FoldScaling, Predictions, Training, Validator
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.scorer import allocate

Held = frozenset[int]  # the columns whose slopes are zero


class SlopeValidator(Validator, Protocol):
    def slopes(self, columns: np.ndarray) -> np.ndarray:
        """(folds, columns), of a model with one output."""


class LinearLearner(CompiledLearner):
    """A subclass gives the validator and the fit that know of no constraint."""

    @abstractmethod
    def free_validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> SlopeValidator: ...

    @abstractmethod
    def free_fit(self, training: Training) -> Any:
        """A model that is a dataclass, with its slopes as `weights`."""

    def validator(self, training: Training, folds: Folds, scaling: FoldScaling | None) -> Validator:
        if not (directions := training.column_directions).any():
            return self.free_validator(training, folds, scaling)
        # A last column of zeros gives the solvers something to fit when all the others are held.
        padded = replace(training, values=np.pad(training.values, ((0, 0), (0, 1))))
        return SignedValidator(self.free_validator(padded, folds, None), directions, folds)

    def fit(self, training: Training) -> Any:
        if not (directions := training.column_directions).any():
            return self.free_fit(training)

        @cache
        def without(held: Held) -> Any:
            is_free = ~np.isin(np.arange(len(directions)), list(held))
            model = self.free_fit(replace(training, values=training.values * is_free))
            return replace(model, weights=np.where(is_free[:, None], model.weights, 0.0))

        return without(held_at_zero(lambda held: without(held).weights[:, 0], directions))


class SignedValidator:
    """Each fold holds its own columns at zero. Folds that hold the same ones share their fits."""

    def __init__(self, free: SlopeValidator, directions: np.ndarray, folds: Folds) -> None:
        self._free, self._directions, self._folds = free, directions, folds
        self.memory_bytes = free.memory_bytes + 32 * folds.fold_of_row.size

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        part = allocate(1, self._folds, out.scores.shape[-1])
        for number, mask in enumerate(masks):
            by_fold = self._held_by_fold(mask)
            for held in set(by_fold):
                self._free.predict(_without(mask, held)[None], part)
                folds = [fold for fold, own in enumerate(by_fold) if own == held]
                rows = np.isin(self._folds.fold_of_row, folds)
                for name, array in vars(out).items():
                    array[number, rows] = getattr(part, name)[0, rows]

    def _held_by_fold(self, mask: np.ndarray) -> list[Held]:
        directions, n_folds = self._directions * mask, self._folds.n_folds
        if not directions.any():
            return [frozenset()] * n_folds

        @cache
        def slopes(held: Held) -> np.ndarray:
            columns = np.flatnonzero(_without(mask, held))
            found = np.zeros((n_folds, len(mask) + 1))
            found[:, columns] = self._free.slopes(columns)
            return found[:, :-1]

        def of_fold(fold: int) -> Held:
            return held_at_zero(lambda held: slopes(held)[fold], directions)

        return list(map(of_fold, range(n_folds)))


def _without(mask: np.ndarray, held: Held) -> np.ndarray:
    """With a place for the column of zeros, which is used only if no other is left."""
    rest = mask.copy()
    rest[list(held)] = False
    return np.append(rest, not rest.any())


def held_at_zero(slopes: Callable[[Held], np.ndarray], directions: np.ndarray) -> Held:
    """Lawson and Hanson's (1974) active set method, given the best free slopes without any columns.

    The loss is convex. So a held column lowers it just if its slope has the right sign once free.
    """
    held: Held = frozenset()
    point = np.zeros(len(directions))  # slopes times directions, so that none may be negative
    visited = set()
    while True:
        aim = directions * slopes(held)
        if len(wrong := np.flatnonzero(aim < 0)):  # go towards the aim until a slope reaches zero
            shares = point[wrong] / (point[wrong] - aim[wrong])
            point = np.maximum(point + shares.min() * (aim - point), 0)
            held |= set(wrong[shares == shares.min()].tolist())
            continue
        useful = (
            each for each in sorted(held) if directions[each] * slopes(held - {each})[each] > 0
        )
        # Only a solver's rounding can lead back to the same columns.
        if held in visited or (freed := next(useful, None)) is None:
            return held
        visited.add(held)
        point, held = aim, held - {freed}
