"""A file's bytes: unpacked, and as UTF-8 with one kind of line end."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.data.formats.file_text import FileText
from swarm_ray.data.languages import find_language
from swarm_ray.errors import InputError

Content = bytes | FileText

ON_DISK_FROM_BYTES = 2**24
MAX_BYTES = 8 * 2**30  # of a file that is read whole
_UNPACKED_AT_ONCE = 2**28
_OPENERS = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}


@contextmanager
def reading(source: str, kind: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything at all for a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except MemoryError:
        raise too_large_for_memory(source) from None
    except Exception as error:
        why = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{source} is not a readable {kind} ({why}); save it again") from None


def check_unpacked_size(source: object, size: int) -> None:
    """Refuses data past the limit, or past what this process may hold, before it is held."""
    if size > MAX_BYTES:
        raise InputError(f"{source} holds over {MAX_BYTES >> 30} GiB, the limit; use fewer rows")
    check_memory(source, size)


def check_memory(source: object, size: int) -> None:
    """For libraries that abort the process, and raise nothing, when memory runs out."""
    try:
        np.empty(size, np.uint8)  # reserves the memory without touching it
    except MemoryError:
        raise too_large_for_memory(source) from None


def too_large_for_memory(source: object) -> InputError:
    return InputError(f"{source} holds more than fits in this process's memory; use fewer rows")


def read_bytes(path: Path) -> bytes:
    """Unpacks gzip, bzip2, xz and a zip archive of one file, whatever the file is called."""
    with _opening(path):
        check_unpacked_size(path, path.stat().st_size)
        data = path.read_bytes()
        stream = _packed_stream(path, data)
        if stream is None:
            return data
        start = stream.read(_UNPACKED_AT_ONCE)
        size = len(start)
        while piece := stream.read(2**22):  # a large file is measured before it is kept
            size += len(piece)
            check_unpacked_size(path, size)
        if size == len(start):
            check_unpacked_size(path, size)
            return start
        stream.seek(0)
        return stream.read(size)


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as why:
        raise InputError(f"cannot read {path}: {getattr(why, 'strerror', None) or why}") from None


def text_on_disk(path: Path) -> FileText | None:
    """A large file of UTF-8 text, without reading it into memory."""
    if not os.access(path, os.R_OK) or path.stat().st_size < ON_DISK_FROM_BYTES:
        return None
    with _opening(path):
        data = FileText(path.open("rb"))
        if opener := _opener(data[:16]):
            with opener(path) as stream:
                data = FileText(_unpacked(stream, path))
        is_plain = b"\0" not in data[:4096] and data.find(b"\n") >= 0
        return data if is_plain and data.is_utf8() else None


def _unpacked(stream: IO[bytes], path: Path) -> IO[bytes]:
    """In a temporary file, since it is read several times."""
    room = shutil.disk_usage(tempfile.gettempdir()).free // 2
    file = tempfile.TemporaryFile()  # noqa: SIM115 (FileText closes it)
    while piece := stream.read(2**20):
        if (room := room - file.write(piece)) < 0:
            file.close()
            raise InputError(
                f"{path} would fill the disk of {tempfile.gettempdir()} when unpacked; "
                "unpack it elsewhere, or set TMPDIR"
            )
    return file


def lines_of(data: Content, start: int = 0) -> Iterator[str]:
    """With their line ends, and without a byte-order mark."""
    start = start or _after_mark(data)
    while start < len(data):
        end = data.find(b"\n", start + 2**16) + 1 or len(data)
        yield from map(bytes.decode, data[start:end].splitlines(keepends=True))
        start = end


def offset_of_line(data: Content, line: int) -> int:
    """Where the line with this number, from 0, starts."""
    return _after_mark(data) + sum(len(text.encode()) for text in islice(lines_of(data), line))


def _after_mark(data: Content) -> int:
    return len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0


def head_of(data: Content, size: int = 2**16) -> bytes:
    """Whole lines from the start: `size` bytes and a dozen more lines, or four if they are long."""
    end = size
    for line in range(12):
        if line < 4 or end < 8 * size:
            end = data.find(b"\n", end) + 1 or len(data)
    return data[_after_mark(data) : end]


def _opener(start: bytes) -> Any:
    return next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)


def _packed_stream(path: Path, data: bytes) -> io.BufferedIOBase | None:
    if opener := _opener(data):
        return opener(io.BytesIO(data))
    if path.suffix.lower() != ".zip":
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    # Without folders, and the hidden files that macOS adds.
    members = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files; unpack it, and name one or a folder")
    return archive.open(members[0])  # type: ignore[return-value]


def decode(data: bytes, source: str, options: DataOptions) -> str:
    """UTF-8, whatever a byte-order mark says, or the Windows code page of the data's language."""
    from bs4.dammit import UnicodeDammit

    encodings = ["utf-8", options.file.encoding or find_language(options.language).code_page]
    # Latin-1 accepts any bytes, which stops the library from guessing on.
    decoded = UnicodeDammit(data, user_encodings=[*encodings, "latin-1"])
    text = decoded.unicode_markup or ""
    if (
        decoded.original_encoding == "latin-1" != encodings[1]
        or 100 * text.count("\0") > len(text) + 100
    ):
        raise InputError(
            f"{source} is not text in {' or '.join(encodings)}, nor another format that swarm-ray "
            "reads; save it as UTF-8, or name its encoding with --set file.encoding"
        )
    return text


def as_utf8(data: bytes, source: str, options: DataOptions) -> bytes:
    if not data.isascii() or b"\0" in data[:4096]:
        data = decode(data, source, options).encode()
    if b"\r" in data and b"\n" not in data:  # as old Macs end lines
        data = data.replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")  # the end-of-file mark of DOS
