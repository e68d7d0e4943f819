"""Finds the column to predict, and reads it as classes or as numbers."""

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data import names, numerals
from swarm_ray.data.cells import Cells
from swarm_ray.data.cleaning import read_amounts
from swarm_ray.data.numerals import NOT_A_NUMBER, is_number
from swarm_ray.data.spelling import MISSING, blank_missing, fold, unify
from swarm_ray.data.table import RawTable
from swarm_ray.data.target_kind import FEW, MAX_CLASSES, is_continuous, is_scattered, looks_ordered
from swarm_ray.errors import InputError, listed

_SCANNED = 100  # columns at each end that a guess looks at
_ROWS = 5000
_JUDGED_ROWS = 200_000  # of a target held as strings, to tell whether it is continuous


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
    if len(cells.values) < 2 or _objection(cells.counts()) or names.names_id(name):
        return False
    numbers = list(filter(is_number, cells.values))
    if len(numbers) == len(cells.values):
        return len(numbers) <= FEW and all("." not in fold(value) for value in numbers)
    return len(cells.values) <= FEW or len(numbers) < 0.9 * len(cells.values)


def holds_continuous(
    table: RawTable, position: int, options: FileOptions, task: str | None
) -> bool:
    """As the stated `task` says, or else as the values show. A doubtful choice is announced."""
    if task in ("regression", "survival"):
        return True
    numbers, name = _known_numbers(table, position, options), table.names[position]
    plainly = is_continuous(numbers)
    if plainly and task is None:
        table.notes.append(
            f"Took {name!r} as a number, so this is regression; "
            "--task classification takes its values as classes."
        )
    elif plainly or (task is None and looks_ordered(numbers)):
        table.notes.append(
            f"Took the {len(np.unique(numbers)):,} values of {name!r} as classes, without an "
            "order; if they are amounts or grades, use --task regression."
        )
    return plainly and task is None


def _known_numbers(table: RawTable, position: int, options: FileOptions) -> np.ndarray:
    """A column's numbers, passing over a few stray words. None if it holds words."""
    if position not in table.strings or table.strings[position].plain_numbers() is not None:
        numbers, _ = read_amounts(table, position, options)
        return numbers[~np.isnan(numbers)]
    rows = np.arange(0, table.n_rows, table.n_rows // _JUDGED_ROWS + 1)
    cells = blank_missing(table.strings[position].take(rows).compact(), options.missing)
    values, _ = numerals.without_unit(cells.values)
    mark = options.decimal or numerals.shown_mark(values[:2000]) or table.decimal or "point"
    parsed = [numerals.parse_number(value, mark) for value in values]
    if 10 * parsed.count(None) > sum(value.lower() not in NOT_A_NUMBER for value in values):
        return np.empty(0)
    numbers = np.array(parsed, dtype=float)[cells.codes]
    return numbers[~np.isnan(numbers)]


def check_continuous(table: RawTable, position: int, values: np.ndarray) -> None:
    if len(values) == 0 or values.min() == values.max():
        what = f"is {values[0]:g}" if len(values) else "is empty"
        raise InputError(
            f"{table.source}: the target {table.names[position]!r} {what} in every row; "
            "name another column with --target"
        )


def check_classes(table: RawTable, position: int, labels: Cells) -> None:
    where = f"{table.source}: the target {table.names[position]!r}"
    if not labels.values:
        raise InputError(f"{where} is empty in every row; name another column with --target")
    if len(labels.values) == 1:
        raise InputError(
            f"{where} has only one class, {labels.values[0]!r}; selection needs at least two"
        )
    n_rows, n_classes = len(labels.codes), len(labels.values)
    objection = _objection(labels.counts())
    is_thin = n_classes > FEW and n_rows < 3 * n_classes
    if (objection or is_thin) and np.mean(list(map(is_number, labels.values[:500]))) >= 0.9:
        raise InputError(
            f"{where} is continuous ({n_classes:,} different numbers in {n_rows:,} rows), so it "
            "cannot be classes; use --task regression and no --classifier, or bin it into classes"
        )
    if objection:
        raise InputError(f"{where} {objection}, or name another column with --target")
    if doubtful := [label for label in labels.values if label.lower() in MISSING]:
        table.notes.append(
            f"Took {listed(doubtful)} for a class. If those rows have no label, empty their cells."
        )


def _objection(counts: np.ndarray) -> str | None:
    """Why values with these counts are not classes."""
    if is_scattered(counts):
        return (
            f"has {len(counts):,} different values in {counts.sum():,} rows; "
            "merge them into classes"
        )
    if len(counts) > MAX_CLASSES:
        return f"has {len(counts):,} classes, over the limit of {MAX_CLASSES:,}; merge some"
    return None
