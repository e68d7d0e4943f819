"""Parquet: one file, or a folder of parts as Spark, Dask and Arrow write them."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from swarm_ray.data.formats.batches import Batches, batch_rows, rows_from
from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError

_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
_CATEGORICAL = b"categorical"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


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
            lambda: _batches(_open(stored)), file.metadata.num_rows, _schema(file), source
        )


def _open(stored: Any) -> Any:
    """To be read page by page, since a row group may be the whole file."""
    from pyarrow.parquet import ParquetFile

    # Spark's timestamps reach the year 9999, which a count of nanoseconds does not.
    return ParquetFile(
        stored, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def _schema(file: Any) -> Any:
    """Parquet has no categoricals of numbers, so the schema that the writer saved marks them."""
    import pyarrow as pa

    schema = file.schema_arrow
    if saved := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        for place, field in enumerate(pa.ipc.read_schema(pa.py_buffer(b64decode(saved)))):
            if pa.types.is_dictionary(field.type):
                schema = schema.set(place, schema.field(place).with_metadata({_CATEGORICAL: ""}))
    return schema


def _batches(file: Any) -> Iterator[Any]:
    """A row group at a time: else Arrow holds on to what it has read."""
    size = batch_rows(file.metadata.num_columns)
    for group in range(file.num_row_groups):
        yield from file.iter_batches(size, [group], use_threads=False)


def parquet_parts(root: Path, files: list[Path]) -> list[Path]:
    """The parts among a folder's files, with `part-2` before `part-10`; none in other folders."""
    # As Arrow and Spark do, this passes over names such as _SUCCESS and _temporary/.
    files = [file for file in files if "/_" not in f"/{file.relative_to(root).as_posix()}"]
    if not any(map(is_parquet_file, files[:10])):
        return []
    return sorted(
        filter(is_parquet_file, files),
        key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)),
    )


def read_parquet_parts(root: Path, parts: list[Path]) -> RawTable | Batches:
    """A sub-folder called `name=value` adds that column to the parts in it that lack it."""
    import pyarrow as pa

    def read() -> Iterator[Any]:
        for part, own in zip(parts, keys, strict=True):
            for batch in _batches(_open(str(part))):
                columns = [
                    batch.column(field.name).cast(field.type)
                    if field.name in batch.schema.names
                    else pa.repeat(pa.scalar(own.get(field.name)).cast(field.type), len(batch))
                    for field in schema
                ]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    _refuse_logged_tables(root, parts)
    with reading(str(root), "folder of Parquet parts"):
        keys = [_partition_keys(part.relative_to(root)) for part in parts]
        files = [(_schema(file), file.metadata.num_rows) for file in map(_open, map(str, parts))]
        schemas = [own for own, _ in files]
        stored = {name for own in schemas for name in own.names}
        added = {name: pa.string() for own in keys for name in own if name not in stored}
        schemas.insert(1, pa.schema(added))
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        return _tables(read, sum(n_rows for _, n_rows in files), schema, str(root))


def _partition_keys(part: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {unquote(name): unquote(value) for name, value in pairs if value != _NULL_PARTITION}


def _refuse_logged_tables(root: Path, parts: list[Path]) -> None:
    """Only their logs tell the current parts from those that were deleted or replaced."""
    for folder in sorted(
        {*root.absolute().parents, *(up for part in parts for up in part.parents)}
    ):
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{folder} is a table of {kind} (it has {log}), whose files also hold deleted "
                    "rows; save its current rows as plain Parquet"
                )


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
                columns = [
                    column.dictionary_encode() if _CATEGORICAL in (field.metadata or {}) else column
                    for field, column in zip(schema, stored.columns, strict=True)
                ]
                table = table_of_columns(source, schema.names, columns, place=rows_from(start))
            for position in (place for place, name in enumerate(schema.names) if name in index):
                table.declared[position], table.reasons[position] = "id", "it is the pandas index"
            start += table.n_rows
            yield table

    return Batches(tables, n_rows) if n_rows > size else next(tables())
