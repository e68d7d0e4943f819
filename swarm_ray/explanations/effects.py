"""Each feature's effect on each prediction, as its Shapley value on the link's scale."""

from abc import ABC, abstractmethod
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.core.matrix import as_dense, is_sparse
from swarm_ray.explanations.asking import affordable_predictions, representative, typical_rows
from swarm_ray.learners import Fitted
from swarm_ray.learners.model import Summands
from swarm_ray.learners.problem import Problem

BACKGROUND_ROWS, ROUGH_BACKGROUND_ROWS = 48, 4  # the second is for the importances
CANDIDATE_ROWS = 1500  # among which the background is chosen
MOST_FEATURES_FOR_EVERY_ORDER = 4
CELLS_AT_A_TIME = 1 << 21
LEAST_RATED_ROWS, MOST_RATED_PREDICTIONS = 16, 10_000  # for the importances


class Effects(NamedTuple):
    """A row's baseline and effects add up to its prediction."""

    baseline: np.ndarray  # (rows,)
    by_feature: np.ndarray  # (rows, features)


def explainer(
    fitted: Fitted, training: Problem, n_background: int = BACKGROUND_ROWS
) -> "Explainer":
    """`training` has the model's features, on the rows that a prediction is compared with."""
    if fitted.summands(training.matrix.values[:1]) is None:
        return _Walking(fitted, training, n_background)
    return _Adding(fitted, training)


def importances(fitted: Fitted, training: Problem) -> np.ndarray | None:
    """Each feature's mean absolute effect. None if the model is too slow to ask so often."""
    # The errors of a small background mostly cancel in a mean over many rows.
    rough = explainer(fitted, training, ROUGH_BACKGROUND_ROWS)
    affordable, per_row = affordable_predictions(fitted, training), rough.predictions_per_row
    if affordable < LEAST_RATED_ROWS * per_row:
        return None
    count = max(int(min(affordable, MOST_RATED_PREDICTIONS) / per_row), LEAST_RATED_ROWS)
    values = representative(training, count)
    return np.abs(rough.effects(values, fitted.predict(values).predicted).by_feature).mean(axis=0)


class Explainer(ABC):
    predictions_per_row: float  # that explaining a row takes, or the like of them

    def __init__(self, fitted: Fitted, training: Problem) -> None:
        self._fitted, self._task = fitted, training.task
        self._owners = training.matrix.column_owners()
        self._starts = np.unique(self._owners, return_index=True)[1]
        # A term is compared with its absence. Any other feature is compared with its usual values.
        self._is_term = training.matrix.is_sparse & ~training.matrix.beside_terms()

    def effects(self, values: Any, predicted: np.ndarray) -> Effects:
        """Of more than two classes, it is each row's `predicted` one that is explained."""
        contrasts = self._contrasts(predicted)
        parts = [self._effects(values[rows], contrasts[rows]) for rows in self._batches(values)]
        return Effects(*map(np.concatenate, zip(*parts, strict=True)))

    @abstractmethod
    def _effects(self, values: Any, contrasts: np.ndarray) -> Effects: ...

    def _contrasts(self, predicted: np.ndarray) -> np.ndarray:
        """(rows, outputs): what each of the model's outputs counts for in the explained number."""
        if (n_outputs := self._task.loss.n_outputs) == 1:
            return np.full((len(predicted), 1), -1.0 if self._task.positive == 0 else 1.0)
        # Only the differences between the logarithms of probabilities mean anything.
        mean = self._fitted.has_probabilities / n_outputs
        return (predicted[:, None] == np.arange(n_outputs)) - mean

    def _batches(self, values: Any) -> list[slice]:
        cells = self.predictions_per_row * max(values.shape[1], self._task.loss.n_outputs)
        step = 1 + int(CELLS_AT_A_TIME / cells)
        return [slice(start, start + step) for start in range(0, values.shape[0], step)]


class _Adding(Explainer):
    """For a model that is a sum: a feature's effect is what it adds, less the mean of that."""

    def __init__(self, fitted: Fitted, training: Problem) -> None:
        super().__init__(fitted, training)
        self.predictions_per_row = training.task.loss.n_outputs
        values, weights = training.matrix.values, training.target.row_weights
        self._means = np.zeros((values.shape[1], training.task.loss.n_outputs))
        if not self._is_term.all():
            for rows in self._batches(values):
                self._means += np.tensordot(
                    weights[rows], self._summands(values[rows]).by_column, 1
                )
            self._means *= ~self._is_term[:, None] / weights.sum()

    def _effects(self, values: Any, contrasts: np.ndarray) -> Effects:
        intercepts, summands = self._summands(values)
        baseline = ((intercepts + self._means.sum(axis=0)) * contrasts).sum(axis=1)
        by_column = np.einsum("rco,ro->rc", summands - self._means, contrasts)
        return Effects(baseline, np.add.reduceat(by_column, self._starts, axis=1))

    def _summands(self, values: Any) -> Summands:
        summands = self._fitted.summands(values)
        assert summands
        return summands


class _Walking(Explainer):
    """For any model. A walk changes a background row into the explained one, a feature at a time,
    and credits each feature with its step (Štrumbelj and Kononenko, 2014).

    An order and its reverse are together exact for all interactions of two features.
    """

    def __init__(self, fitted: Fitted, training: Problem, n_background: int) -> None:
        super().__init__(fitted, training)
        count = np.clip(affordable_predictions(fitted, training) // 8, n_background, CANDIDATE_ROWS)
        rows, n_features = representative(training, count), len(self._starts)
        self._as_given = type(rows) if is_sparse(rows) else np.asarray
        self._background = self._typical(rows, n_background)
        self._at_background = self._outputs(self._background)
        self._orders = _orders(len(self._background), n_features)
        self._places = self._orders.argsort(axis=2)
        n_steps = 1 + min(rows.nnz / rows.shape[0], n_features) if is_sparse(rows) else n_features
        self.predictions_per_row = self._orders[..., 0].size * n_steps

    def _typical(self, rows: Any, count: int) -> np.ndarray:
        if self._is_term.all():  # the rows are all alike, and only their orders differ
            return np.zeros((1 + count // 8, len(self._is_term)))
        background = np.where(self._is_term, 0, as_dense(rows))
        outputs = self._outputs(background)
        # The outputs count twice, since they show what the features do together.
        return background[typical_rows(np.hstack([outputs, outputs, background]), count)]

    def _effects(self, values: Any, contrasts: np.ndarray) -> Effects:
        values, background, shape = as_dense(values), self._background, self._orders.shape
        own = values[:, None]
        is_same = (own == background) | (np.isnan(own) & np.isnan(background))
        differs = ~np.logical_and.reduceat(is_same, self._starts, axis=2)
        # A feature that has the same value in both rows needs no step.
        in_order = np.take_along_axis(differs[:, :, None], self._orders[None], axis=3)
        row, start, order, step = np.nonzero(in_order)
        is_changed = self._places[start, order][:, self._owners] <= step[:, None]
        mixed = np.where(is_changed, values[row], background[start])
        after = (self._outputs(mixed) * contrasts[row]).sum(axis=1)
        at_start = contrasts @ self._at_background.T
        is_first = np.diff((row * shape[0] + start) * shape[1] + order, prepend=-1) > 0
        gains = after - np.where(is_first, at_start[row, start], np.roll(after, 1))
        cells = row * shape[2] + self._orders[start, order, step]
        sums = np.bincount(cells, gains, len(values) * shape[2]).reshape(len(values), -1)
        return Effects(at_start.mean(axis=1), sums / (shape[0] * shape[1]))

    def _outputs(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.empty((0, self._task.loss.n_outputs))
        scores = self._fitted.predict(self._as_given(values)).scores
        return self._task.loss.outputs(scores, self._fitted.has_probabilities)


def _orders(n_background: int, n_features: int) -> np.ndarray:
    """(background rows, walks from each, steps): the feature that each step changes."""
    if n_features <= MOST_FEATURES_FOR_EVERY_ORDER and n_background > ROUGH_BACKGROUND_ROWS:
        return np.tile(list(permutations(range(n_features))), (n_background, 1, 1))
    forward = np.random.default_rng(0).random((n_background, n_features)).argsort(axis=1)
    return np.stack([forward, forward[:, ::-1]], axis=1)
