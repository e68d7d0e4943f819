"""One thread for BLAS and OpenMP: the cores go to workers, and sums keep one order everywhere."""

import sys
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> list[Any]:
    # The scan takes milliseconds, and only an import can load another library.
    return ThreadpoolController().lib_controllers


class SingleThreaded:
    """Limits the libraries loaded so far. OpenMP's limit holds for the calling thread only."""

    def __init__(self) -> None:
        self._modules_seen = 0
        self._before: dict[str, tuple[Any, int]] = {}

    def apply(self) -> None:
        if self._modules_seen == len(sys.modules):
            return
        self._modules_seen = len(sys.modules)
        for library in _libraries(self._modules_seen):
            if library.num_threads != 1:
                if library.user_api == "blas":
                    self._before.setdefault(library.filepath, (library, library.num_threads))
                library.set_num_threads(1)

    def restore(self) -> None:
        self._modules_seen = 0
        while self._before:
            library, threads = self._before.popitem()[1]
            library.set_num_threads(threads)
