"""How kernels are compiled and called."""

import gc
import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numba.extending
import numpy as np
from llvmlite import binding
from numba.core import caching, event, serialize

# Untyped, because kernels call an intrinsic without the first argument that it is declared with.
intrinsic: Any = numba.extending.intrinsic

# The lanes of a wide vector: a few accumulators of this width keep the arithmetic units busy.
# It differs between the nodes of a cluster, so nothing that is pickled may depend on it.
WIDE = 64 if binding.get_host_cpu_features().get("avx512f") else 16


class _PauseCollector(event.Listener):
    """Compiling makes millions of objects, and searching them for cycles is a sixth of its time."""

    def __init__(self) -> None:
        self._paused_by: Any = None

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if gc.isenabled() and str(dispatcher.py_func.__module__).startswith("swarm_ray."):
            self._paused_by = dispatcher
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._paused_by:
            self._paused_by = None
            gc.enable()


event.register("numba:compile", _PauseCollector())


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it is kept with zlib's checksum."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(compiled)), level=0)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _Cache(caching.FunctionCache):
    """A kernel that cannot be loaded is compiled again, and one that cannot be saved still runs."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # After a failed or simultaneous save, the index can name the code for other argument types.
        return compiled if compiled and compiled.signature.args == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


@cache
def _edition(folder: Path) -> str:
    """A digest of all that a kernel in `folder` may call: that folder's code, and this one's.

    numba renews a cached kernel only when its own file changes, and its cache outlives an upgrade.
    """
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` without the GIL, cached on disk.

    numba keeps the cache beside the source or, where that folder is read-only, in the user's cache
    folder.
    """
    if function is None:
        return lambda function: jit(function, **options)
    # The name is part of the cache's key.
    function.__qualname__ += f"_{_edition(Path(function.__code__.co_filename).parent)}_{WIDE}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    kernel: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable
        kernel._cache = _Cache(function)
    return kernel


def helper(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A function that only kernels call. With no Python entry point it compiles much faster."""
    if function is None:
        return lambda function: helper(function, **options)
    internal: dict[str, Any] = {
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": True,
    }
    return numba.njit(**internal, **options)(function)


def readonly(array: np.ndarray) -> np.ndarray:
    """A read-only view, to pass a stored array to a kernel.

    Arrays from Ray's object store are read-only, and numba would compile a second kernel for them.
    """
    view = array.view()
    view.flags.writeable = False
    return view
