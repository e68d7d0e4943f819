"""Target encoding: for each level, the target's smoothed mean and the level's number of rows."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.data.spelling import find_spellings
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.component import Component, Fitted, numbered
from swarm_ray.features.blocks.cross_fitting import LIKELY, CrossFitting
from swarm_ray.features.columns import LEAST_ROWS, level_names, level_places

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

LEAST_PRIOR_ROWS, MOST_PRIOR_ROWS = 0.5, 200
MOST_LISTED_LEVELS = 100


class LevelMeans(Component):
    """A mean is given as its distance from the overall one, so an unknown level is all zeros."""

    kind: Literal["level means"] = "level means"
    levels: list[str]
    table: list[list[float]]  # for each of its columns, the value of each level and then of others

    @classmethod
    def fit(cls, column: Column, target: CrossFitting) -> Fitted:
        """Levels whose means may differ by chance alone keep only their sizes."""
        cells = column.levels
        repeated = np.flatnonzero(cells.counts() >= LEAST_ROWS)
        tables, codes = _smoothed_means(cells.codes, repeated, target)
        if target.z_of_levels(cells.codes) < LIKELY:
            tables = tables[..., -1:]
        levels = [cells.values[code] for code in repeated.tolist()]
        component = cls.model_construct(levels=levels, table=tables[-1].T.tolist())
        return component, target.out_of_fold(tables, codes)

    @property
    def description(self) -> str:
        held = "the mean target and the size" if len(self.table) > 1 else "the size"
        return f"{held} of each level that repeats ({len(self.levels):,})"

    def commonest(self, count: int) -> list[str]:
        sizes = np.array(self.table[-1][:-1])
        return [self.levels[place] for place in np.argsort(-sizes, kind="stable")[:count]]

    @property
    def labels(self) -> list[str]:
        return [*numbered("level's mean target", len(self.table) - 1), "log of level's rows"]

    def coefficients(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """What each level adds, unless there are too many to list."""
        if len(self.levels) > MOST_LISTED_LEVELS:
            return super().coefficients(weights)
        names = level_names(self.levels)
        return dict(zip(names, np.array(self.table).T @ weights, strict=True))

    def transform(self, column: Column) -> np.ndarray:
        cells = column.levels
        return np.array(self.table).T[find_spellings(cells.values, self.levels)[cells.codes]]

    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        if schema.features[name] in ("category", "text"):
            places = level_places(graph, name, self.levels, schema)
        else:
            numbers = graph.number_input(name).cast().op("Floor").filled(np.inf).take(0, axis=1)
            keys = {float(level or "inf"): place for place, level in enumerate(self.levels)}
            places = numbers.as_float32().look_up(keys, len(self.levels))
        return graph.constant(np.array(self.table).T).take(places, axis=0)


def _smoothed_means(
    codes: np.ndarray, kept: np.ndarray, target: CrossFitting
) -> tuple[np.ndarray, np.ndarray]:
    """(fits, kept levels and one for the others, outputs and the log count); each row's place."""
    prior_rows = _prior_rows(codes, target)
    places = np.full(codes.max() + 1, len(kept))
    places[kept] = np.arange(len(kept))
    counts, weights, sums = target.totals(places[codes], len(kept) + 1)
    sizes = np.log1p(counts / np.maximum(target.shares, 1e-9)[:, None])
    tables = np.dstack([sums / (weights + prior_rows)[..., None], sizes])
    # A split's fit must know as little of rare levels as the saved one will.
    tables[counts < LEAST_ROWS] = tables[:, -1] = 0
    return tables, places[codes]


def _prior_rows(codes: np.ndarray, target: CrossFitting) -> float:
    """As if each level had so many more rows at the overall mean.

    This is the variance within levels over that between them, as a one-way analysis of variance
    estimates both. So levels that differ little are shrunk much.
    """
    explained, n_levels = target.explained(codes)
    n_rows = len(codes)
    within = (1 - explained) * n_rows / max(n_rows - n_levels, 1)
    between = max(1 - within, 1e-9)
    return float(np.clip(within / between, LEAST_PRIOR_ROWS, MOST_PRIOR_ROWS))
