"""Which way a feature points: to a class, or to a higher or lower target."""

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data.cells import Cells
from swarm_ray.learners.problem import Problem

MOST_LEVELS = 6  # the commonest of a category


def direction_of_numbers(matrix: FeatureMatrix, problem: Problem) -> list[str]:
    """For each feature, where high values of its first column point."""
    firsts = np.unique(matrix.column_owners(), return_index=True)[1]
    return _directions(matrix.values[:, firsts], problem)


def direction_of_levels(cells: Cells, problem: Problem) -> str:
    """Such as "Month-to-month → Yes; Two year → No"."""
    cells = cells.compact()
    levels = np.argsort(-cells.counts(), kind="stable")[:MOST_LEVELS]
    directions = _directions((cells.codes[:, None] == levels).astype(float), problem)
    pairs = zip(levels, directions, strict=True)
    return "; ".join(f"{cells.values[level] or '(missing)'} → {way}" for level, way in pairs)


def _directions(values: np.ndarray, problem: Problem) -> list[str]:
    return problem.task.directions(values, problem.y, problem.target.row_weights)
