"""Control of threads: ending one, and keeping BLAS and OpenMP to one."""

import ctypes
import sys
import threading
from contextlib import ExitStack
from functools import lru_cache

from threadpoolctl import LibController, ThreadpoolController


def raise_in(thread: threading.Thread, error: type[BaseException]) -> None:
    """Takes effect when the thread is next in Python: a native call cannot be cut short."""
    identity = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(error))


@lru_cache(maxsize=1)
def _loaded_libraries(modules_loaded: int) -> ThreadpoolController:
    # The scan takes milliseconds, and only an import can load another library.
    return ThreadpoolController()


def _is_openmp(library: LibController) -> bool:
    return getattr(library, "threading_layer", library.user_api) == "openmp"


class ThreadLimit:
    """Keeps BLAS and OpenMP to one thread, so that sums have one order on every back end.

    OpenMP has a limit for each thread, which each worker sets (`per_thread`). Other libraries have
    one for the process, which the caller's thread sets and later lifts.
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
            if _is_openmp(library) == self._per_thread and library.num_threads != 1
        ]
        if unlimited:
            self._applied.enter_context(libraries.select(filepath=unlimited).limit(limits=1))

    def lift(self) -> None:
        self._modules_seen = 0
        self._applied.close()
