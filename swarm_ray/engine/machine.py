"""What this machine allows the process to use."""

from functools import cache


@cache
def usable_cpus() -> int:
    """Follows CPU affinity and a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def total_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total)
