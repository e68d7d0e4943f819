"""What this machine allows the process to use."""

from contextlib import suppress
from functools import cache
from pathlib import Path

ROOT = Path("/")


@cache
def usable_cpus() -> int:
    """Follows CPU affinity and a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def spare_cpus() -> int:
    """One in a worker of a process pool, such as GridSearchCV's: the pool uses the other CPUs."""
    from multiprocessing import parent_process

    return 1 if parent_process() else usable_cpus()


@cache
def total_memory() -> int:
    """Follows the limit of a container or a batch job."""
    import psutil

    return min([int(psutil.virtual_memory().total), *_cgroup_limits()])


def _cgroup_limits() -> list[int]:
    """Of this process's control group and those above it, in either version of cgroups."""
    limits, memberships = [], []
    with suppress(OSError):
        memberships = (ROOT / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    file = ROOT / "sys/fs/cgroup" / controllers / folder / name
                    limits.append(int(file.read_text()))
    return limits
