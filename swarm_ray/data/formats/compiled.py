"""Chooses between two compiled CSV readers. Both give up on a file with anything irregular in it.

Arrow uses every core and knows missing values and decimal commas, but it must be imported, and
spends 100 microseconds on each column. NumPy is as fast on one core, at any width.
"""

import warnings

import numpy as np

from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.data.formats.content import Content, lines_of, offset_of_line
from swarm_ray.data.formats.dialect import Dialect
from swarm_ray.data.formats.grid import Grid, take_strings
from swarm_ray.data.table import Table

ARROW_FROM_BYTES = 2_000_000
ARROW_FROM_BYTES_A_COLUMN = 20_000
ARROW_UP_TO_COLUMNS = 5000


def read_regular(data: Content, skipped_lines: int, dialect: Dialect, grid: Grid) -> Table | None:
    if dialect.padded or dialect.escape:
        return None
    start, width = offset_of_line(data, skipped_lines), grid.layout.width
    long = len(data) >= max(ARROW_FROM_BYTES, ARROW_FROM_BYTES_A_COLUMN * width)
    try:
        if long and width <= ARROW_UP_TO_COLUMNS:
            from swarm_ray.data.formats.arrow import read_arrow

            return grid.table(*read_arrow(data, start, dialect, grid))
        return grid.table(*_read_numpy(data, start, dialect, grid))
    except ValueError:
        return None


def _read_numpy(
    data: Content, start: int, dialect: Dialect, grid: Grid
) -> tuple[np.ndarray, dict[int, Cells]]:
    if grid.decimal == "comma":
        raise ValueError("NumPy reads decimal points only")
    coders = {position: new_coder() for position in grid.verbatim}
    with warnings.catch_warnings(action="ignore"):  # that there are no rows
        numbers = np.loadtxt(
            lines_of(data, start),
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            comments=None,
            converters={position: coder.__getitem__ for position, coder in coders.items()},
            ndmin=2,
        )
    if numbers.shape[1] != grid.layout.width:
        raise ValueError("the rows are not as wide as the header")
    return numbers, take_strings(numbers, coders)
