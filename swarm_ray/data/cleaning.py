"""Steps that training rows and new rows share: missing labels and values, numbers and dates."""

import math
from collections import Counter
from typing import Any

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data import dates, durations, numerals
from swarm_ray.data.cells import Cells
from swarm_ray.data.numerals import LARGEST_NUMBER, numbers_among
from swarm_ray.data.spelling import blank_missing
from swarm_ray.data.table import RawTable
from swarm_ray.errors import counted, listed

_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_BLOCK = 1 << 17  # cells; small enough to stay in the cache
_STRAY_SHARE = 0.1  # of the rows; more words than this among numbers mean something
_TRUTH = {"true": 1.0, "false": 0.0}


def labelled_rows(table: RawTable, labels: Cells | np.ndarray) -> np.ndarray | None:
    """The rows that have a label, or None if all do. Others that hold anything are reported."""
    has_label = is_known(labels)
    if _ends_with_totals(table):
        has_label[-1] = False
    if has_label.all():
        return None
    rest = table.take(np.flatnonzero(~has_label))
    filled = is_filled(rest)
    if filled.any():
        table.notes.append(
            f"Left out {counted(int(filled.sum()), 'row')} of {table.source} without a label, "
            f"the first at {rest.place(int(filled.argmax()))}."
        )
    return np.flatnonzero(has_label)


def is_filled(table: RawTable) -> np.ndarray:
    """Whether each row holds anything. A spreadsheet may have empty ones between its sections."""
    filled = np.full(table.n_rows, table.is_sparse)
    if not table.is_sparse:
        plain = np.isin(np.arange(table.numbers.shape[1]), list(table.strings), invert=True)
        filled = np.isfinite(table.numbers[:, plain]).any(axis=1)
    for numbers in table.exact.values():
        filled |= np.isfinite(numbers)
    for cells in table.strings.values():
        if not filled.all():
            filled |= cells.compact().where(lambda value: bool(value.strip()))
    return filled


def is_known(values: Cells | np.ndarray) -> np.ndarray:
    return values.where(bool) if isinstance(values, Cells) else ~np.isnan(values)


def _ends_with_totals(table: RawTable) -> bool:
    """A spreadsheet's last row may sum up the others, and say so in its first cell."""
    first = table.strings.get(0)
    if first is None:
        return False
    (last,) = first.take(np.array([table.n_rows - 1])).strings()
    if last.strip(" :").lower() not in _SUMMARIES:
        return False
    return np.count_nonzero(first.codes == first.codes[-1]) == 1


def mark_missing_numbers(table: RawTable, options: FileOptions) -> int:
    """Infinities, and numbers that stand for a missing value (-999), become NaN in place.

    Returns how many were infinite.
    """
    table.exact = {place: _without_marks(column, options) for place, column in table.exact.items()}
    values: Any = table.numbers.data if table.is_sparse else table.numbers
    marks, largest = (
        np.array(numbers_among(options.missing), values.dtype),
        np.float64(LARGEST_NUMBER),
    )
    low, high = (ufunc.reduce(values, None, initial=0) for ufunc in (np.fmin, np.fmax))
    if not len(marks) and -largest < low and high < largest:
        return 0
    if not values.flags.writeable:  # the caller's own array
        values = table.numbers = values.copy(order="K")
    if not table.is_sparse and values.strides[0] < values.strides[1]:
        values = values.T  # follow the order in memory
    step = max(1, _BLOCK * len(values) // max(1, values.size))
    infinite = 0
    for start in range(0, len(values), step):
        block = values[start : start + step]
        huge = np.abs(block) >= largest
        infinite += int(np.count_nonzero(huge))
        block[huge | np.isin(block, marks)] = np.nan
    return infinite


def infinity_notes(count: int, source: str) -> list[str]:
    return [f"Read {counted(count, 'infinite value')} in {source} as missing."] if count else []


def read_amounts(
    table: RawTable, position: int, options: FileOptions, usual: numerals.DecimalMark | None = None
) -> tuple[np.ndarray, str]:
    """As `read_numbers`, for a column that must hold numbers and is no feature."""
    if position in table.strings:
        return read_numbers(table, position, options, usual, is_feature=False)
    return _without_marks(table.column(position), options), ""


def _without_marks(numbers: np.ndarray, options: FileOptions) -> np.ndarray:
    is_marked = np.isin(numbers, numbers_among(options.missing))  # -999.0 is -999
    return np.where(is_marked | (np.abs(numbers) >= LARGEST_NUMBER), np.nan, numbers)


def read_numbers(
    table: RawTable,
    position: int,
    options: FileOptions,
    usual: numerals.DecimalMark | None = None,
    is_feature: bool = True,
) -> tuple[np.ndarray, str]:
    """The numbers and their unit. `usual` settles a value such as 1,234 if nothing here does."""
    marks = (options.decimal, table.shown.get(position), table.decimal, usual)
    numbers = None if "comma" in marks else table.cells(position).plain_numbers()
    if numbers is not None:
        return _without_marks(numbers, options), ""
    cells = blank_missing(table.cells(position).compact(), options.missing)
    bare, unit = numerals.without_unit(cells.values)
    mark = options.decimal or table.shown.get(position) or numerals.shown_mark(bare[:2000])
    mark = mark or table.decimal or numerals.shown_mark(bare)
    if mark is None and (unclear := next(filter(numerals.is_ambiguous, bare), None)):
        if usual is None:
            why = f"the comma in {unclear!r} may mark decimals or thousands; {numerals.STATE_MARK}"
            raise table.error_at(position, cells.first_row(cells.values[bare.index(unclear)]), why)
        mark = usual
    parsed = [
        _TRUTH.get(value.lower(), numerals.parse_number(value, mark or "point")) for value in bare
    ]
    numbers = _by_row(table, position, cells, parsed, "number", is_feature)
    return _without_marks(numbers, options), unit


def read_durations(table: RawTable, position: int, options: FileOptions) -> np.ndarray:
    cells = blank_missing(table.cells(position).compact(), options.missing)
    parsed = [durations.parse_duration(value, options.decimal or "point") for value in cells.values]
    return _by_row(table, position, cells, parsed, "duration", is_feature=True)


def read_dates(
    table: RawTable,
    position: int,
    options: FileOptions,
    usual: dates.DateOrder | None = None,
    is_feature: bool = True,
) -> tuple[np.ndarray, dates.DateOrder | None]:
    """Days since 1970, and the order of day and month if the column has one."""
    order = usual if usual == "hour-first" else table.shown.get(position)
    if not options.missing and (days := table.cells(position).plain_dates()) is not None:
        return days, order or options.dates or usual
    cells = blank_missing(table.cells(position).compact(), options.missing)
    order = order or dates.shown_order(cells.values) or options.dates or usual
    if order is None and (unclear := next(filter(dates.is_ambiguous, cells.values), None)):
        raise table.error_at(
            position,
            cells.first_row(unclear),
            f"{unclear!r} may have its day or its month first; "
            "add --set file.dates=day-first or --set file.dates=month-first",
        )
    parsed = dates.parse_dates(cells.values, order or "day-first")
    if strays := [place for place, value in enumerate(parsed) if value is None]:
        for place, stamp in zip(strays, _stamps([cells.values[at] for at in strays]), strict=True):
            parsed[place] = stamp
    return _by_row(table, position, cells, parsed, "date", is_feature), order


def _stamps(texts: list[str]) -> list[float | None]:
    """A spreadsheet writes the date 20150504 as it does any number: 20,150,504 or 2.0150504E+07."""
    numbers = [
        numerals.parse_number(text, "point") or numerals.parse_number(text, "comma")
        for text in texts
    ]
    days = np.fmax(*dates.days_of_numbers(np.array(numbers, dtype=float)))
    return [None if math.isnan(each) else each for each in days.tolist()]


def _by_row(
    table: RawTable,
    position: int,
    cells: Cells,
    parsed: list[float | None],
    kind: str,
    is_feature: bool,
) -> np.ndarray:
    """In a feature, a few cells that could not be parsed are missing values, and are recorded."""
    if strays := [place for place, value in enumerate(parsed) if value is None]:
        values, counts = [cells.values[place] for place in strays], cells.counts()[strays].tolist()
        is_common = sum(counts) > math.ceil(_STRAY_SHARE * (len(cells.codes) - 1))
        # A date with its day and month the other way round casts doubt on the other dates.
        is_mixed = kind == "date" and any(map(dates.is_date, values))
        if not is_feature or is_mixed or is_common:
            advice = (
                " like the rest; correct it, empty the cell, list it in --set file.missing, "
                "or train with --categorical for this column"
                if is_feature
                else f", and this column must hold {kind}s; correct it, or name another column"
            )
            why = f"{values[0][:40]!r} is not a {kind}{advice}"
            raise table.error_at(position, cells.first_row(values[0]), why)
        recorded = table.strays.setdefault(table.names[position], Counter())
        recorded |= Counter(dict(zip(values, counts, strict=True)))
    return np.array(parsed, dtype=float)[cells.codes]


def stray_notes(strays: dict[str, Counter[str]], source: str) -> list[str]:
    if not strays:
        return []
    n_cells = sum(values.total() for values in strays.values())
    quoted = [f"{listed(list(values), 4)} in {name!r}" for name, values in strays.items()]
    rest = [f"others in {counted(len(quoted) - 5, 'more column')}"] if quoted[5:] else []
    return [
        f"Read {counted(n_cells, 'cell')} of {source} as missing, among numbers or dates: "
        f"{'; '.join(quoted[:5] + rest)}."
    ]
