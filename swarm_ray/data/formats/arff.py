"""Weka's ARFF, dense and sparse."""

import io
import re
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, spell_value
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable, column_names
from swarm_ray.errors import InputError

_START = re.compile(rb"(?:[ \t]*(?:%[^\n]*)?\r?\n)*+[ \t]*@relation\s", re.IGNORECASE)
_DATA = re.compile(r"(?im)^[ \t]*@data\s*?\n\s*(\{)?")
# liac-arff knows no dates, cuts the fraction off an `integer`, and wants a space after a keyword.
_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)[ \t]*(.*)""")
# Weka also allows a comment after a value, and tabs between values. Quoted text is left alone.
_QUOTED = r"""('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_COMMENT = re.compile(rf"{_QUOTED}|(?<!\S)%.*")
_TAB = re.compile(rf"{_QUOTED}|(?<=[^\s,{{]) *\t[ \t]*(?=[^\s,}}])")
_TYPES = {"date": "string", "integer": "numeric"}


def is_arff(data: bytes, request: ReadRequest) -> bool:
    return _START.match(data) is not None


def read_arff(data: bytes, source: str, request: ReadRequest) -> RawTable:
    import arff

    text = data.decode().replace("\r\n", "\n")
    text = _COMMENT.sub(lambda found: found[1] or "", text) if "%" in text else text
    start = _DATA.search(text)
    if start is None:
        raise InputError(f"{source} has no @data line, so no rows")
    header = _ATTRIBUTE.sub(_plain_attribute, text[: start.start()])
    header = re.sub(r"(?im)^[ \t]*@relation\s.*", "@relation data", header)
    sparse = start[1] is not None
    body = text[start.start() :]
    body = body.replace("\t", " ") if sparse else _commas_for_tabs(body)
    try:
        parsed = arff.load(
            io.StringIO(header + body), return_type=arff.LOD if sparse else arff.DENSE
        )
    except (arff.ArffException, ValueError, IndexError) as error:
        where = f", line {error.line}" if hasattr(error, "line") else ""
        why = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        raise InputError(f"{source}{where}: not valid ARFF ({why}); correct it") from None
    names, kinds = map(list, zip(*parsed["attributes"], strict=True))
    if sparse:
        table = _sparse_table(source, names, kinds, parsed["data"])
    else:
        table = table_of_columns(source, names, list(zip(*parsed["data"], strict=True)))
    nominal = [position for position in table.strings if isinstance(kinds[position], list)]
    table.declared = dict.fromkeys(nominal, "category")
    if len(names) - 1 in nominal:
        table.default_target = len(names) - 1
    return table


def _plain_attribute(found: re.Match[str]) -> str:
    kind = found[2].strip()
    first = kind.split()[0].lower() if kind else ""
    kind = _commas_for_tabs(kind) if kind.startswith("{") else _TYPES.get(first, first)
    return f"@attribute {found[1]} {kind}"


def _commas_for_tabs(text: str) -> str:
    return _TAB.sub(lambda found: found[1] or ",", text) if "\t" in text else text


def _sparse_table(source: str, names: list[str], kinds: list[Any], rows: list[dict]) -> RawTable:
    """An omitted value is zero, or the first of an attribute's levels."""
    from scipy.sparse import csr_matrix

    edges = (0, len(names) - 1)
    spelled: dict[int, list[str]] = {}
    for position, kind in enumerate(kinds):
        if kind == "STRING" or (
            isinstance(kind, list) and (position in edges or not _counts(kind))
        ):
            spelled[position] = [kind[0] if isinstance(kind, list) else ""] * len(rows)
    values, columns, ends = [], [], [0]
    for number, row in enumerate(rows):
        for position, value in row.items():
            if position in spelled:
                spelled[position][number] = spell_value(value)
            else:
                values.append(np.nan if value is None else float(value))
                columns.append(position)
        ends.append(len(values))
    numbers = csr_matrix((values, columns, ends), shape=(len(rows), len(names)), dtype=float)
    strings = {position: Cells.of(cells) for position, cells in spelled.items()}
    return RawTable(source, column_names(names), numbers, strings)


def _counts(levels: list[str]) -> bool:
    """Whether the levels are like {0,1}, which needs no column for each."""
    return len(levels) == 2 and levels[0] == "0" and levels[1].isdecimal()
