"""Turns rows of strings into a table. Every text format and the workbook reader end here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from swarm_ray.data import names
from swarm_ray.data.cells import Cells, new_coder, spell_number
from swarm_ray.data.formats.header import Row, TableLayout
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.numerals import NOT_A_NUMBER, DecimalMark
from swarm_ray.data.table import RawTable, column_names
from swarm_ray.data.target_kind import FEW
from swarm_ray.errors import InputError

_MISSING = {mark for mark in NOT_A_NUMBER if "inf" not in mark}  # infinities are counted later
MISSING_SPELLINGS = sorted({*_MISSING, *map(str.upper, _MISSING), *map(str.title, _MISSING)})
_AS_NAN = dict.fromkeys(MISSING_SPELLINGS, "nan")
_SWAP_MARKS = str.maketrans(",.", ".,")
_CHUNK = 200_000  # cells


@dataclass(frozen=True)
class ParsePlan:
    """The plan for reading a table's rows, made from its first ones."""

    source: str
    layout: TableLayout
    decimal: DecimalMark | None
    verbatim: list[int]  # the columns to keep as strings; the others look like plain numbers
    varied: set[int]  # those of them whose values seldom repeat

    @cached_property
    def names(self) -> list[str]:
        return column_names(self.layout.header or [""] * self.layout.width)

    def no_rows(self) -> InputError:
        return InputError(f"{self.source} has a header but no rows")

    def table(self, numbers: np.ndarray, strings: dict[int, Cells], **facts: Any) -> RawTable:
        return RawTable(
            self.source,
            self.names,
            numbers,
            strings,
            has_header=self.layout.header is not None,
            decimal=self.decimal,
            preamble=self.layout.preamble,
            notes=list(self.layout.notes),
            **facts,
        )


def plan_parsing(
    source: str,
    layout: TableLayout,
    sample: Sequence[Row],
    decimal: DecimalMark | None,
    request: ReadRequest,
) -> ParsePlan:
    body = [row for row in sample[layout.skipped :] if len(row) == layout.width]
    body = body[: 100_000 // layout.width + 2]
    block = np.array(body, dtype=object).reshape(len(body), layout.width)
    _, verbatim = _to_numbers(block, decimal)
    verbatim |= request.verbatim_positions(layout.header, layout.width)
    for position in {
        0,
        min(1, layout.width - 1),
        layout.width - 1,
        *names.suggestive(layout.header or []),
    }:
        cells = set(block[:, position])
        # A wide file's sample has so few rows that any column has few values.
        is_measured = len(cells) == len(body) and any("." in cell for cell in cells)
        may_be_labels = len(cells) <= max(FEW, len(body) // 4) and not is_measured
        if may_be_labels or any(map(_loses_digits, cells)):
            verbatim.add(position)
    varied = {place for place in verbatim if len(set(block[:, place])) > 0.9 * len(body) > FEW}
    return ParsePlan(source, layout, decimal, sorted(verbatim), varied)


def _loses_digits(cell: str) -> bool:
    return cell.isdecimal() and (len(cell) > 15 or (cell[0] == "0" and len(cell) > 1))


def parse_rows(plan: ParsePlan, rows: Iterable[Row], **facts: Any) -> RawTable:
    """`rows` are the data rows, each of the table's width."""
    coders = {position: new_coder() for position in plan.verbatim}
    blocks: list[np.ndarray] = []
    for chunk in _chunks(iter(rows), plan.layout.width):
        spelled = {position: chunk[:, position].tolist() for position in coders}
        chunk[:, list(coders)] = "0"
        block, failed = _to_numbers(chunk, plan.decimal)
        for position in failed:
            coders[position], spelled[position] = new_coder(), chunk[:, position].tolist()
            for earlier in blocks:
                mark = "," if plan.decimal == "comma" else "."
                before = (spell_number(n).replace(".", mark) for n in earlier[:, position].tolist())
                earlier[:, position] = list(map(coders[position].__getitem__, before))
        for position, cells in spelled.items():
            block[:, position] = list(map(coders[position].__getitem__, cells))
        blocks.append(block)
    numbers = np.concatenate(blocks) if blocks else np.empty((0, plan.layout.width))
    return plan.table(numbers, take_strings(numbers, coders), **facts)


def take_strings(numbers: np.ndarray, coders: dict[int, Any]) -> dict[int, Cells]:
    """The string columns, whose codes were read into their places in `numbers`."""
    strings = {
        position: Cells(list(coder), numbers[:, position].astype(np.int32))
        for position, coder in coders.items()
    }
    numbers[:, list(coders)] = 0
    return strings


def _chunks(rows: Iterator[Row], width: int) -> Iterator[np.ndarray]:
    while len(flat := np.fromiter(chain.from_iterable(islice(rows, _CHUNK // width + 1)), object)):
        yield flat.reshape(-1, width)


def _to_numbers(block: np.ndarray, decimal: DecimalMark | None) -> tuple[np.ndarray, set[int]]:
    """The block as floats, and the columns that hold something other than plain numbers."""
    cells = block.ravel().tolist()
    cells = list(map(_AS_NAN.get, cells, cells))
    joined = "\0".join(cells)
    if decimal == "comma" or "_" in joined:
        # Python reads 1_000 as a number; to a user it is a code.
        joined = joined.replace("_", "x").translate(_SWAP_MARKS if decimal == "comma" else {})
        cells = joined.split("\0")
        if len(cells) != block.size:
            return np.zeros(block.shape), set(range(block.shape[1]) if block.size else ())
    plain = np.fromiter(cells, object, len(cells)).reshape(block.shape)
    numbers, failed = np.zeros(block.shape), set()
    spans = [(0, block.shape[1])]
    while spans:
        start, stop = spans.pop()
        try:
            numbers[:, start:stop] = plain[:, start:stop]
        except ValueError:
            numbers[:, start:stop] = 0
            if stop - start == 1:
                failed.add(start)
            else:
                spans += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
    return numbers, failed
