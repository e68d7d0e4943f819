"""A neighbour is one int64: its float32 distance in the high half, its row in the low half.

Rows are stored in a seeded order, so the smallest keys are the nearest rows with ties broken by
that order, whichever kernel finds them and in whatever sequence. `keys[rank, row]` rises with rank.
"""

import numpy as np

from swarm_ray.kernels.jit import helper

VACANT = 0x7F7FFFFF_FFFFFFFF  # beaten by any finite distance
CLOSED = -1  # beaten by nothing: the row asks for no neighbours
ROW_BITS = 0xFFFFFFFF


@helper
def make_key(distance: float, row: int) -> np.int64:
    return np.int64(np.float32(distance).view(np.int32)) << 32 | row


@helper
def distance_of(key: int) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@helper
def reach_of(worst: int, first_row: int) -> np.float32:
    """The greatest distance at which a row from `first_row` on beats `worst`; -1 if none does."""
    return distance_of(worst - first_row - 1) if worst > first_row else np.float32(-1)


@helper(forceinline=True)
def insert(keys: np.ndarray, row: int, key: int) -> None:
    for rank in range(len(keys)):
        held = keys[rank, row]
        keys[rank, row] = min(held, key)
        key = max(held, key)
