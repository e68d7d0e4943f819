"""Cleaning that training rows and new rows share."""

from typing import Any

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data.cells import Cells
from swarm_ray.data.numerals import LARGEST_NUMBER, numbers_among
from swarm_ray.data.table import Table, counted

_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_BLOCK = 1 << 17  # cells; small enough to stay in the cache


def labelled_rows(table: Table, labels: Cells) -> np.ndarray | None:
    """The rows that have a label, or None if all do. Others that hold anything are reported."""
    has_label = labels.where(bool)
    if _ends_with_totals(table):
        has_label[-1] = False
    if has_label.all():
        return None
    rest = table.take(np.flatnonzero(~has_label))
    filled = np.full(rest.n_rows, rest.is_sparse)
    if not rest.is_sparse:
        filled = np.isfinite(np.delete(rest.numbers, list(rest.strings), axis=1)).any(axis=1)
    for cells in rest.strings.values():
        filled |= cells.compact().where(lambda value: bool(value.strip()))
    if filled.any():
        table.notes.append(
            f"Left out {counted(int(filled.sum()), 'row')} of {table.source} without a label, "
            f"the first at {rest.place(int(filled.argmax()))}."
        )
    return np.flatnonzero(has_label)


def _ends_with_totals(table: Table) -> bool:
    """A spreadsheet's last row may sum up the others, and say so in its first cell."""
    first = table.strings.get(0)
    if first is None:
        return False
    (last,) = first.take(np.array([table.n_rows - 1])).strings()
    if last.strip(" :").lower() not in _SUMMARIES:
        return False
    return np.count_nonzero(first.codes == first.codes[-1]) == 1


def mark_missing_numbers(table: Table, options: FileOptions) -> None:
    """Infinities, and numbers that stand for a missing value (-999), become NaN in place."""
    marks = numbers_among(options.missing)
    values: Any = table.numbers.data if table.is_sparse else table.numbers
    if not table.is_sparse and values.strides[0] < values.strides[1]:
        values = values.T  # follow the order in memory
    step = max(1, _BLOCK * len(values) // max(1, values.size))
    infinite = 0
    for start in range(0, len(values), step):
        block = values[start : start + step]
        low, high = np.fmin.reduce(block, axis=None), np.fmax.reduce(block, axis=None)
        if low <= -LARGEST_NUMBER or high >= LARGEST_NUMBER:
            huge = np.abs(block) >= LARGEST_NUMBER
            infinite += int(np.count_nonzero(huge))
            block[huge] = np.nan
        if marks:
            block[np.isin(block, marks)] = np.nan
    if infinite:
        table.notes.append(
            f"Read {counted(infinite, 'infinite value')} in {table.source} as missing."
        )
