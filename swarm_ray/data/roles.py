"""Works out what each column is: a number, a date, a category, a text, or nothing to learn from."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data import dates, durations, names, numerals
from swarm_ray.data.cells import Cells
from swarm_ray.data.cleaning import read_dates, read_durations, read_numbers
from swarm_ray.data.schema import FEATURE_ROLES, Role
from swarm_ray.data.spelling import blank_missing, unify
from swarm_ray.data.table import RawTable
from swarm_ray.data.target_kind import FEW

_SAMPLE = 300  # distinct values that show a column's type
_ID_SAMPLE = 20_000  # rows
_BLOCK = 2**17  # cells examined at a time
_SHARED = 0.1  # of the rows; if so many share an id with another, it is a category
# Several words, a list, or an amount such as 90Nm, <10 or 1200-1500. An id is a single token.
_TELLING = re.compile(r".*\w\W*[\s,;|]\W*\w.*|[<>~$€£+-]?\d+(\.\d+)?([-–][1-9][\d.]*|[^\d._-].*)?")
_NUMBERED = re.compile(r"(\D*)([0-9]{1,15})(\D*)")
_COUNTER_GAP = 2  # between most of a counter's values, as a file may lack some of the rows
_BY_NAME, _TOO_LONG = "its name says so", "its numbers are too long to be amounts"
_COUNTS_ROWS = "it counts the rows"


class Roles:
    """Infers the role of every column not in `given`, and parses numbers and dates in place.

    A column in `kept` is never an id. `as_released` leaves out the steps that came after 0.2.0,
    whose runs resume only on the same features.
    """

    def __init__(
        self,
        table: RawTable,
        given: dict[int, Role],
        kept: set[int],
        options: FileOptions,
        as_released: bool = False,
    ) -> None:
        self.table, self.kept, self.options = table, kept, options
        self.roles: list[Role] = ["number"] * len(table.names)
        # The columns that name the rows, and why. One that can also teach something is a feature.
        self.naming = {position: "" for position, role in given.items() if role == "id"}
        self._as_released = as_released
        self.cells: dict[int, Cells] = {}
        self.date_orders: dict[int, dates.DateOrder] = {}
        self.units: dict[int, str] = {}
        self._alone = len(table.names) - len(given) == 1
        for position, role in given.items():
            self.roles[position] = role
        for position in sorted({*table.strings, *given}):
            if given.get(position) in (None, "category", "text", "image"):
                self._settle_strings(position, given.get(position))
        self._leave_out_constant_numbers()
        if not (table.omits_zeros or table.transposed):
            self._leave_out_numeric_ids()
            if not (as_released or table.is_sparse):
                self._find_numeric_dates()
        only_texts = as_released or FEATURE_ROLES.intersection(self.roles) == {"text"}
        self.term_columns = [
            table.names[position]
            for position in self.cells
            if self.roles[position] == "text" and (only_texts or position in given)
        ]

    def reasons(self) -> dict[int, str]:
        seconds = (at for at in self.table.durations if self.roles[at] == "number")
        ids = {at: why for at, why in self.naming.items() if why and self.roles[at] == "id"}
        return ids | dict.fromkeys(seconds, "a duration, in seconds")

    def _settle_strings(self, position: int, role: Role | None) -> None:
        table = self.table
        if role is None and table.n_rows > 2 * _ID_SAMPLE:
            # A large random sample without one repeat spares us reading a million ids.
            rows = np.random.default_rng(0).choice(table.n_rows, _ID_SAMPLE, replace=False)
            sample = table.cells(position).take(rows).compact()
            shown = self._infer(position, sample) if len(sample.values) > _SAMPLE else None
            if shown == "id" and len(sample.values) == _ID_SAMPLE:
                self.roles[position] = "id"
                return
            if shown == "date":
                self._settle_dates(position)
                return
            self.naming.pop(position, None)  # the whole column has the last word
            table.durations.discard(position)
        cells = table.cells(position).compact()
        if role not in ("text", "image"):
            cells = blank_missing(cells, self.options.missing)
        if len(cells.values) == 1 and role != "image":
            role = "constant" if cells.values[0] else "empty"
        role = role or self._infer(position, cells)
        if position in table.durations and role == "number":
            table.store(position, read_durations(table, position, self.options))
        elif role == "number":
            numbers, unit = read_numbers(table, position, self.options)
            table.store(position, numbers)
            if unit:
                self.units[position] = unit
        elif role == "date":
            self._settle_dates(position)
        elif role == "category":
            cells = unify(cells)
            role = "constant" if len(cells.values) == 1 else role
        if role in ("date", "category", "text", "image"):
            self.cells[position] = cells
        self.roles[position] = role

    def _settle_dates(self, position: int) -> None:
        days, order = read_dates(self.table, position, self.options)
        self.table.store(position, days)
        self.roles[position], self.cells[position] = "date", self.table.cells(position)
        if order:
            self.date_orders[position] = order

    def _infer(self, position: int, cells: Cells) -> Role:
        present = [value for value in cells.values if value]
        spread = present[:: max(1, len(present) // _SAMPLE)]
        sample = [value for value in spread if value.lower() not in numerals.NOT_A_NUMBER]
        if self.table.declared.get(position) == "category" or self.table.is_sparse:
            sample = []  # nothing in it is parsed
        role = self._first_look(position, cells, len(present), spread, sample)
        if self._as_released:
            return role
        if any(map(durations.is_duration, sample)) and _holds_durations(sample, cells):
            self.table.durations.add(position)
            return "number"
        if any(map(dates.is_compact, sample)) and _nearly_all(_is_any_date, sample, cells):
            return "date"
        if role != "id":
            return role
        if _repeats(cells.counts()[list(map(bool, cells.values))]):
            return "category"
        is_surely_id = self.naming[position] in (_BY_NAME, _TOO_LONG)
        if is_surely_id or not _are_telling(spread) or _are_numbered(present):
            return "id"
        return "text" if any(map(str.isalpha, "".join(spread))) else "category"

    def _first_look(
        self, position: int, cells: Cells, n_values: int, spread: list[str], sample: list[str]
    ) -> Role:
        """`spread` is some of the values, and `sample` those of them that may be parsed."""
        name, n_rows = self.table.names[position], len(cells.codes)
        if n_values > 2 and all(value.isdecimal() and len(value) > 15 for value in spread):
            return self._identifier(position, _TOO_LONG)
        if sample:
            if _holds_numbers(sample, cells):
                return "number"
            if dates.are_dotted_times(cells.values) or _nearly_all(dates.is_date, sample, cells):
                return "date"
        if names.names_id(name) and n_values > 2:
            return self._identifier(position, _BY_NAME)
        varied = 2 * n_values > n_rows or n_values > FEW
        if self.table.declared.get(position) == "category" and 2 * n_values <= n_rows:
            return "category"
        if names.names_name(name) and varied:
            return self._identifier(position, "it holds names")
        if varied and (is_prose(spread) or names.names_text(name)):
            return "text"
        if self._alone and (varied or names.names_text(name)) and " " in "".join(spread):
            return "text"
        if 2 * n_values > max(n_rows, 6) and 2 * np.count_nonzero(cells.counts() == 1) > n_rows:
            return self._identifier(position, "most rows have a value of their own")
        return "category"

    def _identifier(self, position: int, reason: str) -> Role:
        if position in self.kept:
            return "category"
        self.naming[position] = reason
        return "id"

    def _leave_out_constant_numbers(self) -> None:
        table = self.table
        numeric = np.array([role in ("number", "date") for role in self.roles])
        for position, value in _among_numbers(_unvarying, table, np.flatnonzero(numeric)):
            written = self.cells.pop(position, None)  # dates
            self.roles[position] = "empty" if math.isnan(value) else "constant"
            # One value or a blank, such as a ticked box or a fee, is a category of two levels.
            if (
                not (math.isnan(value) or table.is_sparse)
                and np.isnan(table.column(position)).any()
            ):
                cells = written or Cells.of_numbers(table.column(position))
                self.roles[position] = "category"
                self.cells[position] = blank_missing(
                    cells, [*self.options.missing, *numerals.NOT_A_NUMBER]
                )

    def _leave_out_numeric_ids(self) -> None:
        table = self.table
        numeric = np.flatnonzero([role == "number" for role in self.roles])
        reasons = {
            position: _COUNTS_ROWS
            for position, _ in _among_numbers(_counters, table, numeric)
            if not (position in self.units or names.names_quantity(table.names[position]))
            and (self._as_released or position not in table.durations)
        }
        for position in sorted({0, *names.suggestive(table.names)}):
            if self.roles[position] == "number" and (reason := _why_id(table, position)):
                reasons[position] = reason
        for position in reasons.keys() - self.kept:
            self.roles[position] = self._identifier(position, reasons[position])
        for position, reason in reasons.items():
            if reason == _BY_NAME and not self._as_released:
                self._take_as_levels(position)

    def _take_as_levels(self, position: int) -> None:
        ids = self.table.column(position)
        if _repeats(np.unique(ids[~np.isnan(ids)], return_counts=True)[1]):
            self.roles[position], self.cells[position] = "category", Cells.of_numbers(ids)

    def _find_numeric_dates(self) -> None:
        table = self.table
        # A row for each day looks like a counter, until its numbers are seen to be dates.
        counters = [at for at, reason in self.naming.items() if reason == _COUNTS_ROWS]
        numeric = np.flatnonzero([role == "number" for role in self.roles])
        for position, _ in list(
            _among_numbers(_stamps, table, np.append(numeric, counters).astype(np.intp))
        ):
            name, numbers = table.names[position], table.column(position)
            if names.names_id(name) or names.names_numbering(name) or position in self.units:
                continue
            stamps, unix = dates.days_of_numbers(numbers)
            for days in (stamps, unix) if names.names_moment(name) else (stamps,):
                if np.array_equal(np.isnan(days), np.isnan(numbers)):
                    self.cells[position] = table.strings[position] = table.cells(position)
                    self.roles[position], table.exact[position] = "date", days


def is_prose(values: list[str]) -> bool:
    """Sentences, unlike codes and people's names."""
    words = [word for value in values for word in value[:400].split()]
    if not words:
        return False
    per_value = len(words) / len(values)
    capitalised = sum(word.lstrip("(\"'")[:1].isupper() for word in words) / len(words)
    lettered = sum(any(map(str.isalpha, word)) for word in words) / len(words)
    # Chinese, Japanese and Thai put no spaces between words.
    unspaced = sum(letter >= "\u0e00" for word in words for letter in word) / len(values)
    return unspaced >= 8 or (lettered > 0.4 and per_value >= (7 if capitalised > 0.7 else 3))


def _holds_numbers(sample: list[str], cells: Cells) -> bool:
    # A few values with a unit, such as 36 months and 60 months, are levels.
    bare = numerals.without_unit(sample)[0] if len(sample) > 8 else sample
    numbers = {text: own for text, own in zip(sample, bare, strict=True) if numerals.is_number(own)}
    # Mostly fractions means a measurement, whatever words are among them: codes have none.
    fractions = sum(not number.isdecimal() for number in numbers.values())
    if fractions >= max(8, 0.8 * len(sample)):
        return True
    return _nearly_all(numbers.__contains__, sample, cells)


def _holds_durations(sample: list[str], cells: Cells) -> bool:
    def holds(value: str) -> bool:
        return value == "0" or durations.is_duration(value)

    return _nearly_all(holds, sample, cells) and durations.are_lengths(cells.values)


def _is_any_date(text: str) -> bool:
    return dates.is_compact(text) or dates.is_date(text)


def _are_telling(values: list[str]) -> bool:
    n_telling = sum(bool(_TELLING.fullmatch(value[:200])) for value in values)
    return n_telling >= 0.9 * len(values) or 2 * sum(" " in value for value in values) > len(values)


def _are_numbered(values: list[str]) -> bool:
    """Like Patient 1, Patient 2: a few labels with a counter. It would give away the file's order.

    Amounts that lie as close together repeat, and so never come here.
    """
    found = list(filter(None, map(_NUMBERED.fullmatch, values[:_ID_SAMPLE])))
    labels = {(each[1], each[3]) for each in found}
    if len(found) < 0.9 * min(len(values), _ID_SAMPLE) or len(labels) > FEW:
        return False
    gaps = np.diff(np.unique([int(each[2]) for each in found]))
    # Only the first values are examined, and in a shuffled file those lie further apart.
    return bool(len(gaps) and np.median(gaps) <= _COUNTER_GAP * len(values) / len(found))


def _repeats(counts: np.ndarray) -> bool:
    return bool(counts[counts > 1].sum() >= _SHARED * counts.sum())


def _nearly_all(holds: Callable[[str], bool], sample: list[str], cells: Cells) -> bool:
    """Whether the values that fail the test are few enough to be mistakes, which are then reported.

    In a column with few values they are levels instead, as `3+` is beside 0, 1 and 2.
    """
    strays = [value for value in sample if not holds(value)]
    if not strays or len(sample) > FEW + 10 * len(strays):
        return True
    if len(sample) - len(strays) < 8 or len(strays) > 0.2 * len(sample):
        return False
    if len(cells.values) > 2 * _SAMPLE:
        return len(strays) <= 0.05 * len(sample)
    return bool(cells.where(set(strays).__contains__).mean() <= 0.05)


def _among_numbers(
    find: Callable[[Any, np.ndarray], Iterable[tuple[int, float]]],
    table: RawTable,
    positions: np.ndarray,
) -> Iterator[tuple[int, float]]:
    """What `find` finds in these columns, each taken with all the digits that the table has."""
    is_exact = np.isin(positions, list(table.exact))
    yield from find(table.numbers, positions[~is_exact])
    for position in positions[is_exact].tolist():
        for _, value in find(table.exact[position][:, None], np.zeros(1, np.intp)):
            yield position, value


def _unvarying(numbers: Any, positions: np.ndarray) -> Iterator[tuple[int, float]]:
    """Each constant column with its value, NaN if empty. A column is read until it varies."""
    if not isinstance(numbers, np.ndarray):
        filled = numbers.tocsc()
        low, high = (ends.toarray().ravel() for ends in (filled.nanmin(0), filled.nanmax(0)))
        low, high = low[positions], high[positions]
    else:
        low = high = np.full(len(positions), np.nan)
        start, step = 0, 16
        while start < len(numbers) and len(positions):
            block = numbers[start : start + step, positions]
            low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
            alike = ~(low < high)
            positions, low, high = positions[alike], low[alike], high[alike]
            start, step = start + step, max(16, min(4 * step, 2**22 // (len(positions) + 1)))
    alike = ~(low < high)
    return zip(positions[alike].tolist(), low[alike].tolist(), strict=True)


def _stamps(numbers: np.ndarray, positions: np.ndarray) -> list[tuple[int, float]]:
    """The columns whose first rows may be dates such as 20150504, or Unix times."""
    for n_first in (1, 16, 1024):
        block = numbers[:n_first, positions]
        positions = positions[~((block < 19e6) | (block > np.floor(block))).any(axis=0)]
    block = numbers[:16, positions].astype(float)
    is_none = np.isnan(np.fmax(*dates.days_of_numbers(block))) & ~np.isnan(block)
    return [(position, math.nan) for position in positions[~is_none.any(axis=0)].tolist()]


def _counters(numbers: Any, positions: np.ndarray) -> list[tuple[int, float]]:
    """The columns of whole numbers that lie too close together for their lack of ties.

    A measurement, sorted or not, repeats values when they are that close; a counter does not.
    Each comes with its first value.
    """
    n_rows = numbers.shape[0]
    if n_rows < 10 or not isinstance(numbers, np.ndarray):
        return []
    for n_first in (4, 64, 1024):  # cheap looks at the first rows rule out most columns
        block = np.sort(numbers[:n_first, positions], axis=0)
        ties = (np.diff(block, axis=0) == 0).sum(axis=0)
        positions = positions[~(block > np.floor(block)).any(axis=0) & (ties <= n_first / 4)]
    found, step = [], _BLOCK // n_rows + 1
    for start in range(0, len(positions), step):
        chunk = positions[start : start + step]
        found += chunk[_are_counters(np.ascontiguousarray(numbers.T[chunk]))].tolist()
    return [(position, numbers[0, position]) for position in found]


def _are_counters(columns: np.ndarray) -> np.ndarray:
    n_rows = columns.shape[1]
    steps, gaps = np.diff(columns), np.diff(np.sort(columns))
    in_order = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    close = (gaps <= min(n_rows / 10, 10)).mean(axis=1) >= 0.5
    # Shuffled, or with a few repeats, only consecutive numbers are evidence enough.
    consecutive = ((gaps == 1).mean(axis=1) > 0.5) & ((gaps > 0).mean(axis=1) > 0.9)
    return (in_order & close) | (consecutive & (n_rows >= 40))


def _why_id(table: RawTable, position: int) -> str | None:
    """Whole numbers that are an identifier by their name, or by standing first without one."""
    name = table.names[position]
    values = table.column(position)[:20_000]
    values = values[np.isfinite(values)]
    if len(values) == 0 or (values != np.floor(values)).any():
        return None
    distinct = len(np.unique(values))
    if names.names_id(name) and distinct > 2:
        return _BY_NAME
    if distinct < 0.9 * len(values):
        return None
    if names.names_numbering(name) or names.names_name(name):
        return "it numbers the rows"
    if position > 0:
        return None
    if name == "1" and table.has_header:
        return "it has no name and numbers the rows"
    others = np.abs(table.numbers[:100, 1:100])
    if not table.has_header and not table.is_sparse and np.median(values) >= 1e5:
        return "it numbers the rows" if not (others >= 1e4).any() else None
    return None
