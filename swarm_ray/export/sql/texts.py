"""Works on text with the few functions that the three databases share. They share no regex."""

from string import digits

from swarm_ray.data.numerals import DecimalMark
from swarm_ray.export.sql.query import Query, case, double, literal

DIGITS = literal(digits)


def replaced(query: Query, text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = query.let(f"REPLACE({text}, {literal(old)}, {literal(new)})")
    return text


def leading(text: str, characters: str) -> str:
    """The run of these characters that the text starts with."""
    return f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH(LTRIM({text}, {characters})))"


def split(query: Query, text: str, characters: str = DIGITS) -> tuple[str, str]:
    """The leading run of these characters, and the rest."""
    return query.let(leading(text, characters)), query.let(f"LTRIM({text}, {characters})")


def as_number(text: str) -> str:
    """Of digits with at most one point; NULL if there are none."""
    return double(f"NULLIF(RTRIM({text}, '.'), '')")


def tidied(query: Query, text: str) -> str:
    """As `tidy`, for the usual kinds of space and up to 16 of them in a row."""
    text = replaced(query, text, dict.fromkeys("\t\n\r\xa0", " "))
    for _ in range(4):
        text = replaced(query, text, {"  ": " "})
    return query.let(f"TRIM({text}, {literal(' ' + chr(0xFEFF) + chr(0x200B))})")


def folded(query: Query, text: str) -> str:
    """As `fold`: in lower case, with plain quotes, no last full stop, and no spare zeros."""
    plain = dict(zip("’‘“”–−", "''\"\"--", strict=True))
    text = replaced(query, query.let(f"LOWER({text})"), plain)
    is_fraction = f"LTRIM(LTRIM({text}, '-'), {DIGITS}) = '.' || {_last_digits(text)}"
    branches = [
        (is_fraction, f"RTRIM(RTRIM({text}, '0'), '.')"),
        (f"{text} LIKE '_%.'", f"SUBSTR({text}, 1, LENGTH({text}) - 1)"),
    ]
    text = query.let(case(branches, text))
    is_padded = f"{text} LIKE '0%' AND LTRIM({text}, {DIGITS}) = ''"
    return query.let(case([(is_padded, f"COALESCE(NULLIF(LTRIM({text}, '0'), ''), '0')")], text))


def _last_digits(text: str) -> str:
    return f"SUBSTR({text}, LENGTH(RTRIM({text}, {DIGITS})) + 1)"


def first_number(query: Query, text: str, mark: DecimalMark) -> str:
    """What the pattern of `Amounts` finds, or NULL."""
    point, comma = ".," if mark == "point" else ",."
    others = replaced(query, text, dict.fromkeys(digits, ""))
    from_digit = query.let(f"LTRIM({text}, {others})")
    whole, rest = split(query, from_digit)
    shape = replaced(query, rest, dict.fromkeys(digits[1:], "0"))
    groups = [(f"{shape} LIKE '{f'{comma}000' * n}%'", str(4 * n)) for n in range(5, 0, -1)]
    length = query.let(case(groups, "0"))
    thousands = f"REPLACE(SUBSTR({rest}, 1, {length}), '{comma}', '')"
    after = query.let(f"SUBSTR({rest}, {length} + 2)")
    has_point = f"SUBSTR({rest}, {length} + 1, 1) = '{point}'"
    fraction = case([(has_point, leading(after, DIGITS))], "''")
    number = query.let(f"{whole} || {thousands} || '.' || {fraction}")
    sign = case([(f"{text} = '-' || {from_digit}", "-1")], "1")
    return query.let(f"{sign} * {as_number(number)}")
