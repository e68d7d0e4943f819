"""Copies a mask's columns into blocks."""

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import LANES, load, store


@helper
def pack(
    columns: np.ndarray,
    scale: np.ndarray,
    chosen: np.ndarray,
    n_slots: int,
    gathered: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """Fill `blocks`, which is (blocks, chosen columns, LANES), as `Slots` lays the rows out."""
    width, in_place = len(chosen), (n_slots - len(gathered)) // LANES
    for first in range(0, width, LANES):  # a few columns at a time, so that writes run on
        for block in range(n_slots // LANES):
            for place in range(first, min(first + LANES, width)):
                column, at = np.uint64(chosen[place]), (block * width + place) * LANES
                if block < in_place:
                    values = load(columns, chosen[place] * columns.shape[1] + block * LANES, LANES)
                    store(blocks, at, values * scale[column])
                    continue
                for lane in range(LANES):
                    row = np.uint64(gathered[np.uint64((block - in_place) * LANES + lane)])
                    blocks[np.uint64(at + lane)] = columns[column, row] * scale[column]
