"""The selector's X as a matrix of features, and the way back from features to X's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from swarm_ray.api.arguments import as_matrix
from swarm_ray.config import Settings
from swarm_ray.core.matrix import FeatureMatrix, by_position
from swarm_ray.data import Schema, read_training
from swarm_ray.data.outliers import find_bounds, without_wild
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.features import Encoder, fit_encoder
from swarm_ray.features.blocks.cross_fitting import CrossFitting
from swarm_ray.features.limits import find_limits
from swarm_ray.features.supervised import Blocks
from swarm_ray.learners import make_learner
from swarm_ray.tasks import Task

LEFT_OUT = -1


def find_columns(wanted: Any, names: list[str], n_columns: int, parameter: str) -> list[int]:
    """Positions, from names, indices or a mask."""
    wanted = [wanted] if isinstance(wanted, str | Integral) else list(wanted)
    if len(wanted) == n_columns and np.array(wanted).dtype == bool:
        return np.flatnonzero(wanted).tolist()
    positions = set()
    for column in wanted:
        if isinstance(column, str) and column in names:
            positions.add(names.index(column))
        elif np.issubdtype(type(column), np.integer) and 0 <= int(column) < n_columns:
            positions.add(int(column))
        else:
            hint = did_you_mean(str(column), names)
            raise InputError(f"{parameter}: X has no feature {column!r}{hint}")
    return sorted(positions)


def group_numbers(feature_groups: Any, names: list[str], n_columns: int) -> np.ndarray:
    """For each column, the first column of its group. One that is not listed is alone."""
    leaders, is_listed = np.arange(n_columns), np.zeros(n_columns, bool)
    listed = feature_groups.values() if isinstance(feature_groups, Mapping) else feature_groups
    for group in [] if listed is None else listed:
        members = find_columns(group, names, n_columns, "feature_groups")
        if len(twice := np.compress(is_listed[members], members)):
            raise InputError(f"feature_groups has the column at position {twice[0]} in two groups")
        leaders[members], is_listed[members] = members[:1], True
    return leaders


@dataclass(frozen=True)
class Columns:
    matrix: FeatureMatrix
    feature_of_column: np.ndarray  # for each column of X; LEFT_OUT for an id or a constant

    @classmethod
    def as_given(cls, X: Any, groups: np.ndarray, is_named: bool, left_out: list[int]) -> Self:
        values, sources = as_matrix(X).values, np.delete(np.arange(len(groups)), left_out)
        values = by_position(values)[:, sources.tolist()] if left_out else values
        if is_named and isinstance(values, np.ndarray):
            numbers = values if values.dtype.kind == "f" else values.astype(float)
            values = without_wild(numbers, find_bounds(numbers))
        return cls.grouped(FeatureMatrix(values), sources, groups)

    @classmethod
    def grouped(cls, matrix: FeatureMatrix, sources: np.ndarray, groups: np.ndarray) -> Self:
        """`sources` gives the column of X that each column of `matrix` came from."""
        leaders, owners = np.unique(groups[sources], return_inverse=True)
        feature_of_leader = np.full(len(groups), LEFT_OUT)
        feature_of_leader[leaders] = np.arange(len(leaders))
        is_plain = np.array_equal(owners, np.arange(len(owners)))
        matrix = replace(matrix, feature_of_column=None if is_plain else owners)
        return cls(matrix, feature_of_leader[groups])

    def limited(self, settings: Settings, task: Task) -> Self:
        """An array's columns with their constraints, which name them by position from 1."""
        if not (settings.increasing or settings.decreasing):
            return self
        names = np.arange(1, len(self.feature_of_column) + 1).astype(str)
        is_given = self.feature_of_column != LEFT_OUT
        roles: Any = [*np.where(is_given, "number", "ignored").tolist(), "target"]
        schema = Schema(
            names=[*names.tolist(), "y"],
            roles=roles,
            classes=[],
            has_header=False,
            sparse=self.matrix.is_sparse,
            options=settings,
        )
        found = find_limits(settings, schema, task, is_scorecard=False).directions
        directions = np.array([found.get(name, 0) for name in names[is_given]])
        return replace(self, matrix=replace(self.matrix, directions=directions))

    def support(self, features: np.ndarray) -> np.ndarray:
        return np.isin(self.feature_of_column, features)


class Frame:
    """A data frame, as the command line reads the same table. A column of text is one feature."""

    def __init__(
        self, frame: Any, task: Task, y: np.ndarray, groups: np.ndarray, settings: Settings
    ) -> None:
        self._dataset = read_training(frame, settings, y=task.outcomes(task.decode(y)))
        learner = make_learner(settings.learner_name, task, False, settings)
        limits = find_limits(settings, self._dataset.schema, task, learner.is_scorecard)
        self._groups, self._keep_missing = groups, learner.accepts_missing
        self._plain, self._matrix = fit_encoder(
            self._dataset, settings, self._keep_missing, awaits_blocks=True, limits=limits
        )
        self.columns = self._columns(self._plain, self._matrix)

    def with_blocks(self, rows: np.ndarray, target: CrossFitting) -> FeatureMatrix:
        """The matrix of these rows, once their target and their resampling are known."""
        plain, matrix = self._plain, self._matrix.take(rows)
        blocks = Blocks.fit(plain, self._dataset, rows, target, self._keep_missing)
        return self._columns(blocks.encoder(plain), blocks.matrix(plain, matrix, rows)).matrix

    def _columns(self, encoder: Encoder, matrix: FeatureMatrix) -> Columns:
        position = {name: at for at, name in enumerate(self._dataset.schema.names)}
        sources = [
            np.broadcast_to([position[name] for name in part.source_columns], len(part.names))
            for part in encoder.parts
        ]
        by_column = np.concatenate(sources)[matrix.column_owners()]
        return Columns.grouped(matrix, by_column, self._groups)
