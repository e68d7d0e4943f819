"""Cheap orderings of the features, best first, from which searches start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.matrix import FeatureMatrix, is_sparse
from swarm_ray.rankings.columns import feature_order, numeric_columns, standardised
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
    takes_sparse: bool = False


FILTERS = {"anova": explained_variance, "information-gain": information_gain}
MODELS = {
    "mrmr": Model(mrmr_order, 1000),
    "ridge": Model(ridge_order, 2000),
    "margin": Model(margin_order, 4000, takes_sparse=True),
    "neighbors": Model(neighbor_order, 1000),
}


def filter_name(matrix: FeatureMatrix) -> str:
    """The usual filter for this kind of data."""
    return "information-gain" if matrix.is_sparse else "anova"


def suited_names(matrix: FeatureMatrix) -> list[str]:
    """The rankings worth trying on this kind of data, from the filter to the strongest."""
    is_text_like = matrix.is_sparse and 4 * matrix.values.nnz < np.prod(matrix.values.shape)
    models = ["margin"] if is_text_like else ["margin", "neighbors"]
    return [filter_name(matrix), *models]


def rank(name: str, matrix: FeatureMatrix, y: np.ndarray, seed: int = 0) -> np.ndarray:
    """Every feature's index, best first."""
    return rank_all([name], matrix, y, seed)[name]


def rank_all(
    names: Sequence[str], matrix: FeatureMatrix, y: np.ndarray, seed: int = 0
) -> dict[str, np.ndarray]:
    """Several rankings, which share their preparation."""
    values, y = numeric_columns(matrix), np.unique(y, return_inverse=True)[1]
    filters = {filter_name(matrix), *(FILTERS.keys() & set(names))}
    orders = {name: best_first(FILTERS[name](values, y)) for name in filters}
    start = orders[filter_name(matrix)]
    for name in MODELS.keys() & set(names):
        orders[name] = _refine(MODELS[name], start, values, y, seed) if y.any() else start
    return {name: feature_order(matrix, orders[name]).astype(np.int32) for name in names}


def _refine(model: Model, start: np.ndarray, values: Any, y: np.ndarray, seed: int) -> np.ndarray:
    shortlist = start[: model.shortlist]
    values = values[:, shortlist]
    stays_sparse = is_sparse(values) and model.takes_sparse
    cells = values.nnz + len(y) * (y.max() + 1) if stays_sparse else len(y) * len(shortlist)
    if cells > MOST_CELLS:
        rows = _sample(y, len(y) * MOST_CELLS // cells, seed)
        values, y = values[rows], y[rows]
    if is_sparse(values) and not stays_sparse:
        values = standardised(values.toarray())
    return np.concatenate([shortlist[model.order(values, y, seed)], start[model.shortlist :]])


def _sample(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Random rows, in which a rare class keeps some."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    firsts = shuffled[np.unique(y[shuffled], return_index=True)[1]]
    return np.union1d(shuffled[:count], firsts)
