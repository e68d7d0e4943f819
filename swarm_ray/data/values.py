"""A column of strings as numbers or dates, or an error that names the cell in the way."""

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data import dates, numerals
from swarm_ray.data.cells import Cells
from swarm_ray.data.spelling import blank_missing
from swarm_ray.data.table import Table

_TRUTH = {"true": 1.0, "false": 0.0}


def read_numbers(
    table: Table, position: int, options: FileOptions, usual: numerals.DecimalMark | None = None
) -> tuple[np.ndarray, str]:
    """The numbers and their unit. `usual` settles a value such as 1,234 if nothing here does."""
    cells = blank_missing(table.cells(position).compact(), options.missing)
    if unit := numerals.shared_unit(cells.values):
        cells = cells.map(lambda value: value.removesuffix(unit))
    mark = options.decimal or numerals.shown_mark(cells.values[:2000]) or table.decimal
    mark = mark or numerals.shown_mark(cells.values)
    if mark is None and (unclear := next(filter(numerals.is_ambiguous, cells.values), None)):
        if usual is None:
            why = f"the comma in {unclear!r} may mark decimals or thousands; {numerals.STATE_MARK}"
            raise table.error_at(position, cells.first_row(unclear), why)
        mark = usual
    parsed = [
        _TRUTH.get(value.lower(), numerals.parse_number(value, mark or "point"))
        for value in cells.values
    ]
    numbers = _by_row(table, position, cells, parsed, "number")
    numbers[np.isin(numbers, numerals.numbers_among(options.missing))] = np.nan  # -999.0 is -999
    return numbers, unit.strip()


def read_dates(
    table: Table, position: int, options: FileOptions, usual: dates.DateOrder | None = None
) -> tuple[np.ndarray, dates.DateOrder | None]:
    """Days since 1970, and the order of day and month if the column has one."""
    cells = blank_missing(table.cells(position).compact(), options.missing)
    order = dates.shown_order(cells.values) or options.dates or usual
    if order is None and (unclear := next(filter(dates.is_ambiguous, cells.values), None)):
        raise table.error_at(
            position,
            cells.first_row(unclear),
            f"{unclear!r} may have its day or its month first; "
            "add --set file.dates=day-first or --set file.dates=month-first",
        )
    parsed = [
        np.nan
        if value.lower() in numerals.NOT_A_NUMBER
        else dates.parse_date(value, order or "day-first")
        for value in cells.values
    ]
    return _by_row(table, position, cells, parsed, "date"), order


def _by_row(
    table: Table, position: int, cells: Cells, parsed: list[float | None], kind: str
) -> np.ndarray:
    if None in parsed:
        value = cells.values[parsed.index(None)]
        raise table.error_at(
            position,
            cells.first_row(value),
            f"{value[:40]!r} is not a {kind} like the rest; correct it, empty the cell, "
            "list it in --set file.missing, or train with --categorical for this column",
        )
    return np.array(parsed, dtype=float)[cells.codes]
