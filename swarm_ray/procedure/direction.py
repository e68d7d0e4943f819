"""Which way a feature points: to a class, or to a higher or lower target."""

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data.cells import Cells
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Classification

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
    """The class in which each column's mean is highest, or the sign of its correlation."""
    from scipy.sparse import csr_array

    y, task = problem.y, problem.task
    weights = problem.target.row_weights
    if not isinstance(task, Classification):
        slopes = values.T @ (weights * (y - np.average(y, weights=weights)))
        return ["higher" if slope > 0 else "lower" for slope in slopes]
    means = csr_array((weights / np.bincount(y, weights)[y], (y, np.arange(len(y))))) @ values
    return [task.names[code] for code in np.asarray(means.argmax(axis=0)).ravel()]
