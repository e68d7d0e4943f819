"""Chooses between two compiled CSV readers. Both give up on a file with anything irregular in it.

Arrow knows missing values and decimal commas, and lets other threads run; but it must be imported,
and spends 100 microseconds on each column. NumPy is as fast on one core, at any width.
"""

import numpy as np

from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.data.formats.content import lines_of
from swarm_ray.data.formats.dialect import Dialect
from swarm_ray.data.formats.parsing import MISSING_SPELLINGS, ParsePlan, take_strings
from swarm_ray.data.table import RawTable

ARROW_FROM_BYTES = 2_000_000
ARROW_FROM_BYTES_A_COLUMN = 20_000
ARROW_UP_TO_COLUMNS = 5000


def suits_arrow(n_bytes: int, width: int) -> bool:
    long = n_bytes >= max(ARROW_FROM_BYTES, ARROW_FROM_BYTES_A_COLUMN * width)
    return long and width <= ARROW_UP_TO_COLUMNS


def read_regular(rows: bytes, dialect: Dialect, plan: ParsePlan, by_arrow: bool) -> RawTable | None:
    if dialect.padded or dialect.escape or not rows or rows.isspace():
        return None
    try:
        return plan.table(*(_read_arrow if by_arrow else _read_numpy)(rows, dialect, plan))
    except ValueError:
        return None


def _read_numpy(
    rows: bytes, dialect: Dialect, plan: ParsePlan
) -> tuple[np.ndarray, dict[int, Cells]]:
    if plan.decimal == "comma":
        raise ValueError("NumPy reads decimal points only")
    coders = {position: new_coder() for position in plan.verbatim}
    numbers = np.loadtxt(
        lines_of(rows),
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
    rows: bytes, dialect: Dialect, plan: ParsePlan
) -> tuple[np.ndarray, dict[int, Cells]]:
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
    table = csv.read_csv(pa.BufferReader(rows), *options)
    numbers = np.zeros((len(table), len(names)), order="F")
    copy_numbers(table, numeric, numbers)
    return numbers, {position: arrow_cells(table.column(position)) for position in plan.verbatim}
