"""The column that says whether a follow-up time ended in the event, or was censored."""

import re
from typing import Any

import numpy as np

from swarm_ray.data.cleaning import labelled_rows
from swarm_ray.data.spelling import blank_missing, fold
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError

_MEANINGS = dict.fromkeys(["1", "true", "t", "yes", "y", "event", "dead", "deceased"], 1.0)
_MEANINGS |= dict.fromkeys(["0", "false", "f", "no", "n", "censored", "alive", "living"], 0.0)
_MEANINGS |= {"": np.nan}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME = re.compile(r"\w*time|days?|weeks?|months?|years|duration|follow(up)?|lenfol|surv(ival)?|os")
_EVENT = re.compile(r"event|status|fu?stat|cens(or(ed)?)?|death|dead|died|relapse|recurrence")


def read_events(table: RawTable, position: int) -> np.ndarray:
    """1, 0, or NaN where it is missing."""
    cells = blank_missing(table.cells(position).compact())
    # Clinical exports write the meaning beside the code, as in 1:DECEASED.
    meanings = [_MEANINGS.get(fold(value.partition(":")[0])) for value in cells.values]
    is_unknown = np.array([each is None for each in meanings])[cells.codes]
    if is_unknown.any():
        row = int(is_unknown.argmax())
        value = cells.values[cells.codes[row]]
        problem = f"{value!r} is neither an event (1 or true) nor censored (0 or false)"
        if set(cells.values) - {""} == {"1", "2"}:
            problem += "; if 2 is the event, as in R, subtract 1 from the column"
        raise table.error_at(position, row, problem)
    return np.array(meanings, float)[cells.codes]


def with_known_events(table: RawTable, position: int) -> RawTable:
    """Without the rows that do not say, which have no label."""
    rows = labelled_rows(table, read_events(table, position))
    return table if rows is None else table.take(rows)


def split_structured(y: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """The events and the times, if `y` is a structured array as scikit-survival makes them."""
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if not fields:
        return None
    if len(fields) != 2 or y[fields[0]].dtype != bool:
        raise InputError("a structured y must have two fields: a Boolean event, and then its time")
    return y[fields[0]], y[fields[1]]


def follow_up_notes(table: RawTable, target: int, free: list[int]) -> list[str]:
    """If the target and one of the `free` columns are plainly a follow-up time and its event."""

    def is_named(position: int, kind: re.Pattern[str]) -> bool:
        return any(kind.fullmatch(word.lower()) for word in _WORDS.findall(table.names[position]))

    def distinct(position: int) -> set[str]:
        return {*map(fold, first_rows.cells(position).compact().values)} - {""}

    def is_event(position: int) -> bool:
        if not is_named(position, _EVENT) or len(values := distinct(position)) != 2:
            return False
        return values == {"1", "2"} or values <= _MEANINGS.keys()

    def is_time(position: int) -> bool:
        is_number = position not in table.strings
        return is_number and is_named(position, _TIME) and len(distinct(position)) > 10

    if table.is_sparse or not (is_named(target, _EVENT) or is_named(target, _TIME)):
        return []
    first_rows = table.take(np.arange(min(table.n_rows, 1000)))
    pairs = [(target, other) for other in free if is_event(other)] if is_time(target) else []
    pairs += [(other, target) for other in free if is_time(other)] if is_event(target) else []
    if not pairs:
        return []
    # A table may follow several events, and only its owner knows which time goes with which.
    times, events = (
        " or ".join(repr(table.names[position]) for position in dict.fromkeys(own))
        for own in zip(*pairs, strict=True)
    )
    return [
        f"{times} and {events} look like a follow-up time and its event. Each then gives the "
        f"other away, and censored rows are misread: use --target {times} --event {events}."
    ]
