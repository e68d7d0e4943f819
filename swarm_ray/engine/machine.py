"""What this machine allows the process to use."""

from functools import cache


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
    import psutil

    return int(psutil.virtual_memory().total)
