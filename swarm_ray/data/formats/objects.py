"""Columns of Python or NumPy values: from a data frame, an array, JSON or ARFF."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, spell_value
from swarm_ray.data.formats.corpus import documents_table
from swarm_ray.data.formats.request import Request
from swarm_ray.data.table import Table, check_size, column_names
from swarm_ray.errors import InputError

_EXACT_AS_FLOAT = 2**53


def table_of_columns(source: str, names: Sequence[Any], columns: list[Any], **facts: Any) -> Table:
    if not columns or not len(columns[0]):
        raise InputError(f"{source} has no rows")
    check_size(source, len(columns[0]), len(columns))
    numbers = np.zeros((len(columns[0]), len(columns)))
    strings = {}
    for position, column in enumerate(columns):
        if _is_numeric(column):
            numbers[:, position] = column
        else:
            strings[position] = Cells.of(map(spell_value, column))
    return Table(source, column_names(list(map(spell_value, names))), numbers, strings, **facts)


def _is_numeric(column: Any) -> bool:
    if isinstance(column, np.ndarray) and column.dtype != object:
        kind = column.dtype.kind
        return kind == "f" or (kind in "iu" and np.abs(column).max() < _EXACT_AS_FLOAT)
    kinds = set(map(type, column))
    return kinds <= {int, float, type(None)} and not any(
        type(value) is int and abs(value) >= _EXACT_AS_FLOAT for value in column
    )


def table_of_matrix(source: str, matrix: Any, names: Sequence[Any] | None = None) -> Table:
    """A 2-D array or a SciPy sparse matrix, copied. Without names, columns go by position."""
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"{source} must have rows and columns, but has the shape {matrix.shape}")
    sparse = hasattr(matrix, "tocsr")
    check_size(source, 0 if sparse else matrix.shape[0], matrix.shape[1])
    header = [""] * matrix.shape[1] if names is None else list(map(spell_value, names))
    if matrix.dtype.kind not in "biuf":
        if sparse or matrix.dtype.kind == "c":
            raise InputError(f"{source} holds {matrix.dtype} values; features must be real numbers")
        return table_of_columns(source, header, list(matrix.T), has_header=names is not None)
    if sparse:
        from scipy.sparse import csr_matrix

        numbers = csr_matrix(matrix, dtype=float, copy=True)
        numbers.sum_duplicates()
    else:
        numbers = np.array(matrix, dtype=float, order="C")
    return Table(source, column_names(header), numbers, {}, has_header=names is not None)


def read_memory(rows: Any, request: Request) -> Table:
    """A data frame, a dictionary of columns, a matrix, or a list of texts or records."""
    source = "the data"
    if isinstance(rows, dict):
        if len({np.shape(column)[:1] for column in rows.values()} - {()}) != 1:
            raise InputError("a dictionary must hold columns of one length")
        return table_of_columns(source, list(rows), [list(column) for column in rows.values()])
    if hasattr(rows, "columns"):
        names = list(rows.columns)
        series = [column for _, column in rows.items()] if hasattr(rows, "items") else list(rows)
        unnamed = names == list(range(len(names)))
        columns = [column.to_numpy() for column in series]
        header = [""] * len(names) if unnamed else names
        return table_of_columns(source, header, columns, has_header=not unnamed)
    if hasattr(rows, "shape") and len(rows.shape) != 1:
        return table_of_matrix(source, rows)
    rows = list(rows)
    if rows and all(isinstance(row, dict) for row in rows):
        return table_of_records(source, rows)
    if any(isinstance(row, str) for row in rows) and not any(map(np.ndim, rows[:100])):
        return documents_table(source, list(map(spell_value, rows)))
    return table_of_matrix(source, np.array(rows, dtype=object))


def table_of_records(source: str, records: list[dict[str, Any]], **facts: Any) -> Table:
    names = list({name: None for record in records for name in record})
    check_size(source, len(records), len(names))
    columns = [[record.get(name) for record in records] for name in names]
    return table_of_columns(source, names, columns, **facts)
