"""When two spellings of a name, label or category are the same thing."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np

from swarm_ray.data.cells import Cells

# In a column of any kind. "None" and "-" can be categories, so only numbers and dates lose them.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"})

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-][0-9][0-9]?)?")
_UNSEEN = "\0\ufeff\u200b\u200e\u200f"
_SAME_IN_PRINT = str.maketrans("’‘“”–−يك", "''\"\"--یک", _UNSEEN)
_INITIALS = frozenset({"m", "f", "w", "y", "n", "t", "no", "ok", "ja", "si"})


def tidy(value: str) -> str:
    """Without the differences that nobody can see."""
    if not value.isascii():
        value = unicodedata.normalize("NFC", value)
    return " ".join(value.strip(_UNSEEN).split())


def fold(value: str) -> str:
    """The key that spellings of one thing share: ` Yes` and `yes`, `1` and `1.0`."""
    # A leading apostrophe is how a spreadsheet is told that a cell is text.
    value = tidy(value).removeprefix("'")
    if not value.isascii():
        value = unicodedata.normalize("NFKC", value).translate(_SAME_IN_PRINT)
    value = value.casefold().removesuffix(".") or value
    if _NUMBER.fullmatch(value):
        whole, _, fraction = f"{Decimal(value.replace(',', '.')):f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    return value


def fold_name(name: str) -> str:
    """As `fold`, and programs swap what is between a name's words: R writes `a.b` for `a b`."""
    return re.sub(r"(?<=\w)[ _.-](?=\D)|(?<=\D)[ _.-](?=\w)", "_", fold(name))


def find_spellings(
    wanted: Sequence[str], known: Sequence[str], key: Callable[[str], str] = fold
) -> np.ndarray:
    """The place of each wanted value among the known ones, or -1. An exact match comes first."""
    exact = {value: place for place, value in enumerate(known)}
    places = np.array([exact.get(value, -1) for value in wanted], dtype=np.intp)
    unmatched = np.flatnonzero(places < 0)
    if unmatched.size:
        folded = {key(value): place for value, place in exact.items()}
        places[unmatched] = [folded.get(key(wanted[index]), -1) for index in unmatched.tolist()]
    return places


def unify(cells: Cells, known: Sequence[str] = ()) -> Cells:
    """Spell each value one way: as `known` has it, else as most rows do."""
    cells = cells.compact().map(tidy)
    if not known and len(set(map(fold, cells.values))) == len(cells.values):
        return cells
    counts = dict(zip(cells.values, cells.counts().tolist(), strict=True))
    spellings: dict[str, list[str]] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        spellings.setdefault(fold(value), []).append(value)
    keep_case = _case_is_meant(spellings, counts)
    chosen = {
        value: value if keep_case else group[0] for group in spellings.values() for value in group
    }
    for value, place in zip(cells.values, find_spellings(cells.values, known), strict=True):
        if place >= 0:
            chosen[value] = known[place]
    return cells.map(chosen.__getitem__)


def _case_is_meant(spellings: dict[str, list[str]], counts: dict[str, int]) -> bool:
    """Whether short codes are often in both cases, as genotypes are (aa, Aa). Typos are rare."""
    codes = [key for key in spellings if key]
    if not all(len(key) <= 2 for key in codes):
        return False
    return any(
        key.isalpha()
        and key not in _INITIALS
        and len(spellings[key]) > 1
        and 4 * counts[spellings[key][1]] >= counts[spellings[key][0]]
        for key in codes
    )


def missing_marks(missing: Sequence[str]) -> frozenset[str]:
    """In lower case: the usual ones, and the user's own."""
    return MISSING | {mark.strip().lower() for mark in missing}


def blank_missing(cells: Cells, missing: Sequence[str] = ()) -> Cells:
    """With every spelling of a missing value made empty, and spaces around values removed."""
    marks = missing_marks(missing)
    return cells.map(lambda value: "" if value.strip().lower() in marks else value.strip())
