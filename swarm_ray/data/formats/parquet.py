"""Parquet: one file, or a folder of parts as Spark, Dask and Arrow write them."""

import re
from pathlib import Path
from typing import Any

from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable, check_size


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:4096]


def read_parquet(data: bytes, source: str, request: ReadRequest) -> RawTable:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with reading(source, "Parquet file"):
        file = ParquetFile(pa.BufferReader(data))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        return _table(file.read(), source)


def parquet_parts(files: list[Path]) -> list[Path]:
    """The parts among a folder's files, with `part-2` before `part-10`; none in other folders."""

    def is_part(file: Path) -> bool:
        with reading(str(file), "file"), file.open("rb") as stream:
            return is_parquet(stream.read(4096))

    files = [file for file in files if not file.name.startswith("_")]  # such as _SUCCESS
    if not any(map(is_part, files[:10])):
        return []
    return sorted(
        filter(is_part, files),
        key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)),
    )


def read_parquet_parts(root: Path, parts: list[Path]) -> RawTable:
    """A sub-folder called `name=value` adds that column to the parts in it."""
    import pyarrow as pa
    from pyarrow.dataset import dataset

    with reading(str(root), "folder of Parquet parts"):
        paths = [part.as_posix() for part in parts]
        layout = {"partitioning": "hive", "partition_base_dir": root.as_posix()}
        stored = dataset(paths, **layout)
        # Arrow would keep only the first part's columns and types.
        schemas = [stored.schema, *(part.physical_schema for part in stored.get_fragments())]
        stored = dataset(paths, pa.unify_schemas(schemas, promote_options="permissive"), **layout)
        check_size(str(root), stored.count_rows(), len(stored.schema))
        return _table(stored.to_table(), str(root))


def _table(stored: Any, source: str) -> RawTable:
    stored.validate(full=True)
    table = table_of_columns(source, stored.column_names, stored.columns)
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    for position, name in enumerate(stored.column_names):
        if name in index:
            table.declared[position], table.reasons[position] = "id", "it is the pandas index"
    return table
