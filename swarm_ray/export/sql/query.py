"""Lays out expressions that build on each other as the steps of one query.

An expression is a string of SQL. `Query.let` gives a placeholder for one, to use in others.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from sqlglot import exp

from swarm_ray.errors import InputError

INFINITY = 1e308  # the three databases have no spelling of infinity in common
MOST_COLUMNS = 1600  # PostgreSQL allows 1,664
MOST_JOINS = 30  # in a step; SQLite allows 63
MOST_NESTING = 12  # of brackets and CASE, for the parser of SQLite before 3.46
MOST_TERMS = 4  # of a sum without brackets; SQLite and DuckDB allow expressions 1,000 deep
_ALL_ROWS = 10**15
# PostgreSQL expects a tenth of the rows to pass a LIMIT that is a subquery. So many such steps keep
# it from compiling a large model, which takes minutes. With more, it would plan joins for one row.
_HIDING_STEPS = 3
_PLACEHOLDER = re.compile("\0([0-9]+)\0")


def literal(value: Any) -> str:
    """A fraction has an exponent, or DuckDB would take it for a DECIMAL."""
    if isinstance(value, str):
        return _quoted(exp.Literal.string(value))
    if math.isnan(value):
        return "NULL"
    value = min(max(float(value), -INFINITY), INFINITY)
    if value.is_integer() and abs(value) < 2**31:
        return str(int(value))
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def identifier(name: str) -> str:
    return _quoted(exp.to_identifier(name, quoted=True))


def _quoted(text: exp.Literal | exp.Identifier) -> str:
    if "\0" in text.name:
        raise InputError(f"SQL cannot hold the NUL in {text.name!r}; remove it, and run again")
    return text.sql(copy=False)


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def among(value: str, options: Iterable[Any]) -> str:
    return f"{value} IN ({', '.join(map(literal, options))})"


def case(branches: Iterable[tuple[str, str]], default: str = "NULL", of: str = "") -> str:
    """The value of the first branch whose condition holds, or whose key is equal to `of`."""
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE {of}{' ' * bool(of)}{whens} ELSE {default} END" if whens else default


def matches(code: str, key: str) -> str:
    """A join's condition of equality, in a form that the planners handle well.

    SQLite builds no index for a key that was cast, so COALESCE hides that. Without BETWEEN,
    PostgreSQL expects each join to multiply the rows.
    """
    return f"{code} = COALESCE({key}, NULL) AND {code} BETWEEN {key} AND {key}"


def total(terms: Sequence[str]) -> str:
    if len(terms) <= MOST_TERMS:
        return " + ".join(terms) or "0"
    starts = range(0, len(terms), MOST_TERMS)
    return total([f"({total(terms[at : at + MOST_TERMS])})" for at in starts])


class _Column(NamedTuple):
    step: int
    sql: str
    join: str


class Query:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}  # of the expressions, each after those that it uses
        self._joins: dict[str, str] = {}  # for the expressions that read another table
        self._tables: dict[str, str] = {}  # each one's name, by its definition

    def let(self, sql: str) -> str:
        if _PLACEHOLDER.fullmatch(sql):
            return sql
        return f"\0{self._numbers.setdefault(sql, len(self._numbers))}\0"

    def column(self, name: str) -> str:
        """With its table's name, since SQLite takes an unknown name alone for a string."""
        return self.let(f"data.{identifier(name)}")

    def table(self, columns: Sequence[str], body: str, repeated: str = "") -> str:
        """The name of a new table. The query `repeated` adds rows from those of `earlier`."""
        name = f"table_{len(self._tables) + 1}"
        if repeated:
            body += f"\n  UNION ALL {repeated}".replace("FROM earlier", f"FROM {name}")
        return self._tables.setdefault(f"({', '.join(columns)}) AS (\n  {body})", name)

    def constants(self, rows: Iterable[Sequence[str]], width: int) -> str:
        """The name of a table of these rows, each of which has a key and `width` values."""
        body = ",\n  ".join(f"({', '.join(row)})" for row in rows)
        return self.table(["code", *value_names(width)], f"VALUES {body}")

    def joined(self, table: str, key: str, width: int) -> list[str]:
        """The values in the table's row for this key, or NULL."""
        alias = f"{table}_{key.strip(chr(0))}"
        values = [f"{alias}.{name}" for name in value_names(width)]
        join = f"LEFT JOIN {table} AS {alias} ON {matches(f'{alias}.code', key)}"
        self._joins |= dict.fromkeys(values, join)
        return list(map(self.let, values))

    def select(self, outputs: list[tuple[str, str]]) -> str:
        """The whole query, which gives each value under its name."""
        final = ",\n  ".join(f"{value} AS {identifier(name)}" for name, value in outputs)
        columns = self._columns(final)
        n_steps = 1 + max(column.step for column in columns.values())
        steps, needed = [], set(_used(final))
        for step in reversed(range(n_steps)):
            made = {at: columns[at] for at in sorted(needed) if columns[at].step == step}
            hides_size = step >= n_steps - _HIDING_STEPS
            steps.append(_step(step, sorted(needed - made.keys()), made, hides_size))
            needed -= made.keys()
            needed.update(at for each in made.values() for at in _used(each.sql + each.join))
        tables = [name + definition for definition, name in self._tables.items()]
        query = ",\n".join(tables + steps[::-1])
        query = (
            f"WITH RECURSIVE\n{query}\nSELECT\n  {final}\nFROM step_{n_steps - 1}\nORDER BY place\n"
        )
        return _PLACEHOLDER.sub(r"x\1", query)

    def _columns(self, final: str) -> dict[int, _Column]:
        """An expression goes into the one that uses it. If several do, it becomes a column."""
        expressions, uses = list(self._numbers), Counter(_used(final) * 2)
        for at, sql in reversed(list(enumerate(expressions))):
            if uses[at]:
                uses.update(_used(sql) + _used(self._joins.get(sql, "")) * 2)
        columns: dict[int, _Column] = {}
        depths: dict[int, int] = {}
        joins: dict[int, set[str]] = {}
        for at in sorted(uses):
            sql, join = expressions[at], self._joins.get(expressions[at], "")
            depth = _nesting(sql) + 1
            inner = {
                each: f"({columns[each].sql})"
                for each in _used(sql)
                if uses[each] == 1 and depth + depths[each] <= MOST_NESTING
            }
            sql = _filled_in(sql, inner)
            step = 1 + max((columns[each].step for each in _used(sql + join)), default=-1)
            while join and len(joins.setdefault(step, set()) | {join}) > MOST_JOINS:
                step += 1
            if join:
                joins[step].add(join)
            columns[at] = _Column(step, sql, join)
            # What reads a table must stay in the step that has that table.
            depth += max((depths[each] for each in inner), default=0)
            depths[at] = MOST_NESTING if join or step == 0 else depth
        return columns


def value_names(width: int) -> list[str]:
    return [f"value_{number + 1}" for number in range(width)]


def _step(step: int, carried: list[int], made: dict[int, _Column], hides_size: bool) -> str:
    """No planner merges a step that has an OFFSET, which would repeat work exponentially."""
    if len(carried) + len(made) > MOST_COLUMNS:
        raise InputError(
            f"the model needs more than the {MOST_COLUMNS:,} columns that a query may have; "
            "export fewer features with --size, or export it as .onnx"
        )
    place, source = ("place", f"step_{step - 1}") if step else ("ROW_NUMBER() OVER ()", "data")
    passed = ", ".join([f"{place} AS place", *(f"x{at}" for at in carried)])
    selected = ",\n  ".join([passed, *(f"{each.sql} AS x{at}" for at, each in made.items())])
    joins = dict.fromkeys(each.join for each in made.values() if each.join)
    limit = f"LIMIT (SELECT {_ALL_ROWS})" if hides_size else f"LIMIT {_ALL_ROWS}"
    tail = "\n  ".join([f"FROM {source}", *joins, f"{limit} OFFSET 0"])
    return f"step_{step} AS (\n  SELECT {selected}\n  {tail})"


def _used(sql: str) -> list[int]:
    return list(map(int, _PLACEHOLDER.findall(sql)))


def _filled_in(sql: str, expressions: dict[int, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: expressions.get(int(found[1]), found[0]), sql)


def _nesting(sql: str) -> int:
    changes = {"(": 1, "CASE": 1, ")": -1, "END": -1}
    tokens = re.findall(r"'[^']*'|[()]|CASE|END", sql)
    return max(accumulate(changes.get(token, 0) for token in tokens), default=0)
