"""The training values by column, and the coordinates that one mask gives its points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.fitness.family import Training
from swarm_ray.fitness.jit import jit, readonly
from swarm_ray.fitness.simd import WIDE, aligned_empty
from swarm_ray.fitness.svm.kernel import Coordinates
from swarm_ray.fitness.svm.points import mix

FREQUENT = 1 / 8  # of the points: a column with more entries is added whole

_INDICES, _VALUES = np.empty(0, np.uint32), np.empty(0)
_NOTHING = Coordinates(
    np.empty((0, 0, WIDE), np.float32),
    *(_INDICES, _INDICES, _VALUES) * 2,
    np.empty(0, np.intp),
    np.empty((0, 0)),
    _VALUES,
)


def by_column(training: Training) -> "DenseColumns | SparseColumns":
    values = training.values
    if training.is_sparse:
        return SparseColumns(values.tocsc(), training.unit_rows)
    # Only distances matter. Centred and brought to one size, any column fits float32.
    centred = values.T - np.median(values[:: len(values) // 64 + 1], axis=0)[:, None]
    unit = np.maximum(centred.max(axis=1), -centred.min(axis=1))
    centred /= np.where(unit > 0, unit, 1)[:, None]
    return DenseColumns(np.ascontiguousarray(centred, np.float32), unit)


@dataclass(frozen=True)
class DenseColumns:
    values: np.ndarray  # float32 (columns, rows)
    unit: np.ndarray  # what 1 stands for in each column

    @property
    def cut_bytes(self) -> int:
        return 4 * len(self.values) * (self.values.shape[1] + 2 * WIDE)

    def cut(self, columns: np.ndarray) -> "DenseCut":
        return DenseCut(readonly(self.values), columns, self.unit[columns])


@dataclass(frozen=True)
class DenseCut:
    values: np.ndarray
    columns: np.ndarray
    unit: np.ndarray

    def hashes(self) -> np.ndarray:
        hashes = np.ones(self.values.shape[1], np.uint64)
        _hash_dense(self.values.view(np.uint32), self.columns, hashes)
        return hashes

    def coordinates(self, rows: np.ndarray, factors: np.ndarray) -> Coordinates:
        """The given rows, with each column multiplied by its factor."""
        panels = aligned_empty((len(rows) // WIDE, len(self.columns), WIDE))
        _fill_panels(self.values, self.columns, factors * self.unit, rows.view(np.uintp), panels)
        return Coordinates(panels, *_NOTHING[1:])


@jit(_nrt=False)
def _hash_dense(bits: np.ndarray, columns: np.ndarray, hashes: np.ndarray) -> None:
    for k in range(len(columns)):
        column = bits[columns[k]]
        for row in range(len(hashes)):
            hashes[row] = mix(hashes[row], np.uint64(column[row]))


@jit(_nrt=False)
def _fill_panels(
    values: np.ndarray, columns: np.ndarray, factors: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(columns)):
        column, factor = values[columns[k]], np.float32(factors[k])
        for panel in range(len(out)):
            for lane in range(WIDE):
                out[panel, k, lane] = column[rows[panel * WIDE + lane]] * factor


@dataclass(frozen=True)
class SparseColumns:
    values: Any  # CSC
    unit_rows: bool

    @property
    def cut_bytes(self) -> int:
        n_rows, n_columns = self.values.shape
        n_frequent = int((np.diff(self.values.indptr) > FREQUENT * n_rows).sum())
        return int(64 * self.values.nnz + 48 * n_columns + 8 * n_frequent * n_rows)

    def cut(self, columns: np.ndarray) -> "SparseCut":
        values = self.values[:, columns]
        if self.unit_rows:
            lengths = np.sqrt(np.bincount(values.indices, values.data**2, values.shape[0]))
            values.data /= lengths[values.indices]
        return SparseCut(values.tocsr())


@dataclass(frozen=True)
class SparseCut:
    values: Any  # CSR

    def hashes(self) -> np.ndarray:
        values, hashes = self.values, np.ones(self.values.shape[0], np.uint64)
        starts, columns = values.indptr.astype(np.uint32), values.indices.astype(np.uint32)
        _hash_sparse(starts, columns, values.data.view(np.uint64), hashes)
        return hashes

    def coordinates(self, rows: np.ndarray, factors: np.ndarray) -> Coordinates:
        """The given rows, with each column multiplied by its factor."""
        by_row = self.values[rows]
        by_row.data *= factors[by_row.indices]
        inverted = by_row.tocsc()
        frequent = np.flatnonzero(
            np.diff(inverted.indptr) > FREQUENT * max(len(rows), self.values.shape[0])
        )
        frequent_row = np.full(len(factors), -1)
        frequent_row[frequent] = np.arange(len(frequent))
        return Coordinates(
            _NOTHING.panels,
            *_compressed(by_row),
            *_compressed(inverted),
            frequent_row,
            np.ascontiguousarray(inverted[:, frequent].toarray().T),
            np.bincount(inverted.indices, inverted.data**2, len(rows)).astype(float),
        )


def _compressed(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data


@jit(_nrt=False)
def _hash_sparse(
    starts: np.ndarray, columns: np.ndarray, bits: np.ndarray, hashes: np.ndarray
) -> None:
    for row in range(len(hashes)):
        for at in range(starts[row], starts[row + 1]):
            hashes[row] = mix(mix(hashes[row], np.uint64(columns[at])), bits[at])
