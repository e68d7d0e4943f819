"""A large text file that stays on disk."""

import codecs
import os
import threading
import weakref
from collections.abc import Iterator
from typing import IO

import numpy as np

_BLOCK = 2**18


class FileText:
    """Is searched and sliced like `bytes`. Unlike a memory map, it takes no address space."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._size = file.seek(0, os.SEEK_END)
        weakref.finalize(self, file.close)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        with self._lock:
            self._file.seek(start)
            return self._file.read(max(stop - start, 0))

    def find(self, wanted: bytes, start: int = 0) -> int:
        for at in range(start, self._size, _BLOCK):
            if (found := self[at : at + _BLOCK + len(wanted)].find(wanted)) >= 0:
                return at + found
        return -1

    def is_utf8(self) -> bool:
        try:
            for _ in codecs.iterdecode(_blocks(self), "utf-8"):
                pass
        except UnicodeDecodeError:
            return False
        return True


def _blocks(data: bytes | FileText) -> Iterator[bytes]:
    return (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))


def count_line_ends(data: bytes | FileText) -> int:
    """A line ends in a line feed, a carriage return, or both."""
    count, last = 0, b""
    for block in _blocks(data):
        letters = np.frombuffer(block, np.uint8)
        feeds = letters == ord("\n")
        count += int(np.count_nonzero(feeds)) - (last + block[:1] == b"\r\n")
        if b"\r" in block:
            returns = letters == ord("\r")
            count += int(np.count_nonzero(returns) - np.count_nonzero(returns[:-1] & feeds[1:]))
        last = block[-1:]
    return count
