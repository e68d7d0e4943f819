"""Parquet: one file, or a folder of parts as Spark, Dask and Arrow write them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from swarm_ray.data.formats.batches import Batches, batch_rows, rows_from
from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:4096]


def is_parquet_file(path: Path) -> bool:
    with reading(str(path), "file"), path.open("rb") as stream:
        return is_parquet(stream.read(4096))


def read_parquet(data: bytes | Path, source: str, request: ReadRequest) -> RawTable | Batches:
    import pyarrow as pa

    stored = str(data) if isinstance(data, Path) else pa.BufferReader(data)
    with reading(source, "Parquet file"):
        file = _open(stored)
        return _tables(
            lambda: _batches(_open(stored)), file.metadata.num_rows, file.schema_arrow, source
        )


def _open(stored: Any) -> Any:
    """To be read page by page, since a row group may be the whole file."""
    from pyarrow.parquet import ParquetFile

    return ParquetFile(stored, buffer_size=2**16, pre_buffer=False)


def _batches(file: Any) -> Iterator[Any]:
    """A row group at a time: else Arrow holds on to what it has read."""
    size = batch_rows(file.metadata.num_columns)
    for group in range(file.num_row_groups):
        yield from file.iter_batches(size, [group], use_threads=False)


def parquet_parts(files: list[Path]) -> list[Path]:
    """The parts among a folder's files, with `part-2` before `part-10`; none in other folders."""
    files = [file for file in files if not file.name.startswith("_")]  # such as _SUCCESS
    if not any(map(is_parquet_file, files[:10])):
        return []
    return sorted(
        filter(is_parquet_file, files),
        key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)),
    )


def read_parquet_parts(root: Path, parts: list[Path]) -> RawTable | Batches:
    """A sub-folder called `name=value` adds that column to the parts in it."""
    import pyarrow as pa
    from pyarrow.dataset import dataset, get_partition_keys

    def read() -> Iterator[Any]:
        for part in stored.get_fragments():
            keys = get_partition_keys(part.partition_expression)
            for batch in _batches(_open(part.path)):
                columns = [
                    batch.column(field.name).cast(field.type)
                    if field.name in batch.schema.names
                    else pa.repeat(pa.scalar(keys.get(field.name), field.type), len(batch))
                    for field in schema
                ]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    with reading(str(root), "folder of Parquet parts"):
        paths = [part.as_posix() for part in parts]
        stored = dataset(paths, partitioning="hive", partition_base_dir=root.as_posix())
        files = [(file.schema_arrow, file.metadata.num_rows) for file in map(_open, paths)]
        # Arrow would keep only the first part's columns and types.
        schemas = [stored.schema, *(own for own, _ in files)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        return _tables(read, sum(n_rows for _, n_rows in files), schema, str(root))


def _tables(
    read: Callable[[], Iterator[Any]], n_rows: int, schema: Any, source: str
) -> RawTable | Batches:
    import pyarrow as pa

    if not n_rows or not schema.names:
        raise InputError(f"{source} has no rows")
    size, index = batch_rows(len(schema)), (schema.pandas_metadata or {}).get("index_columns", [])

    def tables() -> Iterator[RawTable]:
        batches, start = read(), 0
        while start < n_rows:
            with reading(source, "Parquet file"):
                held = [next(batches)]
                while sum(map(len, held)) < min(size, n_rows - start):  # small parts are joined
                    held.append(next(batches))
                stored = pa.Table.from_batches(held)
                stored.validate(full=True)
                table = table_of_columns(
                    source, schema.names, stored.columns, place=rows_from(start)
                )
            for position in (place for place, name in enumerate(schema.names) if name in index):
                table.declared[position], table.reasons[position] = "id", "it is the pandas index"
            start += table.n_rows
            yield table

    return Batches(tables, n_rows) if n_rows > size else next(tables())
