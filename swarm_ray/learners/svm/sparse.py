"""Sparse training values by column, and the coordinates that a mask gives its points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.postings import Postings
from swarm_ray.kernels.simd import WIDE, aligned_empty
from swarm_ray.learners.svm.kernel import Coordinates
from swarm_ray.learners.svm.points import SvmPoints, mix

FREQUENT = 1 / 10  # of the rows: a column with more entries is added whole

_NO_PANELS = np.empty((0, 0, WIDE), np.float32)


class SparseColumns:
    def __init__(self, values: Any, unit_rows: bool) -> None:
        self._postings, self._n_rows, self._unit_rows = (
            Postings.of(values),
            values.shape[0],
            unit_rows,
        )

    def subset_bytes(self, n_points: int) -> int:
        """The most memory that one mask takes."""
        counts = np.diff(self._postings.starts)
        n_frequent = int((counts > FREQUENT * self._n_rows).sum())
        return 24 * len(self._postings.rows) + 56 * len(counts) + 8 * n_frequent * n_points

    def subset(self, columns: np.ndarray) -> "SparseSubset":
        lengths, hashes = np.zeros(self._n_rows), np.ones(self._n_rows, np.uint64)
        postings = self._postings.arrays()
        total, squares = _measure(*postings, columns, self._unit_rows, lengths, hashes)
        spread = squares / self._n_rows - (total / self._n_rows) ** 2 / len(columns)
        return SparseSubset(postings, columns, lengths, hashes, spread)


@dataclass(frozen=True)
class SparseSubset:
    postings: tuple[np.ndarray, ...]
    columns: np.ndarray
    lengths: np.ndarray  # what each row is divided by
    hashes: np.ndarray  # of each row
    spread: float  # columns times the variance of all their values

    def coordinates(self, points: SvmPoints, factors: np.ndarray) -> Coordinates:
        """With each column multiplied by its factor."""
        n_points, starts = len(points.row), self.postings[0]
        counts = starts[self.columns + 1] - starts[self.columns]
        frequent = np.flatnonzero(counts > FREQUENT * len(self.lengths))
        whole_row = np.zeros(n_points + len(counts), np.uint32)
        whole_row[n_points + frequent] = np.arange(1, len(frequent) + 1)
        whole = aligned_empty((len(frequent) + 1, n_points), np.float64)
        whole[:] = 0
        lines, n_entries = np.zeros(len(whole_row) + 1, np.uint32), 2 * counts.sum()
        entries = np.empty(n_entries, np.uint32), np.empty(n_entries)
        coordinates = Coordinates(_NO_PANELS, lines, *entries, whole_row, whole)
        _index(*self.postings, self.columns, factors, self.lengths, points, coordinates)
        return coordinates


@jit(_nrt=False)
def _measure(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    unit_rows: bool,
    lengths: np.ndarray,
    hashes: np.ndarray,
) -> tuple[float, float]:
    """Fill `lengths` and `hashes`. Returns the sum of the values, and of their squares."""
    for k in range(len(columns) if unit_rows else 0):
        for at in range(starts[columns[k]], starts[columns[k] + 1]):
            lengths[rows[at]] += values[at] * values[at]
    for row in range(len(lengths)):
        lengths[row] = np.sqrt(lengths[row]) if lengths[row] else 1.0
    total = squares = 0.0
    for k in range(len(columns)):
        for at in range(starts[columns[k]], starts[columns[k] + 1]):
            value = values[at] / lengths[rows[at]]
            bits = np.float64(value).view(np.uint64)
            hashes[rows[at]] = mix(mix(hashes[rows[at]], np.uint64(k)), bits)
            total, squares = total + value, squares + value * value
    return total, squares


@jit(_nrt=False)
def _index(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    factors: np.ndarray,
    lengths: np.ndarray,
    points: SvmPoints,
    out: Coordinates,
) -> None:
    """Count each point's entries, write the columns after them, and from those the points."""
    n_points, end = len(points.row), 0
    for k in range(len(columns)):
        for at in range(starts[columns[k]], starts[columns[k] + 1]):
            point = points.of_row[rows[at]]
            out.starts[point] += points.row[point] == rows[at]
    for point in range(n_points):
        end += out.starts[point]
        out.starts[point] = end  # counts down to the start as the entries are written
    for k in range(len(columns)):
        line = n_points + k
        out.starts[line] = end
        for at in range(starts[columns[k]], starts[columns[k] + 1]):
            point = points.of_row[rows[at]]
            if points.row[point] == rows[at]:
                value = values[at] / lengths[rows[at]] * factors[k]
                out.starts[point] -= 1
                out.indices[out.starts[point]], out.values[out.starts[point]] = line, value
                out.indices[end], out.values[end] = point, value
                end += 1
                out.whole[0, point] += value * value
                if out.whole_row[line]:
                    out.whole[out.whole_row[line], point] = value
    out.starts[n_points + len(columns)] = end
