"""A fitted additive model. Each shape is stored as a tree, so all that serves trees serves it."""

from typing import NamedTuple, Self

import numpy as np

from swarm_ray.learners import boosting
from swarm_ray.learners.additive.cuts import cut_at
from swarm_ray.learners.boosting import TreeEnsemble
from swarm_ray.learners.saved import Saved
from swarm_ray.tasks.losses import Loss


class Shape(NamedTuple):
    """The steps of one column. The first is for a missing value, and the others are in order."""

    column: int
    thresholds: np.ndarray  # between the steps of known values
    points: np.ndarray  # (steps, outputs)
    weights: np.ndarray  # of each step's training rows; above zero


class AdditiveModel(TreeEnsemble):
    """Each tree reads one column. Its root parts the known values from the missing ones."""

    @classmethod
    def of(cls, loss: Loss, baseline: np.ndarray, shapes: list[Shape]) -> Self:
        nodes: list[tuple] = []
        roots = [
            _add_tree(nodes, shape, output, [*range(1, len(shape.points)), 0])
            for shape in shapes
            for output in range(loss.n_outputs)
        ]
        return cls(loss, baseline, np.array(roots), *map(np.array, zip(*nodes, strict=True)))

    def cuts(self, column: int) -> list[float]:
        """The values from which the column's steps begin, but for the first."""
        thresholds = np.unique(self.threshold[self.column == column])
        return list(map(cut_at, thresholds[np.isfinite(thresholds)].tolist()))

    def points(self, columns: range, values: np.ndarray) -> np.ndarray:
        """(rows, outputs): what these columns add, given their `values`, (rows, columns)."""
        rows = np.zeros((len(values), self.column.max() + 1))
        rows[:, columns] = values
        summands = self.summands(rows)
        assert summands
        return summands.by_column[:, columns].sum(axis=1)


def load(saved: Saved) -> AdditiveModel:
    return AdditiveModel(**vars(boosting.load(saved)))


def _add_tree(nodes: list[tuple], shape: Shape, output: int, steps: list[int]) -> int:
    """Append a balanced tree over these steps, as `TreeEnsemble`'s fields. Returns its root."""
    root, points = len(nodes), shape.points[steps, output]
    nodes.append((-1, 0.0, False, -1, -1, points[0]))
    if len(steps) > 1:
        has_missing = steps[-1] == 0
        half = len(steps) - 1 if has_missing else len(steps) // 2
        threshold = np.inf if has_missing else shape.thresholds[steps[half - 1] - 1]
        children = [_add_tree(nodes, shape, output, side) for side in (steps[:half], steps[half:])]
        mean = np.average(points, weights=shape.weights[steps])
        nodes[root] = (shape.column, threshold, False, *children, mean)
    return root
