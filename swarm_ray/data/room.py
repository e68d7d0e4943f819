"""How many rows a job has room for. This follows limits, not load, so a run can be repeated."""

import ctypes
import os
import platform
import sys

import numpy as np

from swarm_ray.core.machine import total_memory
from swarm_ray.data.table import MAX_CELLS, RawTable

_MIB = 2**20
_PROGRAM = 500 * _MIB  # the libraries, the compiler and the reader's buffers
_ADDRESSES = 1000 * _MIB  # the same as `ulimit -v` counts them, with stacks and mapped code
_ADDRESSES_A_CPU = 100 * _MIB  # for the stacks and buffers of its threads
_BYTES_A_ROW = 300  # labels, splits and predictions
_BYTES_A_NUMBER = 16  # as read, as encoded, and in a fold
_BYTES_A_LETTER = 20  # of an id or a text: as a string, and while its terms are counted
_MOST_LEVELS = 32  # that get a column of their own when a category is encoded
_FEWEST_ROWS = 1000


def rows_that_fit(first: RawTable) -> int:
    """For a table whose rows are like this batch's."""
    sample = np.arange(0, first.n_rows, first.n_rows // 2000 + 1)
    per_row: float = _BYTES_A_ROW + _BYTES_A_NUMBER * len(first.names)
    for column in first.strings.values():
        cells = column.take(sample).compact()
        if 2 * len(cells.values) <= len(sample):  # a category, with a column for each level
            per_row += _BYTES_A_NUMBER * min(len(cells.values) - 1, _MOST_LEVELS)
        else:
            letters = np.dot(list(map(len, cells.values)), cells.counts()) / len(sample)
            per_row += _BYTES_A_LETTER * letters
    n_rows = min(int(memory_for_rows() / per_row), MAX_CELLS // len(first.names))
    return max(n_rows, min(_FEWEST_ROWS, first.n_rows))


def memory_for_rows() -> int:
    """What the program leaves of the tightest limit. Even a tight one has some room for rows."""
    limits = [(total_memory(), _PROGRAM)]
    if addresses := _address_limit():
        limits.append((addresses, _ADDRESSES + _ADDRESSES_A_CPU * (os.cpu_count() or 1)))
    return min(max(limit - program, limit // 20) for limit, program in limits)


def release_buffers() -> None:
    """The allocators would keep a reader's buffers, beside all that the job needs next."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _address_limit() -> int | None:
    """What `ulimit -v` has set."""
    if sys.platform == "win32":
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit
