"""A file's cells, before anything is known of what its columns mean."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells
from swarm_ray.data.numerals import DecimalMark
from swarm_ray.data.precision import extremes, is_blurred, needs_float64
from swarm_ray.data.schema import Role
from swarm_ray.data.spelling import find_spellings, fold_name, tidy
from swarm_ray.errors import InputError, did_you_mean, listed

_UNTIDY = re.compile("[^!-~]")
MAX_COLUMNS = 5_000_000
MAX_CELLS = 2_000_000_000  # of a dense table: 16 GB


def position_among(names: list[str], column: str) -> int:
    """The column with this name, else at this position from 1; or -1."""
    if column in names:
        return names.index(column)
    if column.isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    return int(find_spellings([column], names, fold_name)[0])


def check_size(source: str, n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"{source}: about {n_rows:,} rows by {n_columns:,} columns is over the limit of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells; use fewer rows, or a sparse format"
        )


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names: a column without one is called by its position, a repeat gets a suffix."""
    names = list(header)
    if not all(names) or _UNTIDY.search("".join(names)):
        names = [tidy(name) or str(position) for position, name in enumerate(header, 1)]
    taken = set(names)
    if len(taken) < len(names):
        copies: dict[str, int] = {}
        for position, name in enumerate(names):
            copies[name] = copies.get(name, 0) + 1
            while copies[name] > 1 and names[position] == name:
                if (renamed := f"{name} ({copies[name]})") in taken:
                    copies[name] += 1
                else:
                    names[position] = renamed
                    taken.add(renamed)
    return names


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass
class RawTable:
    source: str  # for messages
    names: list[str]
    # Array or CSR matrix with a place for every column, but for a few at the end that are held
    # only in `strings` or `exact`. NaN is a missing value. Float64, or float32 if it is long.
    numbers: Any
    # By position, the columns held as they were written. Their column of `numbers` is unused.
    strings: dict[int, Cells]
    # By position, in float64, the columns that `numbers` lacks, or has only rounded.
    exact: dict[int, np.ndarray] = field(default_factory=dict)
    has_header: bool = True
    declared: dict[int, Role] = field(default_factory=dict)  # roles that the format states
    reasons: dict[int, str] = field(default_factory=dict)  # for those roles, where not plain
    durations: set[int] = field(default_factory=set)  # the columns that are seconds
    default_target: int | None = None  # where files of this format usually have the label
    decimal: DecimalMark | None = None  # the mark that the file as a whole shows
    # By position, the decimal mark or order of dates that other batches of these rows show.
    shown: dict[int, Any] = field(default_factory=dict)
    match_by_role: bool = False  # a corpus or folder: it names no columns, so roles identify them
    omits_zeros: bool = False  # a column that is absent is zero in every row
    transposed: bool = False  # the file has a row for each feature, so none of them is an id
    preamble: list[list[str]] = field(default_factory=list)  # full rows above the header
    place: Callable[[int], str] = _row_number  # where in the file a row is
    source_rows: np.ndarray | None = None  # each row's number as read, if some were left out
    notes: list[str] = field(default_factory=list)
    # By name, the cells among numbers or dates that were neither, and were read as missing.
    strays: dict[str, Counter[str]] = field(default_factory=dict)

    @classmethod
    def of_cells(cls, source: str, columns: dict[str, Cells], **facts: Any) -> "RawTable":
        strings = dict(enumerate(columns.values()))
        spare = np.zeros((len(strings[0].codes), len(strings)))
        return cls(source, list(columns), spare, strings, **facts)

    @property
    def n_rows(self) -> int:
        return int(self.numbers.shape[0])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    def column(self, position: int) -> np.ndarray:
        if position in self.exact:
            return self.exact[position]
        if self.is_sparse:
            return self.numbers[:, [position]].toarray().ravel()
        return self.numbers[:, position].astype(float, copy=False)

    def store(self, position: int, values: np.ndarray) -> None:
        """Puts the numbers that a column of strings spells in its place."""
        has_place = position < self.numbers.shape[1]
        if has_place:
            with np.errstate(over="ignore"):
                self.numbers[:, position] = values
        if not has_place or (self.numbers.dtype == np.float32 and needs_float64(extremes(values))):
            self.exact[position] = values

    def cells(self, position: int) -> Cells:
        return self.strings.get(position) or Cells.of_numbers(self.column(position))

    def identifiers(self, position: int) -> Cells | np.ndarray:
        return self.strings.get(position) or self.column(position)

    def position_of(self, column: str) -> int:
        return position_among(self.names, column)

    def find(self, column: str, option: str) -> int:
        """As `position_of`, for a column that must exist."""
        if (position := self.position_of(column)) >= 0:
            return position
        hint = did_you_mean(column, self.names[:20_000]) or f"; it has {listed(self.names)}"
        raise InputError(f"{self.source} has no column {column!r} for {option}{hint}")

    def take(self, rows: np.ndarray) -> "RawTable":
        place = self.place  # a closure over `self` would keep all the rows in memory
        return replace(
            self,
            numbers=take_rows(self.numbers, rows),
            strings={position: cells.take(rows) for position, cells in self.strings.items()},
            exact={position: values[rows] for position, values in self.exact.items()},
            place=lambda row: place(int(rows[row])),
            source_rows=rows if self.source_rows is None else self.source_rows[rows],
        )

    def with_column(self, name: str, values: Cells | np.ndarray, role: Role) -> "RawTable":
        """The column gets no place in `numbers`, since that would take a copy of them all."""
        place, is_spelled = len(self.names), isinstance(values, Cells)
        added: dict[int, Any] = {place: values}
        return replace(
            self,
            names=column_names([*self.names, name]),
            strings=self.strings | (added if is_spelled else {}),
            exact=self.exact | ({} if is_spelled else added),
            declared={**self.declared, place: role},
        )

    def pack(self, positions: list[int]) -> tuple[Any, Sequence[int]]:
        """Numbers that hold these columns well enough, and their places. Spoils the table."""
        numbers = self.numbers
        exact = {place: self.exact[at] for place, at in enumerate(positions) if at in self.exact}
        is_own = (
            numbers.dtype == np.float32 and numbers.flags.f_contiguous and numbers.flags.writeable
        )
        if not (is_own or exact):
            return numbers, positions
        needs_digits = any(is_blurred(extremes(values)) for values in exact.values())
        if needs_digits or not is_own or len(positions) > numbers.shape[1]:
            dtype = float if needs_digits else numbers.dtype
            numbers = np.empty((self.n_rows, len(positions)), dtype, order="F")
        for place, position in enumerate(positions):  # side by side, to be viewed as one matrix
            numbers[:, place] = exact[place] if place in exact else self.numbers[:, position]
        return numbers[:, : len(positions)], range(len(positions))

    def error_at(self, position: int, row: int, problem: str) -> InputError:
        return InputError(
            f"{self.source}, {self.place(row)}, column {self.names[position]!r}: {problem}"
        )


def take_rows(numbers: Any, rows: np.ndarray) -> Any:
    """A column-major array stays so, which is quicker to gather and lets columns be viewed."""
    if isinstance(numbers, np.ndarray) and numbers.flags.f_contiguous:
        return numbers.T.take(rows, axis=1).T
    return numbers[rows]
