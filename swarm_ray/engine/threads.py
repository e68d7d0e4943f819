"""One thread for BLAS and OpenMP: the cores go to workers, and sums keep one order everywhere."""

import sys
from contextlib import ExitStack
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _loaded_libraries(modules_loaded: int) -> ThreadpoolController:
    # The scan takes milliseconds, and only an import can load another library.
    return ThreadpoolController()


class ThreadLimit:
    """Limits the libraries of one scope: OpenMP's limit is a thread's own, others' the process's.

    threadpoolctl lets one thread at a time set a limit for the process, so the thread that
    applies such a limit must be the one that lifts it.
    """

    def __init__(self, per_thread: bool) -> None:
        self._per_thread = per_thread
        self._modules_seen = 0
        self._applied = ExitStack()

    def apply(self) -> None:
        """Cheap, unless something was imported since the last call."""
        if self._modules_seen == len(sys.modules):
            return
        self._modules_seen = len(sys.modules)
        libraries = _loaded_libraries(self._modules_seen)
        unlimited = [
            library.filepath
            for library in libraries.lib_controllers
            if (getattr(library, "threading_layer", library.user_api) == "openmp")
            == self._per_thread
            and library.num_threads != 1
        ]
        if unlimited:
            self._applied.enter_context(libraries.select(filepath=unlimited).limit(limits=1))

    def lift(self) -> None:
        self._modules_seen = 0
        self._applied.close()
