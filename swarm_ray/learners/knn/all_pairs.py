"""Dense rows packed in blocks of LANES, and their neighbours from one pass over all pairs."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED
from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, load, store
from swarm_ray.learners.knn.keys import is_one_fold, pad, padded
from swarm_ray.learners.knn.tiles import (
    block_radii,
    fill_tile,
    insert_hits,
    lanes_within,
    rows_within,
    transpose,
)

CACHE_BYTES = 512 << 10  # of query blocks, which stay in the cache while the others stream past


def _whole_blocks(rows: np.ndarray) -> np.ndarray:
    """Padded with the last row again, which changes no box and finds the same neighbours."""
    return pad(rows, padded(len(rows)), rows[-1], np.int64) if len(rows) else rows


class Slots(NamedTuple):
    """The order of the rows in the blocks: references, then queries.

    With several folds the references are the queries too, so that each distance serves both of
    its rows, and nothing follows them.
    """

    rows: np.ndarray  # int32 per slot: the row, or -1 if it may not be a neighbour
    roles: np.ndarray  # float32 per slot
    gathered: np.ndarray  # the row in each of the last slots; any before them are in place
    n_references: int  # counted in blocks

    @classmethod
    def in_place(cls, roles: np.ndarray) -> "Slots":
        """With each reference in the slot of its own number."""
        references, queries = roles, np.empty(0, np.int64)
        if is_one_fold(roles):
            references = roles[: np.flatnonzero(roles == TRAIN_ONLY)[-1] + 1]
            queries = _whole_blocks(np.flatnonzero(roles >= 0))
        first_query = padded(len(references))
        slot_roles = pad(references, first_query + len(queries), UNUSED, np.float32)
        rows = np.where(slot_roles == UNUSED, -1, np.arange(len(slot_roles))).astype(np.int32)
        slot_roles[first_query:] = roles[queries]
        return cls(rows, slot_roles, queries, first_query // LANES)

    @classmethod
    def ordered(cls, roles: np.ndarray, references: np.ndarray, queries: np.ndarray) -> "Slots":
        gathered = np.concatenate([_whole_blocks(references), _whole_blocks(queries)])
        rows = pad(references, len(gathered), -1, np.int32)
        n_references = padded(len(references)) // LANES
        return cls(rows, roles[gathered].astype(np.float32), gathered, n_references)

    def by_row(self, keys: np.ndarray, out: np.ndarray) -> None:
        """Copy the gathered queries' keys (k, slots) to their own rows of `out`."""
        n_queries = (len(self.rows) - self.n_references * LANES) or len(self.rows)
        for source, target in zip(keys, out, strict=True):
            target[self.gathered[-n_queries:]] = source[-n_queries:]


@helper(_nrt=False)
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
    for first in range(0, width, LANES):  # a few columns at a time, to keep the writes sequential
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


@jit(_nrt=False)
def search_all_pairs(
    columns: np.ndarray,
    scale: np.ndarray,
    manhattan: bool,
    rows: np.ndarray,
    roles: np.ndarray,
    gathered: np.ndarray,
    n_references: int,
    chosen: np.ndarray,
    blocks: np.ndarray,
    tile: np.ndarray,
    radius: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Fill `keys` for the `Slots` given. `blocks`, `tile` and `radius` are working arrays."""
    n_blocks, width = len(rows) // LANES, len(chosen)
    pack(columns, scale, chosen, len(rows), gathered, blocks)
    symmetric = n_references == n_blocks
    for block in range(n_blocks):
        store(radius, block * LANES, block_radii(keys, block, 0))
    # A block meets the others in rising order, so a later row at an equal distance can be skipped.
    together = max(1, CACHE_BYTES // (4 * LANES * width) - 1)
    for first in range(0 if symmetric else n_references, n_blocks, together):
        for other in range(first if symmetric else 0, n_references):
            for query in range(first, min(first + together, other + 1 if symmetric else n_blocks)):
                fill_tile(tile, manhattan, width, blocks, query, other)
                hits = rows_within(tile, load(radius, query * LANES, LANES))
                mirrored = lanes_within(tile, radius, other * LANES) if other > query else 0
                if hits:
                    own_roles = load(roles, query * LANES, LANES)
                    insert_hits(tile, hits, keys, query, own_roles, other, roles, rows)
                    store(radius, query * LANES, block_radii(keys, query, other * LANES))
                if mirrored:
                    transpose(tile)
                    own_roles = load(roles, other * LANES, LANES)
                    insert_hits(tile, mirrored, keys, other, own_roles, query, roles, rows)
                    store(radius, other * LANES, block_radii(keys, other, query * LANES))
