"""Target encoding: for each level, the target's smoothed mean and the level's number of rows."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.data.spelling import find_spellings
from swarm_ray.features.blocks.column import Column, numbers_onnx
from swarm_ray.features.blocks.component import Component, Fitted, numbered
from swarm_ray.features.blocks.cross_fitting import LIKELY, CrossFitting
from swarm_ray.features.columns import LEAST_ROWS, MOST_SHOWN_LEVELS, level_names, level_places

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

LEAST_PRIOR_ROWS, MOST_PRIOR_ROWS = 0.5, 200
MOST_LISTED_LEVELS = 100
LEAST_NUMBERED_ROWS = 20  # of a level that trees could learn about by itself


class LevelMeans(Component):
    """A mean is given as its distance from the overall one, so an unknown level is all zeros.

    A mean hides what a level does together with another column, as when each shop has its own busy
    hours. So a category's large levels are also numbered, which lets trees single them out.
    """

    kind: Literal["level means"] = "level means"
    levels: list[str]
    table: list[list[float]]  # for each of its columns, the value of each level and then of others
    has_numbers: bool = False
    has_sizes: bool = True
    commonest: tuple[str, ...] = ()  # a few of the levels, for the report

    @classmethod
    def fit(cls, column: Column, target: CrossFitting) -> Fitted | None:
        """None if no split knows a level that it encodes, as when each belongs to one group."""
        cells = column.levels
        counts = cells.counts()
        kept = sorted(np.flatnonzero(counts >= LEAST_ROWS).tolist(), key=cells.values.__getitem__)
        places = np.full(len(counts), len(kept))
        places[kept] = np.arange(len(kept))
        codes = places[cells.codes]
        totals = target.totals(codes, len(kept) + 1)

        parts = []
        if target.z_of_levels(cells.codes) >= LIKELY:
            prior_rows = _prior_rows(cells.codes, target)
            parts.append(totals.sums / (totals.weights + prior_rows)[..., None])
        is_large = np.append(counts[kept] >= LEAST_NUMBERED_ROWS, False)
        if has_numbers := bool(column.role == "category" and is_large.any()):
            parts.append(np.broadcast_to(is_large * np.cumsum(is_large), totals.counts.shape))
        # Where every level has its number, its size would tell trees nothing more.
        if has_sizes := not (has_numbers and is_large[:-1].all()):
            parts.append(np.log1p(totals.counts / np.maximum(target.shares, 1e-9)[:, None]))
        tables = np.dstack(parts)
        # A split's fit must know as little of rare levels as the saved one will.
        tables[totals.counts < LEAST_ROWS] = tables[:, -1] = 0

        if not (values := target.out_of_fold(tables, codes)).any():
            return None
        levels, table = [cells.values[code] for code in kept], tables[-1].T.tolist()
        by_size = np.argsort(-counts[kept], kind="stable")
        commonest = tuple(levels[at] for at in by_size[:MOST_SHOWN_LEVELS])
        has = {"has_numbers": has_numbers, "has_sizes": has_sizes}
        return cls(levels=levels, table=table, commonest=commonest, **has), values

    @classmethod
    def of_no_level(cls, column: Column) -> Fitted:
        """A column of zeros, for a feature that has nothing else."""
        return cls(levels=[], table=[[0.0]]), np.zeros((len(column.levels.codes), 1))

    @property
    def _n_means(self) -> int:
        return len(self.table) - self.has_sizes - self.has_numbers

    @property
    def description(self) -> str:
        if not self.levels:
            return "nothing, as its values do not repeat"
        parts = ["the mean target"] * bool(self._n_means) + ["the size"] * self.has_sizes
        held = " and ".join(parts) or "a number"
        return f"{held} of each level that repeats ({len(self.levels):,})"

    @property
    def labels(self) -> list[str]:
        others = ["level's number"] * self.has_numbers + ["log of level's rows"] * self.has_sizes
        return [*numbered("level's mean target", self._n_means), *others]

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
            numbers = numbers_onnx(graph, name, schema).op("Floor").filled(np.inf).take(0, axis=1)
            keys = {float(level or "inf"): place for place, level in enumerate(self.levels)}
            places = numbers.look_up(keys, len(self.levels))
        return graph.constant(np.array(self.table).T).take(places, axis=0)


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
