"""Lengths of time, in seconds: 36:15:00   PT1H30M   1h 30m   2 days 03:00:00"""

import re
from collections.abc import Sequence

from swarm_ray.data.numerals import DecimalMark, parse_number

_DAY = 86400
_YEAR = 365.25 * _DAY
SECONDS = {
    spelling: seconds
    for spellings, seconds in {
        "y yr yrs year years": _YEAR,
        "mo mos mon mons month months": _YEAR / 12,
        "w wk wks week weeks": 7 * _DAY,
        "d day days": _DAY,
        "h hr hrs hour hours": 3600,
        "m min mins minute minutes": 60,
        "s sec secs second seconds": 1,
        "ms": 0.001,
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = r"\d+(?:[.,]\d+)?"
_PART = re.compile(rf"({_AMOUNT})\s*({'|'.join(sorted(SECONDS)[::-1])})", re.IGNORECASE)
_DURATION = re.compile(
    rf"(?P<minus>-)?P?(?P<parts>(?:T?{_PART.pattern}\.?,?\s*(?:and\s)?)*)"
    rf"(?P<clock>\+?\d+(?::[0-5]\d){{1,2}}(?:[.,]\d+)?)?",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):.*")


def parse_duration(text: str, mark: DecimalMark = "point") -> float | None:
    """A plain number is in seconds, and 45:30 is minutes and seconds. NaN if it is missing."""
    if not (found := _match(text)):
        return parse_number(text, mark)
    seconds = sum(
        _amount(part[1], mark) * SECONDS["mo" if _is_months(part) else part[2].lower()]
        for part in _PART.finditer(text, found.start("parts"), found.end("parts"))
    )
    places = found["clock"].replace(",", ".").split(":")[::-1] if found["clock"] else []
    clock = sum(float(place) * 60**power for power, place in enumerate(places))
    if not found["minus"]:
        return seconds + clock
    # Python and pandas write an hour less than nothing as -1 days +23:00:00.
    return clock - seconds if found["parts"] else -clock


def is_duration(text: str) -> bool:
    return _match(text) is not None


def are_lengths(texts: Sequence[str]) -> bool:
    """Whether the durations among these are neither all times of day, nor all in one unit."""
    units = set()
    for text in texts:
        if part := _PART.fullmatch(text):
            units.add(part[2].lower())
        if len(units) > 1 or not (part or _TIME_OF_DAY.match(text) or not is_duration(text)):
            return True
    return False


def _match(text: str) -> re.Match[str] | None:
    found = _DURATION.fullmatch(text) if len(text) < 100 else None
    return found if found and (found["parts"] or found["clock"]) else None


def _amount(digits: str, mark: DecimalMark) -> float:
    return parse_number(digits, mark) or float(digits.replace(",", "."))


def _is_months(part: re.Match[str]) -> bool:
    """As in 2y 3m and P3M; but it is minutes in 1h 30m, PT30M and 6M."""
    before = part.string[: part.start()].lower()
    may_be = re.search(r"\d\s*y", before) or part.string.lstrip("-")[0] in "Pp"
    return part[2] in "mM" and bool(may_be) and not re.search(r"\d\s*[dh]|t$", before)
