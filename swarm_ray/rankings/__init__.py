"""Cheap orderings of the features, best first, from which searches start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.matrix import FeatureMatrix
from swarm_ray.problem import Problem
from swarm_ray.rankings.columns import as_numbers, feature_order, standardised
from swarm_ray.rankings.filters import best_first, explained_variance, information_gain
from swarm_ray.rankings.margin import margin_order
from swarm_ray.rankings.neighbors import neighbor_order
from swarm_ray.rankings.redundancy import mrmr_order
from swarm_ray.rankings.ridge import ridge_order

MOST_CELLS = 20_000_000  # a model is fitted on a sample of the rows that holds this many values


@dataclass(frozen=True)
class Model:
    """Reorders the columns that the filter puts first."""

    order: Callable[[Any, np.ndarray, int], np.ndarray]
    shortlist: int
    # For a model that takes sparse values as they are. Long, because a model trusts the rare
    # terms that a filter kept by luck unless it also sees those that had none.
    sparse_shortlist: int = 0


FILTERS = {"anova": explained_variance, "information-gain": information_gain}
MODELS = {
    "mrmr": Model(mrmr_order, 1000),
    "ridge": Model(ridge_order, 2000),
    "margin": Model(margin_order, 1000, sparse_shortlist=200_000),
    "neighbors": Model(neighbor_order, 1000),
}


def filter_name(matrix: FeatureMatrix) -> str:
    """The usual filter for this kind of data."""
    return "information-gain" if matrix.is_sparse else "anova"


def is_text_like(matrix: FeatureMatrix) -> bool:
    return matrix.is_sparse and bool(4 * matrix.values.nnz < np.prod(matrix.values.shape))


def suited_names(problem: Problem, favourite: str | None = None) -> list[str]:
    """The rankings worth trying on this kind of data, from the filter to the strongest."""
    matrix = problem.matrix
    models = ["margin"] if is_text_like(matrix) else ["margin", "neighbors"]
    return [filter_name(matrix), *models]


def rank_all(
    names: Sequence[str], problem: Problem, rows: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Several rankings, which share their preparation. With `rows`, of those rows alone."""
    matrix, y, seed = as_numbers(problem.matrix), problem.task.strata(problem.y), problem.seed
    y = np.unique(y if rows is None else y[rows], return_inverse=True)[1]
    filters = {filter_name(matrix), *(FILTERS.keys() & set(names))}
    orders = {name: best_first(FILTERS[name](matrix.values, y, rows)) for name in filters}
    start, rows = orders[filter_name(matrix)], np.arange(len(y)) if rows is None else rows
    for name in MODELS.keys() & set(names):
        orders[name] = _refine(MODELS[name], start, matrix, rows, y, seed) if y.any() else start
    return {name: feature_order(matrix, orders[name]).astype(np.int32) for name in names}


def _refine(
    model: Model,
    start: np.ndarray,
    matrix: FeatureMatrix,
    rows: np.ndarray,
    y: np.ndarray,
    seed: int,
) -> np.ndarray:
    stays_sparse = matrix.is_sparse and model.sparse_shortlist
    shortlist, rest = np.split(start, [stays_sparse or model.shortlist])
    values = matrix.values[:, shortlist] if matrix.is_sparse else matrix.values
    per_row = values.nnz / matrix.n_rows + y.max() + 1 if stays_sparse else len(shortlist)
    if len(y) * per_row > MOST_CELLS:
        sample = _sample(y, int(MOST_CELLS / per_row), seed)
        rows, y = rows[sample], y[sample]
    if stays_sparse:
        values = values[rows]
    elif matrix.is_sparse:
        values = standardised(values[rows].toarray())
    else:
        owners = matrix.feature_of_column
        values = standardised(
            values[np.ix_(rows, shortlist)], None if owners is None else owners[shortlist]
        )
    return np.concatenate([shortlist[model.order(values, y, seed)], rest])


def _sample(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Random rows, in which a rare class keeps some."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    firsts = shuffled[np.unique(y[shuffled], return_index=True)[1]]
    return np.union1d(shuffled[:count], firsts)
