"""Numbers as people write them: 1.234,5   $1,200   12 %   (3.5)"""

import math
import re
from collections.abc import Iterable, Sequence
from statistics import mode
from typing import Literal

from swarm_ray.data.spelling import MISSING

DecimalMark = Literal["point", "comma"]

STATE_MARK = "add --set file.decimal=comma or --set file.decimal=point"
LARGEST_NUMBER = 1e150  # the square of anything larger overflows when a column is standardised
NOT_A_NUMBER = MISSING | {
    *("-", "--", "---", "–", "—", ".", "..", "...", "*", "none", "nil", "missing", "unknown"),
    *("n.a.", "n.a", "n.d.", "nd", "n/d", "k.a.", "#div/0!", "#value!", "#num!", "#null!", "#ref!"),
    *("#name?", "#nv", "inf", "+inf", "-inf", "infinity", "-infinity", "-nan"),
}

_SAME_MARK = str.maketrans("−–－．，٫٬’\u00a0\u202f\u2009", "---.,.''   ", "\u200b\u200e\u200f")
_MONEY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩₺]|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[+-])? ?{_MONEY}? ?(?P<inner>[+-])?"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?P<exponent>[eE][+-]?\d+)?"
    rf" ?(?:{_MONEY}|(?P<percent>%))?(?(open)\)|(?P<after>-)?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|(?!0)\d{{1,3}}(?:[{group}' ]\d\d)*(?:[{group}' ]\d{{3}})+)(?:[{point}]\d*)?"
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}
_WITH_UNIT = re.compile(r"[+-]?[\d.,]+((?:\s|\s?°)[^\W\d][\w/]{0,7})")
_TO_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}


def parse_number(text: str, mark: DecimalMark) -> float | None:
    """NaN for a missing value, and None for text that is no number with this decimal mark."""
    text = text.strip()
    if text.lower() in NOT_A_NUMBER:
        return math.nan
    found = _DECORATED.fullmatch(text.translate(_SAME_MARK)) if len(text) < 400 else None
    if not found or not _DIGITS[mark].fullmatch(found["digits"]):
        return None
    digits = found["digits"].translate(_TO_PLAIN[mark])
    if digits == ".":
        return None
    value = float(digits + (found["exponent"] or ""))
    if value >= LARGEST_NUMBER:
        return math.nan
    negative = found["open"] or "-" in (found["sign"], found["inner"], found["after"])
    return (-value if negative else value) / (100 if found["percent"] else 1)


def is_number(text: str) -> bool:
    value = parse_number(text, "point")
    if value is None:
        value = parse_number(text, "comma")
    return value is not None and not math.isnan(value)


def numbers_among(texts: Iterable[str]) -> list[float]:
    return [value for text in texts if (value := parse_number(text, "point")) is not None]


def unit_of(text: str) -> str:
    """Empty unless this is a number with a unit."""
    found = _WITH_UNIT.fullmatch(text.strip())
    return found[1].strip() if found else ""


def without_unit(texts: Sequence[str]) -> tuple[Sequence[str], str]:
    """The texts without the unit that half of them or more end in, such as `kg`; and that unit."""
    spread = texts[:: len(texts) // 300 + 1]
    filled = [text for text in spread if text.lower() not in NOT_A_NUMBER]
    units = [found[1].strip() for found in map(_WITH_UNIT.fullmatch, filled) if found]
    unit = mode(units) if units else ""
    if not unit or 2 * units.count(unit) < len(filled):
        return texts, ""
    suffix = re.compile(rf"(?<=[\d.,])\s*{re.escape(unit)}$")
    return [suffix.sub("", text) for text in texts], unit


def is_ambiguous(text: str) -> bool:
    """Whether this is like 1,234: a number with either mark, but not the same one."""
    if "," not in text:
        return False
    point, comma = parse_number(text, "point"), parse_number(text, "comma")
    return point is not None and comma is not None and point != comma


def shown_mark(texts: Iterable[str]) -> DecimalMark | None:
    """The mark of most of the numbers that can be read in one way only."""
    votes = 0
    for text in texts:
        if "," in text or "." in text:
            votes += (parse_number(text, "comma") is None) - (parse_number(text, "point") is None)
    return None if votes == 0 else "point" if votes > 0 else "comma"
