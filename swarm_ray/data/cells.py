"""A column of strings, stored so that each distinct value is examined once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

EXACT_AS_FLOAT = 2**53  # from here on a whole number, such as a long id, loses digits as a float


def new_coder() -> defaultdict:
    """A dictionary that numbers its keys as they are first asked for."""
    return defaultdict(count().__next__)


def spell_number(value: float) -> str:
    """The shortest spelling: 3 for 3.0, and nothing for NaN."""
    return "" if value != value else repr(value).removesuffix(".0")


def spell_value(value: object) -> str:
    """Any cell as a text file would hold it. Every library's missing value is empty."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating):
        return spell_number(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    spelled = str(value)
    return "" if spelled in ("None", "<NA>", "NaT") else spelled


class Cells:
    def __init__(self, values: list[str], codes: np.ndarray) -> None:
        self.values = values  # distinct; after `take`, some may be unused
        self.codes = codes  # for each row, its place in `values`

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Cells":
        coder = new_coder()
        codes = np.fromiter(map(coder.__getitem__, strings), np.int32)
        return cls(list(coder), codes)

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Cells":
        distinct, codes = np.unique(numbers, return_inverse=True)
        return cls([spell_number(value) for value in distinct.tolist()], codes.astype(np.int32))

    @classmethod
    def of_codes(cls, distinct: list, codes: np.ndarray) -> "Cells":
        """From values of any type, and each row's place among them; -1 is a missing value."""
        spelled = cls.of([*map(spell_value, distinct), ""])
        return cls(spelled.values, spelled.codes[codes]).compact()

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.values, self.codes[rows])

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    def compact(self) -> "Cells":
        """Without the values that no row uses."""
        used = np.zeros(len(self.values), bool)
        used[self.codes] = True
        if used.all():
            return self
        values = [self.values[code] for code in np.flatnonzero(used).tolist()]
        return Cells(values, (np.cumsum(used, dtype=np.int32) - 1)[self.codes])

    def compact_storage(self) -> "Cells":
        """As `compact`, for a column whose values may never be asked for."""
        return self.compact()

    def plain_numbers(self) -> np.ndarray | None:
        """Each row's number, where a compiled parser can read them all; NaN if empty."""
        return None

    def plain_dates(self) -> np.ndarray | None:
        """Likewise for ISO 8601 dates, as days since 1970."""
        return None

    def map(self, respell: Callable[[str], str]) -> "Cells":
        respelled = list(map(respell, self.values))
        if respelled == self.values:
            return self
        merged = Cells.of(respelled)
        return Cells(merged.values, merged.codes[self.codes])

    def where(self, holds: Callable[[str], bool]) -> np.ndarray:
        """A mask of the rows whose value passes the test."""
        return np.fromiter(map(holds, self.values), bool, len(self.values))[self.codes]

    def contains(self, text: str) -> bool:
        return any(text in value for value in self.values)

    def first_row(self, value: str) -> int:
        return int(np.argmax(self.codes == self.values.index(value)))

    def strings(self, dtype: type = object) -> np.ndarray:
        return np.array(self.values, dtype=dtype)[self.codes]
