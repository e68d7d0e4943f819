"""The columns that say how much a row counts, how long it was exposed, and when it happened."""

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data import dates
from swarm_ray.data.cleaning import read_amounts, read_dates
from swarm_ray.data.numerals import DecimalMark
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError, counted


def without_weightless(
    table: RawTable, position: int, options: FileOptions, usual: DecimalMark | None = None
) -> RawTable:
    """Rows of weight 0 count for nothing, so they go before anything is learned from the rows."""
    weightless = read_amounts(table, position, options, usual)[0] == 0
    if weightless.all():
        raise InputError(
            f"{table.source}: every weight in {table.names[position]!r} is zero; "
            "at least one row must count"
        )
    if not weightless.any():
        return table
    table.notes.append(
        f"Left out {counted(int(weightless.sum()), 'row')} of {table.source} with weight 0."
    )
    return table.take(np.flatnonzero(~weightless))


def read_weights(
    table: RawTable, position: int, options: FileOptions, usual: DecimalMark | None = None
) -> np.ndarray:
    weights, _ = read_amounts(table, position, options, usual)
    if len(refused := np.flatnonzero(~(weights >= 0))):
        row = int(refused[0])
        what = "missing" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise table.error_at(
            position, row, f"the weight is {what}; give a number above 0, or 0 to leave the row out"
        )
    return weights


def read_exposures(
    table: RawTable,
    position: int,
    options: FileOptions,
    usual: DecimalMark | None = None,
    allows_zero: bool = False,
) -> np.ndarray:
    exposures, _ = read_amounts(table, position, options, usual)
    if len(refused := np.flatnonzero(~(exposures >= 0 if allows_zero else exposures > 0))):
        row = int(refused[0])
        what = "missing" if np.isnan(exposures[row]) else f"{exposures[row]:g}"
        raise table.error_at(
            position, row, f"the exposure is {what}; give a number above 0, or drop the row"
        )
    return exposures


def holds_dates(table: RawTable, position: int) -> bool:
    """Whether a column of times has dates, and not plain numbers such as years."""
    if position not in table.strings:
        return False
    sample = table.strings[position].take(np.arange(0, table.n_rows, table.n_rows // 100 + 1))
    values = list(map(str.strip, sample.compact().values))
    is_dated = any(dates.is_date(value) or dates.is_compact(value) for value in values)
    return is_dated or dates.are_dotted_times(table.strings[position].values)


def read_times(
    table: RawTable, position: int, options: FileOptions, usual: dates.DateOrder | None = None
) -> tuple[np.ndarray, dates.DateOrder | None]:
    """Numbers as they are, and dates as days since 1970, with their order of day and month."""
    if holds_dates(table, position):
        times, order = read_dates(table, position, options, usual, is_feature=False)
    else:
        times, order = read_amounts(table, position, options)[0], None
    if len(missing := np.flatnonzero(np.isnan(times))):
        others = f" (and in {counted(len(missing) - 1, 'more row')})" if len(missing) > 1 else ""
        raise table.error_at(
            position, int(missing[0]), f"the time is missing{others}; fill it in, or drop the row"
        )
    return times, order
