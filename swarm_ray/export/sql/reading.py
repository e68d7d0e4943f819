"""Reads the user's columns as `predict` does, whatever type the database gave them.

Each is cast to text first, since that is the one cast that every type allows.
"""

from string import ascii_lowercase, digits

from swarm_ray.data import Schema
from swarm_ray.data.numerals import LARGEST_NUMBER, NOT_A_NUMBER, numbers_among, parse_number
from swarm_ray.data.spelling import fold, missing_marks
from swarm_ray.export.sql import times
from swarm_ray.export.sql.query import Query, among, case, double, literal, total
from swarm_ray.export.sql.texts import DIGITS, replaced, tidied

# A loader may take any such pair for booleans, which a database then spells in its own way.
_TRUTHS = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0")]
_DECORATIONS = ["usd", "eur", "gbp", "chf", *"%), '’\xa0\u202f"]
_SAME_SIGNS = dict.fromkeys("€£¥₹₽₩₺", "$") | dict.fromkeys("(−–", "-")
_IS_SQLITE = "CAST(1 = 1 AS TEXT) = '1'"


class Reader:
    def __init__(self, query: Query, schema: Schema) -> None:
        self._query, self._schema = query, schema
        self._unreadable: dict[str, str] = {}  # for each column, a 1 in the rows where it is so
        self.sources: dict[str, str] = {}  # the column of each expression that `text` gave

    def text(self, name: str) -> str:
        query = self._query
        text = tidied(query, self._as_text(name))
        levels = {fold(level): literal(level) for level in self._schema.levels.get(name, [])}
        has_blank = levels.pop("", None)
        if pair := next((each for each in _TRUTHS if levels and levels.keys() <= {*each}), None):
            true, false = (levels.get(word, literal(word)) for word in pair)
            branches = [("'true'", true), ("'1'", true), ("'false'", false), ("'0'", false)]
            text = query.let(case(branches, text, of=text))
        elif has_blank and len(levels) == 1:
            text = self._amount_or_blank(name, text, *levels.popitem())
        self.sources[text] = name
        return text

    def number(self, name: str) -> str:
        query, schema, text = self._query, self._schema, self._lowered(name)
        if schema.features.get(name) == "date":
            value = times.days(query, text, schema.date_orders.get(name))
            self._require(name, value)
        elif name in schema.durations:
            value = query.let(f"COALESCE({self._amount(name)}, {times.seconds(query, text)})")
            self._require(name, value)
        else:
            value = self._amount(name)
        is_missing = f"ABS({value}) >= {literal(LARGEST_NUMBER)}"
        if codes := numbers_among(schema.options.file.missing):
            is_missing += f" OR {among(value, codes)}"
        return query.let(case([(is_missing, "NULL")], value))

    def _amount_or_blank(self, name: str, text: str, folded: str, level: str) -> str:
        """A column of one amount or a blank was read as numbers in training, where $50 was 50."""
        if not (amount := parse_number(folded, "point")):
            return text
        is_amount = f"ABS({self._amount(name)} / {literal(amount)} - 1) < 1e-6"
        is_blank = among(f"LOWER({text})", sorted(NOT_A_NUMBER))
        return self._query.let(case([(is_amount, level), (is_blank, "''")], text))

    def _require(self, name: str, value: str) -> None:
        """`predict` knows more forms of dates and durations, so a digit must not go unread."""
        text = self._lowered(name)
        without_digits = replaced(self._query, text, dict.fromkeys(digits, ""))
        is_unread = f"{value} IS NULL AND {without_digits} <> {text}"
        self._unreadable[name] = self._query.let(case([(is_unread, "1")], "0"))

    def if_readable(self, value: str) -> str:
        count = self._query.let(total(list(self._unreadable.values())))
        return self._query.let(case([(f"{count} = 0", value)])) if self._unreadable else value

    def _as_text(self, name: str) -> str:
        return self._query.let(f"COALESCE(CAST({self._query.column(name)} AS TEXT), '')")

    def _lowered(self, name: str) -> str:
        text = self._query.let(f"LOWER(TRIM({self._as_text(name)}))")
        if marks := self._schema.options.file.missing:
            return self._query.let(case([(among(text, sorted(missing_marks(marks))), "''")], text))
        return text

    def _amount(self, name: str) -> str:
        """As in `predict`, a cell that is no number is missing."""
        query, schema, text = self._query, self._schema, self._lowered(name)
        bare = text
        if (schema.options.file.decimal or schema.decimal) == "comma":
            with_point = replaced(query, text, {".": "", ",": "."})
            bare = query.let(case([(f"{text} LIKE '%,%'", with_point)], text))
        spare = dict.fromkeys([schema.units.get(name, "%").lower(), *_DECORATIONS], "")
        signed = _without_currency(query, replaced(query, bare, spare | _SAME_SIGNS))
        sign = case([(f"{signed} LIKE '-%' OR {signed} LIKE '%-'", "-1")], "1")
        bare = query.let(f"RTRIM(LTRIM({signed}, '+-'), '-')")
        hundred = case([(f"REPLACE({text}, '%', '') <> {text}", "100")], "1")
        # SQLite spells a float with 15 digits, unless it is asked for more.
        exact = case([(_IS_SQLITE, f"FORMAT('%!.20e', {query.column(name)})")], text)
        branches = [
            (_is_plain(text), double(exact)),
            (_is_plain(bare), f"{sign} * {double(bare)} / {hundred}"),
            (f"{text} = 'true'", "1"),
            (f"{text} = 'false'", "0"),
        ]
        return query.let(case(branches))


def _without_currency(query: Query, text: str) -> str:
    """Its sign is a $ by now, which may follow two letters, as in US$."""
    rest = query.let(f"TRIM({text}, {literal(digits + '.+-')})")
    is_currency = f"LENGTH({rest}) <= 3 AND LTRIM({rest}, {literal(ascii_lowercase)}) = '$'"
    return query.let(f"REPLACE({text}, {case([(is_currency, rest)], literal('$'))}, '')")


def _is_plain(text: str) -> str:
    """Whether it is a number such as -1.5 or 2e-07."""
    after_whole = f"LTRIM(LTRIM({text}, '+-'), {DIGITS})"
    exponent = f"RTRIM(LTRIM(LTRIM({after_whole}, '.'), {DIGITS}), {DIGITS})"
    has_digits = f"TRIM({text}, 'e') = {text} AND RTRIM({text}, '+-.') <> ''"
    return f"{among(exponent, ['', 'e', 'e+', 'e-'])} AND {has_digits}"
