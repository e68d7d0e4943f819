"""Dates and durations from their text, since the three databases share no function for them."""

from string import ascii_lowercase, digits

from swarm_ray.data.dates import DateOrder
from swarm_ray.data.durations import SECONDS
from swarm_ray.export.sql.query import Query, among, case, literal
from swarm_ray.export.sql.texts import DIGITS, as_number, split

_DECIMAL = literal(digits + ".")
_DAY = 86400


def days(query: Query, text: str, order: DateOrder | None) -> str:
    """Since 1970, or NULL for a text in no known form."""
    first, rest = split(query, text)
    fields, left = [], _with_three_fields(query, text, first, rest)
    for _ in range(3):
        field, left = split(query, left)
        fields.append(query.let(as_number(field)))
        left = query.let(f"SUBSTR({left}, 2)")
    year, month, day = _in_order(query, fields, order)
    start, end = (_month_start(query, year, each) for each in (month, f"({month} + 1)"))
    is_date = f"{month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {end} - {start}"
    seconds = f"({start} + {day} - 1) * {_DAY} + {_time_of_day(query, left)}"
    unix = query.let(case([(among(rest, ["", ".0"]), as_number(first))]))
    branches = [
        (f"{unix} BETWEEN 3.156e8 AND 4.1e9", unix),  # from 1980 to 2099
        (f"{unix} BETWEEN 3.156e11 AND 4.1e12", f"{unix} / 1000"),
        (is_date, seconds),
    ]
    return query.let(f"{case(branches)} / {_DAY}")


def _with_three_fields(query: Query, text: str, first: str, rest: str) -> str:
    """20240301, 14:30, 2024-03 and 03/2024 are respelled as dates with separators."""
    compact = f"SUBSTR({text}, 1, 4) || '-' || SUBSTR({text}, 5, 2) || '-' || SUBSTR({text}, 7, 2)"
    clock = f"LTRIM(SUBSTR({first}, 9) || REPLACE({rest}, '.0', ''), 't _')"
    branches = [
        (f"LENGTH({first}) IN (8, 12, 14)", f"{compact} || ' ' || {clock}"),
        (f"{rest} LIKE ':%'", f"'1970-01-01 ' || {text}"),
        (f"{text} LIKE '____-__' AND LENGTH({first}) = 4", f"{text} || '-01'"),
        (
            f"{rest} LIKE '/____' AND {rest} NOT LIKE '/%/%'",
            f"SUBSTR({rest}, 2) || '-' || {first} || '-01'",
        ),
    ]
    return query.let(case(branches, text))


def _in_order(query: Query, fields: list[str], order: DateOrder | None) -> list[str]:
    """Year, month and day. A year of two digits is from 1940 to 2039."""
    first, second, third = fields
    year = case(
        [(f"{third} < 40", f"{third} + 2000"), (f"{third} < 100", f"{third} + 1900")], third
    )
    year_last = {"day-first": [year, second, first], "month-first": [year, first, second]}
    pairs = zip(fields, year_last.get(order or "", ["NULL"] * 3), strict=True)
    return [query.let(case([(f"{first} > 999", iso)], other)) for iso, other in pairs]


def _month_start(query: Query, year: str, month: str) -> str:
    """In days since 1970. The year is counted from March, so that a leap day is its last."""
    years = query.let(f"{year} + FLOOR(({month} - 3) / 12)")
    months = f"{month} - 3 + 12 * ({year} - {years})"
    leap_days = f"FLOOR({years} / 4) - FLOOR({years} / 100) + FLOOR({years} / 400)"
    return query.let(f"365 * {years} + {leap_days} + FLOOR((153 * ({months}) + 2) / 5) - 719468")


def _time_of_day(query: Query, text: str) -> str:
    """Seconds since midnight in UTC, from the likes of 143000, 2:30 pm and 14:30:00.5+01:00."""
    padded = case([(f"{text} LIKE '_:%'", f"'0' || {text}")], text)
    clock, rest = split(query, query.let(f"REPLACE(REPLACE({padded}, ':', ''), ' ', '')"))
    fraction, zone = split(query, rest, _DECIMAL)
    seconds = _clock_seconds(query, clock)
    offset, after_offset = split(query, query.let(f"SUBSTR({zone}, 2)"))
    shift = _clock_seconds(query, offset)
    branches = [
        (f"LENGTH({clock}) NOT IN (0, 4, 6) OR {seconds} >= {_DAY}", "NULL"),
        (among(zone, ["", "z", "utc", "gmt"]), "0"),
        (f"{zone} = 'am'", case([(f"{clock} LIKE '12%'", "-43200")], "0")),
        (f"{zone} = 'pm'", case([(f"{clock} < '12'", "43200")], "0")),
        (f"{zone} LIKE '+%' AND {after_offset} = ''", f"-{shift}"),
        (f"{zone} LIKE '-%' AND {after_offset} = ''", shift),
    ]
    fraction = as_number(f"'0' || {fraction}")
    return query.let(f"{seconds} + {fraction} + {case(branches)}")


def _clock_seconds(query: Query, clock: str) -> str:
    """From hh, hhmm or hhmmss."""
    pairs = (as_number(f"SUBSTR({clock} || '000000', {start}, 2)") for start in (1, 3, 5))
    return query.let("{} * 3600 + {} * 60 + {}".format(*pairs))


def seconds(query: Query, text: str) -> str:
    """Of up to four amounts with units, and then perhaps a clock; or NULL."""
    # Months and years are left out, since the m of 2y 3m is no minute.
    units = [(literal(unit), literal(size)) for unit, size in SECONDS.items() if size <= 7 * _DAY]
    left, parts = query.let(f"REPLACE(REPLACE({text}, 'pt', ''), ' ', '')"), []
    for _ in range(4):
        amount, rest = split(query, left, _DECIMAL)
        unit, rest = split(query, rest, literal(ascii_lowercase))
        has_no_unit = f"{unit} = ''"
        part = f"{as_number(amount)} * {case(units, of=unit)}"
        parts.append(query.let(case([(has_no_unit, "0")], part)))
        left = query.let(case([(has_no_unit, left)], f"LTRIM({rest}, ',')"))
    clock = "0"
    for _ in range(3):
        amount, rest = split(query, left, _DECIMAL)
        clock = query.let(f"COALESCE({clock} * 60 + {as_number(amount)}, {clock})")
        left = query.let(f"LTRIM({rest}, ':')")
    is_read = f"{left} = '' AND {text} <> LTRIM({text}, {DIGITS} || 'pt')"
    return query.let(case([(is_read, " + ".join([*parts, clock]))]))
