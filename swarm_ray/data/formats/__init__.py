"""One reader for each format. The content decides which, since file names often mislead."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from swarm_ray.data.formats import (
    arff,
    arrays,
    cls,
    corpus,
    json_records,
    parquet,
    statistical,
    svmlight,
    workbook,
)
from swarm_ray.data.formats.batches import Batches, gather
from swarm_ray.data.formats.content import (
    Content,
    as_utf8,
    check_unpacked_size,
    head_of,
    read_bytes,
    text_on_disk,
    too_large_for_memory,
)
from swarm_ray.data.formats.delimited import read_delimited
from swarm_ray.data.formats.examples import read_example
from swarm_ray.data.formats.folder import is_picture, read_files, read_folder
from swarm_ray.data.formats.memory import read_memory
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.formats.transposed import oriented
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError, did_you_mean

__all__ = ["Batches", "ReadRequest", "fitting_in_memory", "gather", "open_table", "read_table"]

_Reader = Callable[[bytes, str, ReadRequest], RawTable | Batches]
# (recognises, reads), tried in order. Text that nothing recognises is read as delimited.
_ARRAY_FORMATS = [(arrays.is_mat, arrays.read_mat), (arrays.is_numpy, arrays.read_numpy)]
_BINARY_FORMATS: list[tuple[Callable[..., bool], _Reader]] = [
    (parquet.is_parquet, parquet.read_parquet),
    (statistical.is_statistical, statistical.read_statistical),
    (workbook.is_workbook, workbook.read_workbook),
]
_TEXT_FORMATS: list[tuple[Callable[..., bool], _Reader]] = [
    (arff.is_arff, arff.read_arff),
    (cls.is_cls, cls.read_cls),
    (json_records.is_json, json_records.read_json),
    (svmlight.is_svmlight, svmlight.read_svmlight),
    (corpus.is_corpus, corpus.read_corpus),
    (corpus.is_plain_text, corpus.read_plain_text),
]


def read_table(source: Any, request: ReadRequest) -> RawTable:
    """From a path, `example:NAME`, or rows in memory."""
    with fitting_in_memory(source):
        return gather(open_table(source, request), request)


def open_table(source: Any, request: ReadRequest) -> RawTable | Batches:
    """As `read_table`, but the rows of a large CSV file, Parquet file or frame are not yet read."""
    if not isinstance(source, str | os.PathLike):
        options = request.options
        may_share = not (request.schema or options.transpose or options.max_rows)
        return _oriented(read_memory(source, may_share), request)
    source = os.fspath(source)
    if source.startswith("example:"):
        return read_example(source)
    return _read_path(_existing_path(source), source, request)


@contextmanager
def fitting_in_memory(source: Any) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        is_path = isinstance(source, str | os.PathLike)
        raise too_large_for_memory(source if is_path else "the data") from None


def _read_path(path: Path, source: str, request: ReadRequest) -> RawTable | Batches:
    if path.is_dir():
        return read_folder(path, request)
    if is_picture(path):
        if request.labelled:
            raise InputError(f"{source} is one picture; name a folder with a sub-folder per class")
        return read_files(path.parent, [path], True, request)
    if path.is_file() and os.access(path, os.R_OK) and parquet.is_parquet_file(path):
        table = parquet.read_parquet(path, source, request)
    elif (text := text_on_disk(path, lambda head: not _text_reader(head, request))) is not None:
        table = _read_text(text, source, request)
    else:
        data = read_bytes(path)
        for recognises, read in _ARRAY_FORMATS:
            if recognises(data):
                return read(data, source, request)  # these apply --transpose themselves
        table = _read_unknown(data, source, request)
    return _oriented(table, request)


def _oriented(table: RawTable | Batches, request: ReadRequest) -> RawTable | Batches:
    return oriented(gather(table, request), request) if request.options.transpose else table


def _existing_path(source: str) -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (never raises)
    if source and os.path.exists(path):  # noqa: PTH110 (never raises)
        return path
    try:
        neighbours = [other.name for other in path.parent.iterdir()]
    except (OSError, ValueError):
        neighbours = []
    raise InputError(f"{source[:300]}: no such file or folder{did_you_mean(path.name, neighbours)}")


def _read_unknown(data: bytes, source: str, request: ReadRequest) -> RawTable | Batches:
    for recognises, read in _BINARY_FORMATS:
        if recognises(data):
            return read(data, source, request)
    data = as_utf8(data, source, request.options)
    if not data or data.isspace():
        raise InputError(f"{source} is empty")
    return _read_text(data, source, request)


def _read_text(data: Content, source: str, request: ReadRequest) -> RawTable | Batches:
    if read := _text_reader(data, request):
        check_unpacked_size(source, len(data))
        return read(data[:].removeprefix(BOM_UTF8), source, request)
    return read_delimited(data, source, request)


def _text_reader(data: Content, request: ReadRequest) -> _Reader | None:
    """The reader of a text format that is read whole, such as JSON. None for delimited text."""
    head = head_of(data, 2**18).decode(errors="replace").encode()  # it may not be UTF-8
    return next((read for recognises, read in _TEXT_FORMATS if recognises(head, request)), None)
