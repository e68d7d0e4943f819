"""Silences another library's warnings on one thread, and leaves the host program's alone.

`warnings.catch_warnings` silences every thread, and two threads that use it at once can leave the
process's filters changed for good.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_thread = threading.local()


class _MatchesOnQuietThreads(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return getattr(_thread, "is_quiet", False)


class _Silenced(Warning, metaclass=_MatchesOnQuietThreads):
    """As a filter's category: any warning, if its thread is in `ignoring_warnings`."""


@contextmanager
def ignoring_warnings() -> Iterator[None]:
    filters: Any = warnings.filters
    own, was_quiet = ("ignore", None, _Silenced, None, 0), getattr(_thread, "is_quiet", False)
    filters.insert(0, own)
    _thread.is_quiet = True
    try:
        yield
    finally:
        _thread.is_quiet = was_quiet
        with suppress(ValueError):  # the filters may have been reset meanwhile
            filters.remove(own)
