"""Chooses between two compiled CSV readers. Both give up on a file with anything irregular in it.

Arrow uses every core and knows missing values and decimal commas, but it must be imported, and
spends 100 microseconds on each column. NumPy is as fast on one core, at any width.
"""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.data.formats.content import Content, lines_of, offset_of_line
from swarm_ray.data.formats.dialect import Dialect
from swarm_ray.data.formats.parsing import MISSING_SPELLINGS, ParsePlan, take_strings
from swarm_ray.data.table import RawTable

ARROW_FROM_BYTES = 2_000_000
ARROW_FROM_BYTES_A_COLUMN = 20_000
ARROW_UP_TO_COLUMNS = 5000
PIECE_BYTES = 2**21
PIECE_BYTES_A_COLUMN = 20_000
_THREADS = 8


def read_regular(
    data: Content, skipped_lines: int, dialect: Dialect, plan: ParsePlan
) -> RawTable | None:
    if dialect.padded or dialect.escape:
        return None
    start, width = offset_of_line(data, skipped_lines), plan.layout.width
    long = len(data) >= max(ARROW_FROM_BYTES, ARROW_FROM_BYTES_A_COLUMN * width)
    try:
        if long and width <= ARROW_UP_TO_COLUMNS:
            return plan.table(*_read_arrow(data, start, dialect, plan))
        return plan.table(*_read_numpy(data, start, dialect, plan))
    except ValueError:
        return None


def _read_numpy(
    data: Content, start: int, dialect: Dialect, plan: ParsePlan
) -> tuple[np.ndarray, dict[int, Cells]]:
    if plan.decimal == "comma":
        raise ValueError("NumPy reads decimal points only")
    coders = {position: new_coder() for position in plan.verbatim}
    with warnings.catch_warnings(action="ignore"):  # that there are no rows
        numbers = np.loadtxt(
            lines_of(data, start),
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            comments=None,
            converters={position: coder.__getitem__ for position, coder in coders.items()},
            ndmin=2,
        )
    if numbers.shape[1] != plan.layout.width:
        raise ValueError("the rows are not as wide as the header")
    return numbers, take_strings(numbers, coders)


def _read_arrow(
    data: Content, start: int, dialect: Dialect, plan: ParsePlan
) -> tuple[np.ndarray, dict[int, Cells]]:
    """Piece by piece, so that the numbers are never held twice."""
    import pyarrow as pa
    from pyarrow import csv

    from swarm_ray.data.formats.arrow import arrow_cells, copy_numbers

    names = [str(position) for position in range(plan.layout.width)]
    types = dict.fromkeys(names, pa.float64())
    for position in plan.verbatim:
        coded = pa.dictionary(pa.int32(), pa.string())
        types[names[position]] = pa.string() if position in plan.varied else coded
    numeric = sorted(set(range(len(names))) - set(plan.verbatim))
    options = (
        csv.ReadOptions(column_names=names, block_size=2**30, use_threads=False),
        csv.ParseOptions(
            delimiter=dialect.separator, quote_char=dialect.quote or False, newlines_in_values=True
        ),
        csv.ConvertOptions(
            column_types=types,
            null_values=MISSING_SPELLINGS,
            decimal_point="," if plan.decimal == "comma" else ".",
        ),
    )
    pieces = list(
        _pieces(data, start, dialect, max(PIECE_BYTES, PIECE_BYTES_A_COLUMN * len(names)))
    )
    firsts = np.cumsum([0, *(n_lines for _, n_lines in pieces)]).tolist()
    numbers = np.zeros((firsts[-1], len(names)), order="F")

    def read_piece(piece: tuple[np.ndarray, int], first: int) -> Any:
        table = csv.read_csv(pa.BufferReader(pa.py_buffer(piece[0])), *options)
        copy_numbers(table, numeric, numbers[first : first + piece[1]])
        return len(table), table.select(plan.verbatim)

    with ThreadPoolExecutor(min(_THREADS, pa.cpu_count())) as pool:
        counts, tables = zip(*pool.map(read_piece, pieces, firsts), strict=True)
    end = 0
    for first, count in zip(firsts, counts, strict=False):
        if first != end:  # blank lines, and line breaks in cells, left a gap
            numbers[end : end + count] = numbers[first : first + count]
        end += count
    columns = pa.concat_tables(tables).columns
    return numbers[:end], dict(zip(plan.verbatim, map(arrow_cells, columns), strict=True))


def _pieces(
    data: Content, start: int, dialect: Dialect, size: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Runs of whole records, each with its number of lines."""
    everything = np.frombuffer(data, np.uint8)
    quote = (dialect.quote or "").encode()
    while start < len(data):
        end = data.find(b"\n", start + size) + 1 or len(data)
        if quote and data.find(quote, start, end) >= 0:
            quotes = np.count_nonzero(everything[start:end] == ord(quote))
            while quotes % 2 and end < len(data):
                line = data[end : data.find(b"\n", end) + 1 or len(data)]
                quotes, end = quotes + line.count(quote), end + len(line)
        piece = everything[start:end]
        yield piece, int(np.count_nonzero(piece[:-1] == ord("\n"))) + 1
        start = end
