"""Sorts rows into the leaves of a k-d tree. A leaf is a block of LANES rows."""

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES

MAX_DEPTH = 64


@helper(forceinline=True)
def _widest(columns: np.ndarray, scale: np.ndarray, chosen: np.ndarray, members: np.ndarray) -> int:
    """The column in which a sample of the members differs most from one to the next."""
    widest, most, step = chosen[0], -1.0, len(members) // LANES
    for column in chosen:
        spread, previous = 0.0, columns[column, np.uint32(members[len(members) - 1])]
        for sample in range(LANES):
            value = columns[column, np.uint32(members[sample * step])]
            spread, previous = spread + abs(value - previous), value
        if spread * scale[column] > most:
            widest, most = column, spread * scale[column]
    return widest


@helper
def _partition(items: np.ndarray, split: int) -> None:
    """Move the `split` smallest of the distinct items to the front. No branch waits on an item."""
    low, high = 0, len(items)
    while low < split < high:
        a, b, c = items[low], items[(low + high) // 2], items[high - 1]
        pivot = max(min(a, b), min(max(a, b), c)) if high - low > 2 else max(a, c)
        edge = np.uint64(low)
        for at in range(np.uint64(low), np.uint64(high)):
            item = items[at]
            items[at], items[edge] = items[edge], item
            edge += np.uint64(item < pivot)
        middle = int(np.int64(edge))
        low, high = (middle, high) if middle <= split else (low, middle)


@jit
def sort_into_leaves(
    columns: np.ndarray, scale: np.ndarray, chosen: np.ndarray, members: np.ndarray
) -> None:
    """Order the rows in `members` so that each leaf, and each group of LANES leaves, is a box."""
    pending = np.empty((MAX_DEPTH, 2), np.int64)
    pending[0, 0], pending[0, 1], depth = 0, -(-len(members) // LANES), 1
    while depth:
        depth -= 1
        low, high = pending[depth, 0], pending[depth, 1]
        if high - low < 2:
            continue
        unit = LANES if high - low > LANES else 1
        middle = low + (high - low + unit - 1) // (2 * unit) * unit
        run = members[low * LANES : high * LANES]
        column = _widest(columns, scale, chosen, run)
        for at in range(len(run)):  # the value, as bits that sort as it does, and then the row
            row = np.uint32(run[at])
            bits = np.int64(np.float32(columns[column, row]).view(np.int32))
            run[at] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | row
        _partition(run, (middle - low) * LANES)
        pending[depth, 1] = pending[depth + 1, 0] = middle
        pending[depth + 1, 1] = high
        depth += 2
    for at in range(len(members)):
        members[at] &= 0xFFFFFFFF
