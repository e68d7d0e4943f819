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
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.data.formats.file_text import FileText
from swarm_ray.data.languages import find_language
from swarm_ray.errors import InputError

Content = bytes | FileText

ON_DISK_FROM_BYTES = 2**24
MAX_BYTES = 8 * 2**30  # of a file that is read whole
_UNPACKED_AT_ONCE = 2**28
_PROJECTED_FROM = 2**26  # unpacked bytes, which show how tightly the rest is packed
_OPENERS = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}


@contextmanager
def reading(source: str, kind: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything at all for a damaged file."""
    try:
        with ignoring_warnings():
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
        packed = io.BytesIO(data)
        if (stream := _packed_stream(path, packed)) is None:
            return data
        pieces, size = [], 0
        for piece, expected in _pieces(stream, packed, len(data)):
            check_unpacked_size(path, expected)
            if (size := size + len(piece)) <= _UNPACKED_AT_ONCE:
                pieces.append(piece)
        if size <= _UNPACKED_AT_ONCE:
            return b"".join(pieces)
        pieces.clear()  # a large file is measured before it is kept
        stream.seek(0)
        return stream.read(size)


def _pieces(stream: IO[bytes], packed: IO[bytes], packed_size: int) -> Iterator[tuple[bytes, int]]:
    """Unpacked pieces, each with the size to expect of the whole, so that a refusal comes early."""
    size = 0
    while piece := stream.read(2**22):
        size += len(piece)
        yield piece, size * packed_size // packed.tell() if size > _PROJECTED_FROM else size


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as why:
        raise InputError(f"cannot read {path}: {getattr(why, 'strerror', None) or why}") from None


def text_on_disk(path: Path, is_delimited: Callable[[bytes], bool]) -> FileText | None:
    """A large delimited file in UTF-8, without reading it into memory."""
    if not os.access(path, os.R_OK) or path.stat().st_size < ON_DISK_FROM_BYTES:
        return None
    with _opening(path):
        data = FileText(file := path.open("rb"))
        opener = _opener(data[:16])
        file.seek(0)
        stream = opener(file) if opener else file
        head = stream.read(2**24)
        if b"\0" in head[:4096] or b"\n" not in head or not is_delimited(head):
            return None
        if opener:
            stream.seek(0)
            data = FileText(_unpacked(_pieces(stream, file, len(data)), path))
        return data if data.is_utf8() else None


def _unpacked(pieces: Iterator[tuple[bytes, int]], path: Path) -> IO[bytes]:
    """In a temporary file, since it is read several times."""
    room = shutil.disk_usage(tempfile.gettempdir()).free // 2
    file = tempfile.TemporaryFile()  # noqa: SIM115 (FileText closes it)
    for piece, expected in pieces:
        if expected > room:
            file.close()
            raise InputError(
                f"{path} would fill the disk of {tempfile.gettempdir()} when unpacked; "
                "unpack it elsewhere, or set TMPDIR"
            )
        file.write(piece)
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


def _packed_stream(path: Path, packed: io.BytesIO) -> IO[bytes] | None:
    if opener := _opener(packed.getvalue()):
        return opener(packed)
    if path.suffix.lower() != ".zip":
        return None
    archive = zipfile.ZipFile(packed)
    # Without folders, and the hidden files that macOS adds.
    members = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files; unpack it, and name one or a folder")
    return archive.open(members[0])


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
