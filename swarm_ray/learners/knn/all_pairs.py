"""Dense neighbours from one pass over all pairs of blocks."""

import numpy as np

from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import LANES, load, store
from swarm_ray.learners.knn.offers import (
    block_reach,
    lanes_within,
    offer,
    rows_within,
    transpose,
)
from swarm_ray.learners.knn.packing import pack
from swarm_ray.learners.knn.tiles import fill_tile

CACHE_BYTES = 512 << 10  # of query blocks, which stay in the cache while the others stream past


@jit
def search_all_pairs(
    columns: np.ndarray,
    scale: np.ndarray,
    manhattan: bool,
    rows: np.ndarray,
    roles: np.ndarray,
    gathered: np.ndarray,
    n_hosts: int,
    chosen: np.ndarray,
    blocks: np.ndarray,
    tile: np.ndarray,
    keys: np.ndarray,
) -> None:
    n_blocks, width = len(rows) // LANES, len(chosen)
    pack(columns, scale, chosen, len(rows), gathered, blocks)
    mutual = n_hosts == n_blocks
    reach = np.empty(len(rows), np.float32)
    for block in range(n_blocks):
        store(reach, block * LANES, block_reach(keys, block, 0))
    # Each block still meets the others in rising order, which lets its reach shut out later ties.
    together = max(1, CACHE_BYTES // (4 * LANES * width) - 1)
    for first in range(0 if mutual else n_hosts, n_blocks, together):
        for other in range(first if mutual else 0, n_hosts):
            for query in range(first, min(first + together, other + 1 if mutual else n_blocks)):
                fill_tile(tile, manhattan, width, blocks, query, other)
                hits = rows_within(tile, load(reach, query * LANES, LANES))
                mirrored = lanes_within(tile, reach, other * LANES) if other > query else 0
                if hits:
                    offer(
                        tile,
                        hits,
                        keys,
                        query,
                        load(roles, query * LANES, LANES),
                        other,
                        roles,
                        rows,
                    )
                    store(reach, query * LANES, block_reach(keys, query, other * LANES))
                if mirrored:
                    transpose(tile)
                    offer(
                        tile,
                        mirrored,
                        keys,
                        other,
                        load(roles, other * LANES, LANES),
                        query,
                        roles,
                        rows,
                    )
                    store(reach, other * LANES, block_reach(keys, other, query * LANES))
