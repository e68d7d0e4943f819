"""Finds the column to predict, and checks that it holds classes."""

import numpy as np

from swarm_ray.data import names
from swarm_ray.data.cells import Cells
from swarm_ray.data.numerals import is_number
from swarm_ray.data.roles import FEW
from swarm_ray.data.spelling import MISSING, fold, unify
from swarm_ray.data.table import RawTable, listed
from swarm_ray.errors import InputError

MAX_CLASSES = 2000
_SCANNED = 100  # columns at each end that a guess looks at
_ROWS = 5000


class UnclearTarget(InputError):
    """No column stands out as the target, so the user must name it."""


def read_labels(table: RawTable, position: int, known: list[str] | None = None) -> Cells:
    """Empty where a row has no label. "NA" and "None" are labels; "?" is not."""
    labels = unify(table.cells(position), known or ())
    return labels.map(lambda label: "" if label == "?" else label)


def guess_target(table: RawTable, taken: set[int], features: set[int]) -> tuple[int, str]:
    """The column, and why. Raises when another is about as likely."""
    free = [position for position in range(len(table.names)) if position not in taken]
    if not free or len(free) + len(features) < 2:
        raise InputError(
            f"{table.source} has only the column {listed(table.names)}; it needs features and a "
            "label, separated by commas, semicolons or tabs"
        )
    told = [position for position in names.suggestive(table.names) if position not in taken]
    named = [position for position in told if names.names_target(table.names[position])]
    if named == free[-1:]:
        return named[0], "its name says so"
    scanned = sorted({*free[:_SCANNED], *free[-_SCANNED:], *told[:_SCANNED]})
    values = {position: _sampled_values(table, position) for position in scanned}
    n_filled = {position: len(cells.codes) for position, cells in values.items()}
    filled = [position for position in scanned if n_filled[position]] or scanned
    # A mostly empty column would cost most of the rows, so it is never a candidate.
    classes = {
        position: len(cells.values)
        for position, cells in values.items()
        if 2 * n_filled[position] > max(n_filled.values())
        and _holds_classes(table.names[position], cells)
    }
    first, last = filled[0], filled[-1]
    outcomes = [p for p in told if p in classes and names.names_outcome(table.names[p])]
    if named == [last] or (named == [first] and not outcomes):
        return named[0], "its name says so"
    if len(named + outcomes) == 1:
        (position,) = named + outcomes
        # `diagnosis`, or a `class` in mid-table (of a ticket, say), is often just a feature.
        doubtful = outcomes or (fold(table.names[position]) == "class" and position in filled[2:])
        if position == last or last not in classes or not doubtful:
            return position, "its name says so"
    elif not named + outcomes:
        if last in classes and _stands_out(table, last, classes):
            return last, "it is the last column and holds classes"
        beside_text = all(position in table.strings for position in filled)
        plain = not table.has_header or beside_text or len(free) > FEW
        if len(classes) == 1 and plain and (position := next(iter(classes))) in filled[:2]:
            return position, "no other column holds classes"
    likely = named + outcomes + sorted(classes, key=lambda p: (p != last, p != first, classes[p]))
    choices = list(dict.fromkeys(table.names[position] for position in likely))
    hint = f"it could be {listed(choices)}" if choices else "no column looks like a set of classes"
    raise UnclearTarget(f"{table.source}: name the column to predict with --target; {hint}")


def _stands_out(table: RawTable, last: int, classes: dict[int, int]) -> bool:
    """Whether the last column is a likelier target than the other columns that hold classes.

    It is if it alone has words, or has the fewest classes. A tie is unclear when the rival is the
    first column, the other usual place for labels.
    """
    rivals = [position for position in classes if position != last]
    if not rivals:
        return True
    if _has_words(table, last) and not any(_has_words(table, rival) for rival in rivals):
        return True
    if all(classes[last] < classes[rival] for rival in rivals):
        return True
    return (
        table.has_header
        and 0 not in rivals
        and classes[last] <= min(classes[rival] for rival in rivals)
    )


def _has_words(table: RawTable, position: int) -> bool:
    values = table.strings[position].values[:FEW] if position in table.strings else []
    return any(not is_number(value) and fold(value) not in MISSING for value in values)


def _sampled_values(table: RawTable, position: int) -> Cells:
    """In lower case, from rows spread over the table, and without the missing ones."""
    rows = np.arange(0, table.n_rows, max(1, table.n_rows // _ROWS))
    if position in table.strings:
        cells = table.strings[position].take(rows).compact()
    else:
        numbers = table.column(position)[rows]
        if len(np.unique(numbers)) > FEW + 1:  # a measurement: not worth spelling out
            numbers = np.where(np.isnan(numbers), np.nan, 0)
        cells = Cells.of_numbers(numbers)
    cells = cells.map(lambda value: value.strip().lower())
    return cells.take(cells.where(lambda value: value not in MISSING)).compact()


def _holds_classes(name: str, cells: Cells) -> bool:
    if len(cells.values) < 2 or _objection(cells) or names.names_id(name):
        return False
    if all(map(is_number, cells.values)):
        return len(cells.values) <= FEW and all("." not in fold(value) for value in cells.values)
    return True


def check_classes(table: RawTable, position: int, labels: Cells) -> None:
    where = f"{table.source}: the target {table.names[position]!r}"
    if not labels.values:
        raise InputError(f"{where} is empty in every row; name another column with --target")
    if len(labels.values) == 1:
        raise InputError(
            f"{where} has only one class, {labels.values[0]!r}; selection needs at least two"
        )
    if objection := _objection(labels):
        raise InputError(f"{where} {objection}, or name another column with --target")
    if doubtful := [label for label in labels.values if label.lower() in MISSING]:
        table.notes.append(
            f"Took {listed(doubtful)} for a class. If those rows have no label, empty their cells."
        )


def _objection(labels: Cells) -> str | None:
    """Why these values are not classes."""
    n_rows, n_classes = len(labels.codes), len(labels.values)
    sample = labels.values[:500]
    numbers = [value for value in sample if is_number(value)]
    lonely = np.count_nonzero(labels.counts() == 1)
    scattered = 2 * lonely > n_rows
    if len(numbers) >= 0.9 * len(sample):
        fractions = any("." in fold(value) for value in numbers)
        thin = n_classes > FEW and (10 * lonely > n_classes or n_rows < 3 * n_classes)
        if (scattered and n_classes > 2) or thin or (fractions and n_classes > FEW):
            return (
                f"is continuous ({n_classes:,} different numbers in {n_rows:,} rows), and "
                "swarm-ray selects features for classification; bin it into classes"
            )
    if scattered and n_classes > 2:
        return f"has {n_classes:,} different values in {n_rows:,} rows; merge them into classes"
    if n_classes > MAX_CLASSES:
        return f"has {n_classes:,} classes, over the limit of {MAX_CLASSES:,}; merge some"
    return None
