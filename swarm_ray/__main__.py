"""The `swarm-ray` program. It owns its process, and so may change what a library may not."""

import ctypes
import gc
import os
import platform

_M_ARENA_MAX = -8


def start() -> None:
    # Imports make a million objects that live to the end. Scanning them for cycles, as they load
    # and again at exit, would take a quarter of a short run.
    gc.set_threshold(500_000)
    if platform.libc_ver()[0] == "glibc":
        _spare_addresses()
    from swarm_ray.cli import main

    try:
        main()
    finally:
        gc.freeze()


def _spare_addresses() -> None:
    """`ulimit -v` counts what is only reserved: a GiB by Arrow, and 64 MiB a thread by glibc."""
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


if __name__ == "__main__":
    start()
