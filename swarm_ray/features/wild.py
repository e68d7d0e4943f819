"""Where a data set's wild values are, and the notes that name them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from swarm_ray.data import Dataset
from swarm_ray.data.outliers import is_outside
from swarm_ray.data.precision import extremes
from swarm_ray.errors import counted
from swarm_ray.features.encoder import Encoder
from swarm_ray.tasks import Target

_MOST_NAMED = 5
_IF_TRUE = "If such values are true, use --set file.keep_wild=true."


class WildCells(NamedTuple):
    """Those of one column."""

    column: str
    first: str  # its value and row
    n_rows: int


def wild_cells(encoder: Encoder, dataset: Dataset, rows_before: int = 0) -> Iterator[WildCells]:
    """Those that the encoder takes as missing. `rows_before` were in earlier batches of a file."""
    for part in (each.numbers for each in encoder.parts):
        if part and part.bounds:
            block, bounds = dataset.shared_columns(part.columns), np.array(part.bounds)
            for at in np.flatnonzero(is_outside(extremes(block), bounds).any(axis=0)):
                name, rows = (
                    part.columns[at],
                    np.flatnonzero(is_outside(block[:, at], bounds[:, at])),
                )
                dates = dataset.cells.get(name)  # as they were written
                value = dates.take(rows[:1]).strings()[0] if dates else f"{block[rows[0], at]:.7g}"
                first = f"{value} in row {rows_before + _row_number(dataset, rows[0]):,}"
                yield WildCells(name, first, len(rows))


def wild_notes(found: Iterable[WildCells]) -> list[str]:
    by_column: dict[str, list[WildCells]] = {}
    for cells in found:
        by_column.setdefault(cells.column, []).append(cells)
    named = []
    for column, batches in list(by_column.items())[:_MOST_NAMED]:
        more = sum(cells.n_rows for cells in batches) - 1
        others = f" (and {counted(more, 'more wild value')})" if more else ""
        named.append(f"{column!r} has {batches[0].first}{others}")
    if len(by_column) > _MOST_NAMED:
        named.append(f"and so on in {counted(len(by_column) - _MOST_NAMED, 'more column')}")
    note = f"Took wild values, far beyond the rest, as missing: {'; '.join(named)}. {_IF_TRUE}"
    return [note] if named else []


def wild_targets(
    dataset: Dataset, target: Target, beside: Target | None = None
) -> tuple[np.ndarray, list[str]]:
    """The rows to leave out, since their numeric target is a slip, and notes.

    A wild value that repeats stays, since it may be the very thing to predict, such as a payout's
    cap. Test rows are judged together with the training rows `beside` them, so that a target that
    has moved on as a whole is scored as it is.
    """
    y, schema = target.y, dataset.schema
    if schema.options.file.keep_wild:
        return np.empty(0, int), []
    slips, codes = target.task.wild_values(y if beside is None else np.append(y, beside.y))
    rows = np.flatnonzero(np.isin(y, slips))
    if len(rows) == len(y):  # a test file must keep a row to score
        rows = rows[:0]
    notes = [
        f"The target {schema.target!r} is {code:.15g} in {counted(int(np.sum(y == code)), 'row')}, "
        "far beyond its other values. If that is a code for a missing value, leave those rows out "
        f"with --set file.missing={code:.15g}."
        for code in codes[np.isin(codes, y)]
    ]
    if named := [f"{y[row]:.15g} in row {_row_number(dataset, row):,}" for row in rows.tolist()]:
        notes.append(
            f"Left out {counted(len(rows), 'row')} whose target is wild, far beyond the rest: "
            f"{schema.target!r} has {', '.join(named)}. {_IF_TRUE}"
        )
    return rows, notes


def _row_number(dataset: Dataset, row: int) -> int:
    return 1 + int(row if dataset.source_rows is None else dataset.source_rows[row])
