"""Parquet."""

from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, spell_value
from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.request import Request
from swarm_ray.data.table import Table, check_size, column_names
from swarm_ray.errors import InputError


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:4096]


def read_parquet(data: bytes, source: str, request: Request) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    from swarm_ray.data.formats.arrow_columns import copy_numbers

    with reading(source, "Parquet file"):
        file = ParquetFile(pa.BufferReader(data))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        names = column_names(table.column_names)
        if not table.num_rows:
            raise InputError(f"{source} has no rows")
        strings = {
            position: _cells(column)
            for position, column in enumerate(table.columns)
            if not _is_number(column, column.type)
        }
    found = Table(source, names, np.zeros(table.shape, order="F"), strings)
    copy_numbers(table, sorted(set(range(len(names))) - set(strings)), found.numbers)
    for position, name in enumerate(names):
        if name.startswith("__index_level_"):  # how pandas saves its row labels
            found.declared[position] = "id"
    return found


def _is_number(column: Any, kind: Any) -> bool:
    from pyarrow import compute, types

    if types.is_integer(kind) and kind.bit_width == 64:  # a long id would lose digits as a float
        return (compute.max(column).as_py() or 0) < 2**53
    return types.is_integer(kind) or types.is_float32(kind) or types.is_float64(kind)


def _cells(column: Any) -> Cells:
    from pyarrow import timestamp, types

    from swarm_ray.data.formats.arrow_columns import arrow_cells

    if types.is_string(column.type) or types.is_large_string(column.type):
        return arrow_cells(column.dictionary_encode(null_encoding="encode")).map(spell_value)
    if types.is_timestamp(column.type):  # Arrow needs pandas to hand over nanoseconds
        column = column.cast(timestamp("us", column.type.tz), safe=False)
    return Cells.of(map(spell_value, column.to_pylist()))
