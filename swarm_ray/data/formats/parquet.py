"""Parquet."""

from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import Request
from swarm_ray.data.table import Table, check_size


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:4096]


def read_parquet(data: bytes, source: str, request: Request) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with reading(source, "Parquet file"):
        file = ParquetFile(pa.BufferReader(data))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        stored = file.read()
        stored.validate(full=True)
        table = table_of_columns(source, stored.column_names, stored.columns)
        index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    for position, name in enumerate(stored.column_names):
        if name in index:
            table.declared[position] = "id"
    return table
