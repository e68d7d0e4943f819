"""The second step of encoding, which sees the target: plain columns become blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import Dataset
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.cross_fitting import CrossFitting
from swarm_ray.features.blocks.recipes import fit_components
from swarm_ray.features.columns import LevelCodes, Transformer
from swarm_ray.features.encoder import Encoder, fit_encoder, takes_blocks
from swarm_ray.resampling import Resampling
from swarm_ray.tasks import Classification, Regression, Target

MOST_EXAMINED_NUMBERS = 300  # columns; more are measurements, among which no code is looked for


@dataclass(frozen=True)
class Blocks:
    """By name, each block with its components' values for the rows that it learned from."""

    fitted: dict[str, tuple[Block, np.ndarray]]
    rows: np.ndarray  # those rows' positions in their data set, in rising order

    @classmethod
    def fit(
        cls,
        plain: Encoder,
        dataset: Dataset,
        rows: np.ndarray,
        target: CrossFitting,
        keep_missing: bool,
    ) -> Self:
        """For the columns of what `fit_encoder` gave. `target` is that of these `rows`."""
        fitted, own_rows = {}, rows if len(rows) < dataset.n_rows else None
        for name, part in _candidates(plain, dataset):
            column = Column.of(dataset, name, own_rows)
            if components := fit_components(column, part, target, keep_missing, plain.limits):
                kept = None if isinstance(part, LevelCodes) else part
                block, values = Block.of(name, kept, components, keep_missing, plain.sparse)
                fitted[name] = block, values
        return cls(fitted, rows)

    def encoder(self, plain: Encoder) -> Encoder:
        """A plain encoder, with the blocks in their places."""
        if self.fitted.keys().isdisjoint(plain.names):
            return plain
        parts: list[Transformer] = []
        for name, mask in self._runs(plain):
            parts += [self.fitted[name][0]] if name is not None else plain.select(mask).parts
        return plain.with_parts(parts)

    def matrix(self, plain: Encoder, matrix: FeatureMatrix, rows: np.ndarray) -> FeatureMatrix:
        """From the plain encoder's matrix of some of the rows that the blocks learned from."""
        if self.fitted.keys().isdisjoint(plain.names):
            return matrix
        places = np.searchsorted(self.rows, rows) if len(rows) < len(self.rows) else slice(None)
        columns, dtype = [], matrix.values.dtype
        for name, mask in self._runs(plain):
            if name is None or self.fitted[name][0].plain:
                columns.append(matrix.select(mask).values)
            if name is not None:
                columns.append(self.fitted[name][1][places].astype(dtype, copy=False))
        return self.encoder(plain).join(columns, dtype)

    def _runs(self, plain: Encoder) -> Iterator[tuple[str | None, np.ndarray]]:
        """Each block's name and the mask of its feature; None for the features between them."""
        keys = [name if name in self.fitted else None for name in plain.names]
        for name, run in groupby(range(len(keys)), keys.__getitem__):
            mask = np.zeros(len(keys), bool)
            mask[list(run)] = True
            yield name, mask


def preview_encoder(dataset: Dataset, options: DataOptions) -> Encoder:
    """The encoder of a default run, for `inspect`; without a target, all that a run would try."""
    plain, _ = fit_encoder(dataset, options, keep_missing=True, awaits_blocks=True)
    rows, y = np.arange(dataset.n_rows), dataset.labels
    if y is None:
        target = Target(Regression(), np.zeros(len(rows)))
    else:
        task, y = Classification.of(y, None) if dataset.schema.classes else (Regression(), y)
        target = Target(task, y, dataset.weights)
    kind = _Hopeful if y is None else CrossFitting
    cross_fitting = kind(target, Resampling("shuffled", "", target.strata, rows), 0)
    return Blocks.fit(plain, dataset, rows, cross_fitting, keep_missing=True).encoder(plain)


class _Hopeful(CrossFitting):
    def z_of_levels(self, codes: np.ndarray) -> float:
        return np.inf


def _candidates(plain: Encoder, dataset: Dataset) -> Iterator[tuple[str, Transformer]]:
    """The features that are one of the user's columns and may gain by components, each alone."""
    schema = dataset.schema
    if not takes_blocks(schema, plain.given):
        return
    roles = {"category", "text"}
    if not plain.given:  # a user's estimator may have a parameter for such a column
        roles |= {"date", "number"} if len(dataset.positions) <= MOST_EXAMINED_NUMBERS else {"date"}
    for part in plain.parts:
        for place, name in enumerate(part.source_columns):
            if schema.features[name] in roles and name not in schema.term_columns:
                yield name, part.select(np.array([place]))
