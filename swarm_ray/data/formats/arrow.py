"""Large CSV files through Arrow's reader."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.arrow_columns import arrow_cells, copy_numbers
from swarm_ray.data.formats.content import Content
from swarm_ray.data.formats.dialect import Dialect
from swarm_ray.data.formats.grid import MISSING_SPELLINGS, Grid

PIECE_BYTES = 2**21
PIECE_BYTES_A_COLUMN = 20_000
_THREADS = 8


def read_arrow(
    data: Content, start: int, dialect: Dialect, grid: Grid
) -> tuple[np.ndarray, dict[int, Cells]]:
    """Piece by piece, so that the numbers are never held twice."""
    names = [str(position) for position in range(grid.layout.width)]
    types = dict.fromkeys(names, pa.float64())
    for position in grid.verbatim:
        coded = pa.dictionary(pa.int32(), pa.string())
        types[names[position]] = pa.string() if position in grid.varied else coded
    numeric = sorted(set(range(len(names))) - set(grid.verbatim))
    options = (
        csv.ReadOptions(column_names=names, block_size=2**30, use_threads=False),
        csv.ParseOptions(
            delimiter=dialect.separator, quote_char=dialect.quote or False, newlines_in_values=True
        ),
        csv.ConvertOptions(
            column_types=types,
            null_values=MISSING_SPELLINGS,
            decimal_point="," if grid.decimal == "comma" else ".",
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
        return len(table), table.select(grid.verbatim)

    with ThreadPoolExecutor(min(_THREADS, pa.cpu_count())) as pool:
        counts, tables = zip(*pool.map(read_piece, pieces, firsts), strict=True)
    end = 0
    for first, count in zip(firsts, counts, strict=False):
        if first != end:  # blank lines, and line breaks in cells, left a gap
            numbers[end : end + count] = numbers[first : first + count]
        end += count
    columns = pa.concat_tables(tables).columns
    return numbers[:end], dict(zip(grid.verbatim, map(arrow_cells, columns), strict=True))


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


def is_utf8(data: Content) -> bool:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    text = pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)])
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
