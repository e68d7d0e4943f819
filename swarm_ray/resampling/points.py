"""Rows as points with few coordinates on one scale, for telling which rows are alike."""

from typing import Any

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix

CHUNK_CELLS = 2**16  # hashed or projected at a time, to stay in the processor's cache
MAX_COLUMNS = 256
SKETCH_COLUMNS = 128
SCALE_ROWS = 1000
MAX_LEVELS = 10  # of a column that counts as discrete
BLANK_SHARE = 0.4  # of the values that a well filled row has; a row with fewer is mostly blank


class Points:
    """A sample of a table's columns, or a random projection of wide sparse rows.

    Points are made on demand, so that a large matrix is never copied whole.
    """

    def __init__(self, matrix: FeatureMatrix) -> None:
        self.matrix = matrix
        rng = np.random.default_rng(0)
        owners = matrix.column_owners()
        # A category counts as one feature, however many columns its levels take.
        widths = np.bincount(owners)[owners]
        self.is_sketch = matrix.is_sparse and len(owners) > MAX_COLUMNS
        if self.is_sketch:
            self.is_discrete = np.zeros(SKETCH_COLUMNS, dtype=bool)
            self.owners = np.arange(SKETCH_COLUMNS)
            largest = np.full(len(owners), 1e-30, dtype=matrix.values.dtype)
            np.fmax.at(largest, matrix.values.indices, np.abs(matrix.values.data))
            signs = rng.choice([-1, 1], len(owners))
            self._weights = (signs / np.maximum(largest, 1e-30) / np.sqrt(widths)).astype("f4")
            self._buckets = rng.integers(SKETCH_COLUMNS, size=len(owners), dtype=np.int32)
            return
        self.columns = np.sort(np.argsort(rng.random(len(owners)) * widths)[:MAX_COLUMNS])
        self.owners, self._is_number = owners[self.columns], widths[self.columns] == 1
        sampled = spread(matrix.n_rows, SCALE_ROWS)
        sample = self._cells(sampled)
        sample = np.where(np.isfinite(sample), sample, np.nan)
        ordered, known = np.sort(sample, axis=0), np.isfinite(sample).sum(axis=0)
        places = (np.array([[0], [0.02], [0.5], [0.98], [1]]) * (known - 1)).round().astype(int)
        least, low, self._centre, high, most = np.take_along_axis(ordered, places, axis=0)
        # The middle 96% ignores wild values.
        scale = np.where(high > low, high - low, most - least) / 4
        # A change of level, or of yes to no, counts as two units, however rare it is.
        n_values = (np.diff(ordered, axis=0) > 0).sum(axis=0) + 1
        two_valued, self.is_discrete = n_values == 2, n_values <= MAX_LEVELS
        scale = np.where(
            two_valued, (most - least) * np.sqrt(widths[self.columns].clip(1, 2)) / 2, scale
        )
        self._factor = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        self._fewest_values = BLANK_SHARE * np.quantile(self._n_values(sampled), 0.75)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """About one unit of spread in each column. A missing value is put at the median."""
        if self.is_sketch:
            return self._sketch(self.matrix.values[rows])
        points = self._cells(rows)
        with np.errstate(invalid="ignore", over="ignore"):
            points -= self._centre
            points *= self._factor
        points[~np.isfinite(points)] = 0
        return points

    @property
    def is_level_code(self) -> np.ndarray:
        """Which columns stand for a large category, each of whose levels is a random point."""
        if self.matrix.is_sparse:
            return np.zeros(len(self.owners), bool)
        return ~self._is_number & ~self.is_discrete

    def are_blank(self, rows: np.ndarray) -> np.ndarray:
        """Which rows are mostly gaps, kept or filled. Such rows are alike without being related."""
        if self.is_sketch:
            return np.diff(self.matrix.values.indptr)[rows] == 0
        chunks = np.array_split(rows, len(rows) * len(self.owners) // CHUNK_CELLS + 1)
        return np.concatenate(list(map(self._n_values, chunks))) < self._fewest_values

    def without_blank(self, rows: np.ndarray) -> np.ndarray:
        """Every row is examined only if a sample has blank ones."""
        has_blank = self.are_blank(rows[spread(len(rows), SCALE_ROWS)]).any()
        return rows[~self.are_blank(rows)] if has_blank else rows

    def _n_values(self, rows: np.ndarray) -> np.ndarray:
        """How many of each row's numbers are neither missing nor the median that fills a gap."""
        return np.count_nonzero(self[rows][:, self._is_number], axis=1)

    def _cells(self, rows: np.ndarray) -> np.ndarray:
        values = self.matrix.values
        if self.matrix.is_sparse:
            return values[rows].toarray().astype(float, copy=False)
        is_whole = len(self.columns) == values.shape[1]
        cells = values[rows] if is_whole else values[np.ix_(rows, self.columns)]
        return cells.astype(float, copy=False)

    def _sketch(self, rows: Any) -> np.ndarray:
        """A count sketch of unit length, so that a document's length does not matter."""
        weighted = (rows.data * self._weights[rows.indices], self._buckets[rows.indices])
        points = type(rows)((*weighted, rows.indptr), (rows.shape[0], SKETCH_COLUMNS)).toarray()
        points[~np.isfinite(points)] = 0
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points) / SKETCH_COLUMNS)
        return points / np.maximum(lengths, 1e-30, dtype=float)[:, None]


def spread(n_rows: int, count: int) -> np.ndarray:
    """At most `count` row numbers, in rising order. They are random, as files can be periodic."""
    if n_rows <= count:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distances = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, 0, out=distances)
