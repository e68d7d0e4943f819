"""The two compiled CSV readers. Both give up on a file with anything irregular in it.

Arrow uses every core and knows missing values and decimal commas, but it must be imported and
spends 100 microseconds on each column. NumPy is as fast on one core, at any width.
"""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.data.formats.dialect import Dialect
from swarm_ray.data.formats.grid import MISSING_SPELLINGS, Grid, take_strings
from swarm_ray.data.table import Table

ARROW_FROM_BYTES = 2_000_000
ARROW_FROM_BYTES_A_COLUMN = 20_000


def read_regular(data: bytes, skipped_lines: int, dialect: Dialect, grid: Grid) -> Table | None:
    if dialect.padded or dialect.escape:
        return None
    start = 0
    for _ in range(skipped_lines):
        start = data.find(b"\n", start) + 1
    large = len(data) >= max(ARROW_FROM_BYTES, ARROW_FROM_BYTES_A_COLUMN * grid.top.width)
    try:
        return grid.table(*(_read_arrow if large else _read_numpy)(data, start, dialect, grid))
    except ValueError:
        return None


def _read_numpy(
    data: bytes, start: int, dialect: Dialect, grid: Grid
) -> tuple[np.ndarray, dict[int, Cells]]:
    if grid.decimal == "comma":
        raise ValueError("NumPy reads decimal points only")
    stream = io.BytesIO(data)
    stream.seek(start)
    coders = {position: new_coder() for position in grid.verbatim}
    with warnings.catch_warnings(action="ignore"):  # that there are no rows
        numbers = np.loadtxt(
            io.TextIOWrapper(stream, "utf-8"),
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            comments=None,
            converters={position: coder.__getitem__ for position, coder in coders.items()},
            ndmin=2,
        )
    if numbers.shape[1] != grid.top.width:
        raise ValueError("the rows are not as wide as the header")
    return numbers, take_strings(numbers, coders)


def _read_arrow(
    data: bytes, start: int, dialect: Dialect, grid: Grid
) -> tuple[np.ndarray, dict[int, Cells]]:
    import pyarrow as pa
    from pyarrow import csv

    names = [str(position) for position in range(grid.top.width)]
    coded = pa.dictionary(pa.int32(), pa.string())
    types = dict.fromkeys(names, pa.float64()) | {names[place]: coded for place in grid.verbatim}
    table = csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[start:]),
        csv.ReadOptions(column_names=names, block_size=max(2**21, 8000 * len(names))),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            newlines_in_values=dialect.quote is not None
            and data.find(dialect.quote.encode(), start) >= 0,
        ),
        csv.ConvertOptions(
            column_types=types,
            null_values=[mark for mark in MISSING_SPELLINGS if "inf" not in mark.lower()],
            decimal_point="," if grid.decimal == "comma" else ".",
        ),
    )
    strings = {position: arrow_cells(table.column(position)) for position in grid.verbatim}
    return arrow_numbers(table, set(strings)), strings


def arrow_cells(column: Any) -> Cells:
    """From a chunked array of dictionary-coded strings without nulls."""
    merged = column.unify_dictionaries().combine_chunks()
    # `to_numpy` would import pandas.
    return Cells(merged.dictionary.to_pylist(), np.from_dlpack(merged.indices).astype(np.int32))


def arrow_numbers(table: Any, skipped: set[int]) -> np.ndarray:
    """An Arrow table as one array, with zeros in the skipped columns."""
    numbers = np.zeros(table.shape)
    positions = [position for position in range(table.num_columns) if position not in skipped]
    if not positions:
        return numbers
    contiguous = positions[-1] - positions[0] + 1 == len(positions)
    columns = slice(positions[0], positions[-1] + 1) if contiguous else positions
    batches = table.select(positions).to_batches(max_chunksize=2**18 // len(positions) + 256)

    def fill(start: int, batch: Any) -> None:
        if len(batch):
            tensor = batch.to_tensor(null_to_nan=True, row_major=False)
            numbers[start : start + len(batch), columns] = tensor.to_numpy()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, accumulate(map(len, batches), initial=0), batches))
    return numbers
