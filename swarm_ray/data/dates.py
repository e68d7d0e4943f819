"""Dates and times of day, as days since 1970."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np
from dateutil.parser import parse, parserinfo

from swarm_ray.data.numerals import NOT_A_NUMBER

# What the three numbers of 10.11.12 are. With "hour-first" they are a time of day.
DateOrder = Literal["day-first", "month-first", "hour-first"]

_CALENDAR_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SERIAL = re.compile(r"[1-6][0-9]{4}(\.[0-9]+)?")  # a spreadsheet's count of days, 1927 to 2091
_SERIAL_OF_EPOCH = 25569
_LAST_SECOND = 253402300799  # of the year 9999, which databases use for "no end"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d\d){1,2}"
_YEAR_LAST = re.compile(rf"(\d\d?)([./-]) ?(\d\d?)\2 ?({_YEAR})(?!\d)")
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:{_YEAR_LAST.pattern}|\d{{4}}[./-]\d\d?[./-]\d\d?|(?:19|20)\d\d-[01]\d"
    rf"|{_DAY}[ -]{_MONTH},?[ -]{_YEAR}|{_MONTH} {_DAY},? {_YEAR}|{_MONTH}[ -]\d{{4}})"
    rf"(?:(?:t|,? ){_CLOCK})?|{_CLOCK}",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"(19|20)\d{6}[T _]\d\d:?\d\d[\d:.]*(Z|[+-][\d:]+)?")
_MONTH_YEAR = re.compile(r"(0?[1-9]|1[0-2])/((?:19|20)\d\d)")
_DIGITS = re.compile(r"[0-9]{8,14}(\.0)?")
_DOTTED_CLOCK = re.compile(r"([01]?\d|2[0-3])\.([0-5]\d)\.([0-5]\d)(?!\d|\.(?!\d{3}))")
_DOTS_AFTER_DATE = re.compile(r"(?<=[\d,][ T])\d\d?(\.\d\d){1,2}(?!\d)")


def parse_dates(texts: Sequence[str], order: DateOrder) -> list[float | None]:
    """NaN for a missing value, and None for text that is no date in this order."""
    numbers = np.array([float(text) if _DIGITS.fullmatch(text) else np.nan for text in texts])
    return [
        days if days == days or text.lower() in NOT_A_NUMBER else parse_date(text, order)
        for text, days in zip(texts, np.fmax(*days_of_numbers(numbers)).tolist(), strict=True)
    ]


def days_of_numbers(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As stamps such as 20150504 or 20150504123000, and as Unix times; NaN where they are none.

    No number is both. Unix times are in seconds or milliseconds, from 1980 to 2100.
    """
    whole = np.where((numbers >= 0) & (numbers < 1e14) & (numbers % 1 == 0), numbers, 0)
    stamp = (whole * np.select([whole < 1e8, whole < 1e12], [10**6, 100], 1)).astype(np.int64)
    year, (month, day, hour, minute, second) = (
        stamp // 10**10,
        (stamp // 100**place % 100 for place in (4, 3, 2, 1, 0)),
    )
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    date = months.astype("datetime64[D]") + (day - 1)
    is_valid = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12)
    is_valid &= (date.astype(months.dtype) == months) & (hour < 24) & (minute < 60) & (second < 60)
    days = (date.astype(np.int64) * 86400 + hour * 3600 + minute * 60 + second) / 86400
    unix = np.where(whole < 1e10, whole, whole / 1000) / 86400
    return np.where(is_valid, days, np.nan), np.where((unix > 3652) & (unix < 47482), unix, np.nan)


def parse_date(text: str, order: DateOrder) -> float | None:
    """None for text that is no date in this order."""
    if _SERIAL.fullmatch(text):
        return float(text) - _SERIAL_OF_EPOCH
    if order == "hour-first" and _DOTTED_CLOCK.match(text):
        text = text.replace(".", ":", 2)
    text = _DOTS_AFTER_DATE.sub(lambda clock: clock[0].replace(".", ":"), text)
    if found := _MONTH_YEAR.fullmatch(text):
        text = f"{found[2]}-{found[1]:0>2}-01"
    if _COMPACT.fullmatch(text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:8]}T{text[9:]}"
    elif not _DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text) if text[4:5] == "-" and len(text) > 9 else None
    except ValueError:
        moment = None
    try:
        moment = moment or _parse_spelled(text, order)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds() / 86400
    except (ValueError, OverflowError):
        return None


def spell_date(days: float) -> str:
    """To the second, and without the time of day at midnight."""
    moment = _EPOCH + timedelta(seconds=min(round(days * 86400), _LAST_SECOND))
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


class _Calendar(parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Two digits are 1940 to 2039. dateutil's own century moves with today's date."""
        return year if century_specified or year >= 100 else 1940 + (year - 40) % 100


_CALENDAR = _Calendar()


def _parse_spelled(text: str, order: DateOrder) -> datetime:
    if found := _YEAR_LAST.match(text):
        # dateutil would swap day and month in the cells where the given order fails.
        first, _, second, year = found.groups()
        day, month = (first, second) if order == "day-first" else (second, first)
        date = datetime(_CALENDAR.convertyear(int(year), len(year) == 4), int(month), int(day))
        clock = text[found.end() :]
        return parse(clock, default=date) if clock else date
    return parse(text, _CALENDAR, default=datetime(1970, 1, 1))


def is_date(text: str) -> bool:
    if _SERIAL.fullmatch(text) or is_compact(text):  # only the rest of its column can tell
        return False
    return any(parse_date(text, order) is not None for order in _CALENDAR_ORDERS)


def is_compact(text: str) -> bool:
    """Like 20150504T123000 or 05/2015, which may also be a code or a column's name."""
    has_form = _COMPACT.fullmatch(text) or _MONTH_YEAR.fullmatch(text)
    return bool(has_form) and parse_date(text, "day-first") is not None


def are_dotted_times(texts: Sequence[str]) -> bool:
    """Whether these are times such as 18.00.00. Versions and codes seldom have a part of 00."""
    spread = [text for text in texts[:: len(texts) // 500 + 1] if text.lower() not in NOT_A_NUMBER]
    clocks = [clock.groups() for clock in map(_DOTTED_CLOCK.match, spread) if clock]
    has_zero = any("00" in parts for parts in clocks)
    return has_zero and len(clocks) > max(0.8 * len(spread), sum(map(is_date, spread)))


def shown_order(texts: Sequence[str]) -> DateOrder | None:
    """The order that some date proves, by a day above 12. Dates with dots put the day first."""
    if are_dotted_times(texts):
        return "hour-first"
    for found in filter(None, map(_YEAR_LAST.match, texts)):
        if int(found[1]) > 12 or found[2] == ".":
            return "day-first"
        if int(found[3]) > 12:
            return "month-first"
    return None


def is_ambiguous(text: str) -> bool:
    found = _YEAR_LAST.match(text)
    return found is not None and int(found[1]) != int(found[3])
