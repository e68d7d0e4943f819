"""Cheap orderings of the features, best first, from which searches start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from swarm_ray.core import plan
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.learners.problem import Problem
from swarm_ray.rankings.boosting import boosting_order
from swarm_ray.rankings.columns import as_numbers, feature_order, standardised
from swarm_ray.rankings.filters import best_first, explained_variance, information_gain
from swarm_ray.rankings.margin import margin_order
from swarm_ray.rankings.neighbors import neighbor_order
from swarm_ray.rankings.redundancy import mrmr_order
from swarm_ray.rankings.ridge import ridge_order
from swarm_ray.rankings.stepwise import stepwise_order
from swarm_ray.tasks import Target


@dataclass(frozen=True)
class ModelRanking:
    """Reorders the columns that the filter puts first."""

    order: Callable[[Any, Target, int], np.ndarray]
    shortlist: int
    # For a model that takes sparse values as they are. Long, because a model trusts the rare
    # terms that a filter kept by luck unless it also sees those that had none.
    sparse_shortlist: int = 0
    widens: bool = False  # whether it also takes as many dense columns as fit beside all the rows
    is_scaled: bool = True  # else it takes a FeatureMatrix, with NaN and categories

    def n_columns(self, matrix: FeatureMatrix, n_rows: int) -> int:
        if matrix.is_sparse:
            return self.sparse_shortlist or self.shortlist
        return max(self.shortlist, self.widens * plan.MOST_RANKED_CELLS // n_rows)


FILTERS = {"anova": explained_variance, "information-gain": information_gain}
MODELS = {
    "mrmr": ModelRanking(mrmr_order, 1000),
    "ridge": ModelRanking(ridge_order, 2000),
    "margin": ModelRanking(margin_order, 1000, sparse_shortlist=200_000),
    "neighbors": ModelRanking(neighbor_order, 1000),
    "stepwise": ModelRanking(stepwise_order, 1000, widens=True),
    "boosting": ModelRanking(boosting_order, 2000, is_scaled=False),
}


def filter_name(matrix: FeatureMatrix) -> str:
    """The usual filter for this kind of data."""
    return "information-gain" if matrix.is_sparse else "anova"


def is_text_like(matrix: FeatureMatrix) -> bool:
    return matrix.is_sparse and bool(4 * matrix.values.nnz < np.prod(matrix.values.shape))


def suited_names(problem: Problem, favourite: str | None = None) -> list[str]:
    """The rankings worth trying on this kind of data, from the filter to the strongest.

    `favourite` is the learner's own.
    """
    if problem.matrix.directions is not None:
        favourite = "boosting"  # the one ranking that keeps to constraints
    if problem.task.is_thin(problem.y):
        return [filter_name(problem.matrix)]
    names = [filter_name(problem.matrix), "margin"]
    if not is_text_like(problem.matrix):
        names += problem.task.dense_rankings
    return [name for name in names if name != favourite] + ([favourite] if favourite else [])


def rank_all(
    names: Sequence[str], problem: Problem, rows: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Several rankings, which share their preparation. With `rows`, of those rows alone."""
    matrix, used = as_numbers(problem.matrix), np.arange(problem.n_rows) if rows is None else rows
    target = problem.target.take(used).for_ranking()
    filters = {filter_name(matrix), *(FILTERS.keys() & set(names))}
    orders = {name: best_first(FILTERS[name](matrix.values, target, rows)) for name in filters}
    start = orders[filter_name(matrix)]
    # The filter for terms sees only whether a value is zero, which says nothing of a number.
    start = start[np.argsort(~matrix.beside_terms()[start], kind="stable")]

    @lru_cache(1)
    def prepared(n_columns: int, stays_sparse: bool) -> tuple[Any, Target]:
        return _prepare(problem, matrix, used, start[:n_columns], stays_sparse)

    for name in (name for name in MODELS if name in names):
        model, orders[name] = MODELS[name], start.copy()
        count = min(model.n_columns(matrix, len(used)), len(start))
        if model.is_scaled:
            values, sampled = prepared(count, matrix.is_sparse and model.sparse_shortlist > 0)
        else:
            values, sampled = _unscaled(problem, matrix, used, start[:count])
        if sampled.varies:
            orders[name][:count] = start[model.order(values, sampled, problem.seed)]
    return {name: feature_order(matrix, orders[name]).astype(np.int32) for name in names}


def _prepare(
    problem: Problem,
    matrix: FeatureMatrix,
    rows: np.ndarray,
    shortlist: np.ndarray,
    stays_sparse: bool,
) -> tuple[Any, Target]:
    """What a model is fitted to."""
    values, task = matrix.values[:, shortlist] if matrix.is_sparse else matrix.values, problem.task
    per_row = values.nnz / matrix.n_rows + task.loss.n_scores if stays_sparse else len(shortlist)
    if len(rows) * per_row > plan.MOST_RANKED_CELLS:
        most = int(plan.MOST_RANKED_CELLS / per_row)
        rows = rows[_sample(task.strata(problem.y[rows]), most, problem.seed)]
    if stays_sparse:
        values = values[rows]
    elif matrix.is_sparse:
        values = standardised(values[rows].toarray())
    else:
        owners = matrix.feature_of_column
        values = standardised(
            values[np.ix_(rows, shortlist)], None if owners is None else owners[shortlist]
        )
    return values, problem.target.take(rows).for_ranking()


def _unscaled(
    problem: Problem, matrix: FeatureMatrix, rows: np.ndarray, shortlist: np.ndarray
) -> tuple[FeatureMatrix, Target]:
    """What trees are fitted to."""
    most = min(plan.MOST_RANKED_ROWS_FOR_TREES, plan.MOST_RANKED_CELLS // len(shortlist))
    if len(rows) > most:
        rows = rows[_sample(problem.task.strata(problem.y[rows]), most, problem.seed)]
    given = problem.matrix.values
    if matrix.is_sparse:
        values = matrix.values[rows][:, shortlist]
    else:
        has_missing = isinstance(given, np.ndarray) and given.dtype.kind == "f"
        values = (given if has_missing else matrix.values)[np.ix_(rows, shortlist)].astype(float)
        values[np.isinf(values)] = np.nan
    # Numbered in the filter's order, which then settles ties.
    _, firsts, owners = np.unique(matrix.column_owners()[shortlist], True, True)
    target = problem.target.take(rows).for_trees()
    directions = None if problem.matrix.directions is None else problem.matrix.directions[shortlist]
    return FeatureMatrix(values, firsts.argsort().argsort()[owners], None, directions), target


def _sample(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Random rows, in which a rare class keeps some."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    firsts = shuffled[np.unique(y[shuffled], return_index=True)[1]]
    return np.union1d(shuffled[:count], firsts)
