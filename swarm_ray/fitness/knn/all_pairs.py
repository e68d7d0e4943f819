"""Dense neighbours from one pass over all pairs of blocks."""

import numpy as np

from swarm_ray.fitness.jit import helper, jit
from swarm_ray.fitness.knn.tiles import fill_tile, offer, transpose
from swarm_ray.fitness.simd import LANES, load, store


@helper
def pack(
    columns: np.ndarray,
    scale: np.ndarray,
    chosen: np.ndarray,
    n_hosts: int,
    guests: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """Copy the chosen columns into blocks: `n_hosts` blocks of rows in place, then the guests."""
    width = len(chosen)
    for place in range(width):
        column = chosen[place]
        for block in range(n_hosts):
            values = load(columns, column * columns.shape[1] + block * LANES, LANES)
            store(blocks, (block * width + place) * LANES, values * scale[column])
        for slot in range(len(guests)):
            at = ((n_hosts + slot // LANES) * width + place) * LANES + slot % LANES
            blocks[at] = columns[column, guests[slot]] * scale[column]


@jit
def search_all_pairs(
    columns: np.ndarray,
    scale: np.ndarray,
    manhattan: bool,
    rows: np.ndarray,
    roles: np.ndarray,
    guests: np.ndarray,
    chosen: np.ndarray,
    blocks: np.ndarray,
    tile: np.ndarray,
    keys: np.ndarray,
) -> None:
    n_blocks, width = len(rows) // LANES, len(chosen)
    n_hosts = (len(rows) - len(guests)) // LANES
    pack(columns, scale, chosen, n_hosts, guests, blocks)
    mutual = n_hosts == n_blocks
    for query in range(0 if mutual else n_hosts, n_blocks):
        for other in range(query if mutual else 0, n_hosts):
            fill_tile(tile, blocks, query, other, width, manhattan)
            offer(tile, keys, roles, rows, query, other, other * LANES)
            if other > query:
                transpose(tile)
                offer(tile, keys, roles, rows, other, query, query * LANES)
