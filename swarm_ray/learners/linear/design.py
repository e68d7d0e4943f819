"""The rows that a linear model is fitted to, with a last column of ones, in float32."""

from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import LANES, WIDE, fma, load, splat, store

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]  # int64 starts, uint32 indices, values

MOST_ROTATED = 600  # columns, or rows if fewer: beyond it the rotation costs more than it saves
ROWS_AT_ONCE = 1024


def design_of(values: Any, centre: bool) -> "DenseDesign | SparseDesign":
    return SparseDesign(values) if is_sparse(values) else DenseDesign(values, centre)


class DenseDesign:
    """Turned to the principal axes. The penalty stays the same, no two columns are correlated, and
    there are no more of them than rows. `centre` only where the intercept has no penalty.

    It overwrites `values`.
    """

    def __init__(self, values: np.ndarray, centre: bool) -> None:
        n_rows, n_columns = values.shape
        self.separable = 2 * n_columns > n_rows  # likely to be, or nearly
        self._mean = values.mean(axis=0) if centre else np.zeros(n_columns)
        values -= self._mean
        self._axes: list[np.ndarray] = []  # their product, in this order, undoes the rotation
        if n_columns <= min(n_rows, MOST_ROTATED):
            self._axes = [np.linalg.eigh(values.T @ values)[1]]
            for first in range(0, n_rows, ROWS_AT_ONCE):
                values[first : first + ROWS_AT_ONCE] @= self._axes[0]
        elif n_rows <= MOST_ROTATED:
            squares, vectors = np.linalg.eigh(values @ values.T)
            real = squares > 1e-12 * squares[-1]
            lengths, vectors = np.sqrt(squares[real]), vectors[:, real]
            self._axes = [values.T, vectors / lengths]
            values = vectors * lengths
        self._values = np.ones((n_rows, values.shape[1] + 1), np.float32)
        self._values[:, :-1] = values
        self.mean_squares = np.einsum("ij,ij->j", self._values, self._values) / len(values)

    def rows(self) -> Compressed:
        n_rows, n_columns = self._values.shape
        columns = np.tile(np.arange(n_columns, dtype=np.uint32), n_rows)
        return np.arange(n_rows + 1) * n_columns, columns, self._values.ravel()

    def times(self, weights: np.ndarray, out: np.ndarray) -> None:
        np.matmul(self._values, weights, out=out)

    def transposed_times(self, by_row: np.ndarray, out: np.ndarray) -> None:
        np.matmul(self._values.T, by_row, out=out)

    def original(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and intercepts for the values as they were given."""
        slopes = weights[:-1].astype(float)
        for axes in reversed(self._axes):
            slopes = axes @ slopes
        return slopes, weights[-1] - self._mean @ slopes


class SparseDesign:
    separable = True

    def __init__(self, values: Any) -> None:
        values = values.tocsc()
        n_rows, n_columns = values.shape
        starts = np.append(values.indptr, values.nnz + n_rows)
        rows = np.concatenate([values.indices, np.arange(n_rows, dtype=np.int32)])
        data = np.concatenate([values.data, np.ones(n_rows)], dtype=np.float32)
        by_column = type(values)((data, rows, starts), shape=(n_rows, n_columns + 1))
        by_row = by_column.tocsr()
        self._by_row, self._by_column = (
            (each.indptr.astype(np.int64), each.indices.astype(np.uint32), each.data)
            for each in (by_row, by_column)
        )
        squares = np.bincount(by_row.indices, by_row.data**2, n_columns + 1)
        self.mean_squares = (squares / n_rows).astype(np.float32)

    def rows(self) -> Compressed:
        return self._by_row

    def times(self, weights: np.ndarray, out: np.ndarray) -> None:
        _product(*self._by_row, weights, out)

    def transposed_times(self, by_row: np.ndarray, out: np.ndarray) -> None:
        _product(*self._by_column, by_row, out)

    def original(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights[:-1].astype(float), weights[-1].astype(float)


@jit(_nrt=False)
def _product(
    starts: np.ndarray, indices: np.ndarray, data: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """A compressed matrix times a dense one whose width is whole vectors."""
    width = out.shape[1]
    for line in range(len(out)):
        first, end = np.uint64(starts[line]), np.uint64(starts[line + 1])
        wide = width - width % WIDE
        for column in range(0, wide, WIDE):
            sums = splat(0.0, WIDE)
            for at in range(first, end):
                sums = fma(load(dense, indices[at] * width + column, WIDE), data[at], sums)
            store(out, line * width + column, sums)
        for column in range(wide, width, LANES):
            rest = splat(0.0, LANES)
            for at in range(first, end):
                rest = fma(load(dense, indices[at] * width + column, LANES), data[at], rest)
            store(out, line * width + column, rest)
