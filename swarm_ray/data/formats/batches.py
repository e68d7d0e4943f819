"""A table that is read a few thousand rows at a time, and how to make one table of it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.data import names, precision
from swarm_ray.data.cells import Cells, new_coder, spell_number
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.room import release_buffers
from swarm_ray.data.table import RawTable, check_size

BATCH_CELLS = 2**19
_WIDE = 5000  # columns; such a table has few rows, and is filled and read row by row


@dataclass(frozen=True)
class Batches:
    """Each pass reads the source anew, and gives at least one batch. All have the same columns."""

    read: Callable[[], Iterator[RawTable]]
    most_rows: int  # a text file's lines may be more than its rows
    is_sample: bool = False

    def __iter__(self) -> Iterator[RawTable]:
        return self.read()

    @classmethod
    def of(cls, table: "RawTable | Batches") -> "Batches":
        return table if isinstance(table, Batches) else cls(lambda: iter([table]), table.n_rows)


def batch_rows(n_columns: int) -> int:
    """Each batch costs some Python for each column, so a wide one may not be too short."""
    return max(BATCH_CELLS // max(n_columns, 1), BATCH_CELLS // 512)


def rows_from(start: int) -> Callable[[int], str]:
    return lambda row: f"row {start + row + 1}"


def gather(batches: RawTable | Batches, request: ReadRequest) -> RawTable:
    """All the rows, without ever holding their numbers twice."""
    if isinstance(batches, RawTable):
        return batches
    gathered = None
    for batch in batches:
        gathered = gathered or _Gathered(batch, batches, request)
        gathered.add(batch)
    assert gathered
    table = gathered.table()
    release_buffers()
    return table


class _Gathered:
    def __init__(self, first: RawTable, batches: Batches, request: ReadRequest) -> None:
        shape = (batches.most_rows, len(first.names))
        check_size(first.source, *shape)
        is_wide = shape[1] > _WIDE
        is_large = batches.is_sample or (request.release != "0.1.0" and precision.is_long(*shape))
        self._narrow = (
            is_large and request.schema is None and not (is_wide or request.options.transpose)
        )
        dtype = np.float32 if self._narrow else float
        self._numbers = np.empty(shape, dtype, order="C" if is_wide else "F")
        self._first = first
        self._starts, self._places = [0], list[Callable[[int], str]]()
        self._source_rows: list[np.ndarray] = []
        self._strings: dict[int, dict[int, Cells]] = defaultdict(dict)  # by column, then batch
        self._exact: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # likewise
        self._ends = np.full((2, shape[1]), np.nan)
        self._stated = np.zeros(shape[1], bool)
        if self._narrow:  # a target, a weight or a time keeps every digit
            options = request.options
            stated = [*request.verbatim, *filter(None, [options.time, options.weight])]
            places = [place for place in map(first.position_of, stated) if place >= 0]
            self._stated[[*places, *names.suggestive(first.names)]] = True

    def add(self, batch: RawTable) -> None:
        number, start = len(self._places), self._starts[-1]
        self._starts.append(start + batch.n_rows)
        self._places.append(batch.place)
        if batch.source_rows is not None:
            self._source_rows.append(batch.source_rows)
        with np.errstate(over="ignore"):
            self._numbers[start : self._starts[-1]] = batch.numbers
        for position, cells in batch.strings.items():
            self._strings[position][number] = cells.compact_storage()
        if self._narrow:
            self._ends = precision.extremes(np.r_[self._ends, precision.extremes(batch.numbers)])
            for position in self._delicate_columns():
                if precision.is_rounded(values := batch.numbers[:, position]):
                    self._exact[position][number] = values.copy()

    def _delicate_columns(self) -> list[int]:
        return np.flatnonzero(self._stated | precision.needs_float64(self._ends)).tolist()

    def table(self) -> RawTable:
        starts, places = self._starts, self._places

        def place(row: int) -> str:
            number = bisect_right(starts, row) - 1
            return places[number](row - starts[number])

        self._numbers = _first_rows(self._numbers, starts[-1])
        strings = {position: self._cells(position) for position in sorted(self._strings)}
        exact = {
            position: np.concatenate([self._part(position, at) for at in range(len(places))])
            for position in self._delicate_columns()
            if position in self._exact and position not in strings
        }
        source_rows = np.concatenate(self._source_rows) if self._source_rows else None
        parts: dict[str, Any] = {"numbers": self._numbers, "strings": strings, "exact": exact}
        return replace(self._first, place=place, source_rows=source_rows, **parts)

    def _part(self, position: int, batch: int) -> np.ndarray:
        held = self._numbers[self._starts[batch] : self._starts[batch + 1], position]
        return self._exact.get(position, {}).get(batch, held)

    def _cells(self, position: int) -> Cells:
        """A column that held plain numbers in some batches has those spelled out again."""
        mark = "," if self._first.decimal == "comma" else "."
        parts = self._strings.pop(position)
        for batch in set(range(len(self._places))) - set(parts):
            distinct, codes = np.unique(self._part(position, batch), return_inverse=True)
            shortest = distinct.astype(str).astype(float).tolist()  # 0.1 for a float32's 0.1
            spelled = [spell_number(value).replace(".", mark) for value in shortest]
            parts[batch] = Cells(spelled, codes)
        return _joined([parts[batch] for batch in sorted(parts)])


def _joined(parts: list[Any]) -> Cells:
    if all(hasattr(part, "chunks") for part in parts):
        from swarm_ray.data.formats.arrow import ArrowCells

        return ArrowCells.joined(parts)
    coder = new_coder()
    codes = [
        np.fromiter(map(coder.__getitem__, part.values), np.int32)[part.codes] for part in parts
    ]
    return Cells(list(coder), np.concatenate(codes))


def _first_rows(numbers: np.ndarray, n_rows: int) -> np.ndarray:
    """Still contiguous: the columns of a column-major array are moved up against each other."""
    if numbers.flags.c_contiguous or n_rows == len(numbers):
        return numbers[:n_rows]
    flat, width = numbers.T.reshape(-1), numbers.shape[1]
    for column in range(1, width):
        flat[column * n_rows : (column + 1) * n_rows] = numbers[:n_rows, column]
    return flat[: n_rows * width].reshape(width, n_rows).T
