"""Sparse neighbours: one row's distances to many, in a strip that stays in the cache.

Rare columns add to the strip through their postings, and frequent ones as whole vectors. Sums run
in one order for any mask, so a pair of rows with the same entries always gets the same bits.
"""

import numpy as np

from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import (
    fma,
    if_below,
    load,
    maximum,
    minimum,
    prefetch,
    smallest,
    splat,
    store,
)
from swarm_ray.learners.knn.keys import CLOSED, VACANT, distance_of, insert, make_key, reach_of
from swarm_ray.learners.knn.lanes import (
    absolute,
    at_most,
    count_bits,
    if_equal,
    lowest_bit,
)
from swarm_ray.learners.knn.sparse_index import MaskIndex

CHUNK = 64  # lanes: one bit each in an int64
AHEAD = 6  # entries whose postings are fetched early


@jit
def sweep(
    manhattan: bool,
    index: MaskIndex,
    roles: np.ndarray,
    offered: np.ndarray,
    queries: np.ndarray,
    extent: int,
    reach: np.ndarray,
    strip: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Find the neighbours of each of the rising `queries` among the first `extent` rows, and offer
    it as a neighbour to those rows that have it within their `reach`.

    `offered` is `index.own`, but infinite for a row that may not be a neighbour. With an extent of
    0 each row meets those before it, and `offered` and `reach` are filled in along the way.
    """
    own, postings, panel, entries, bounds = index
    depth = len(keys)
    for query in queries:
        end = extent or query
        for at in range(0, end, CHUNK):
            store(strip, at, splat(0, CHUNK))
        for number in range(np.uint64(bounds[2 * query]), np.uint64(bounds[2 * query + 1])):
            prefetch(postings, entries[number + np.uint64(AHEAD)].first)
            entry = entries[number]
            weight, last = entry.weight, entry.end if extent else entry.middle
            for place in range(np.uint64(entry.first), np.uint64(last)):
                row, value = postings[place].row, postings[place].weight
                if manhattan:
                    strip[row] += abs(weight) + abs(value) - abs(weight - value)
                else:
                    strip[row] += weight * value

        first, stop = np.uint64(bounds[2 * query + 1]), np.uint64(bounds[2 * query + 2])
        own_part, role = own[query], roles[query]
        least = splat(np.inf, CHUNK)
        for at in range(0, end, CHUNK):
            overlap = load(strip, at, CHUNK)
            for number in range(first, stop):
                weight = entries[number].weight
                others = load(panel, entries[number].first + at, CHUNK)
                if manhattan:
                    overlap = overlap + (absolute(others) + abs(weight) - absolute(others - weight))
                else:
                    overlap = fma(others, weight, overlap)
            distances = maximum(load(offered, at, CHUNK) + own_part - overlap, 0)
            distances = if_equal(load(roles, at, CHUNK), role, np.inf, distances)
            store(strip, at, distances)
            least = minimum(least, distances)

        # Each lane's least is a different row, so the depth-th of them bounds the search.
        limit = smallest(least)
        while limit < np.inf and count_bits(at_most(least, splat(limit, CHUNK))) < depth:
            limit = smallest(if_below(limit, least, least, np.inf))
        limit = min(distance_of(keys[depth - 1, query]), limit)
        for at in range(0, end, CHUNK):
            distances = load(strip, at, CHUNK)
            hits = at_most(distances, splat(limit, CHUNK))
            while hits:
                other = np.uint64(at) + lowest_bit(hits)
                insert(keys, query, make_key(strip[other], other))
                limit = min(reach_of(keys[depth - 1, query], other), limit)
                hits &= (hits - 1) & at_most(distances, splat(limit, CHUNK))
            hits = at_most(distances, load(reach, at, CHUNK))
            while hits:
                other = np.uint64(at) + lowest_bit(hits)
                insert(keys, other, make_key(strip[other], query))
                reach[other] = reach_of(keys[depth - 1, other], query)
                hits &= hits - 1
        if not extent:
            offered[query], reach[query] = own_part, reach_of(keys[depth - 1, query], query)


@jit
def inherit(
    starts: np.ndarray,
    rows: np.ndarray,
    changed: np.ndarray,
    parent_keys: np.ndarray,
    touched: np.ndarray,
    short: np.ndarray,
    reach: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Start from the neighbours under a parent mask, whose `changed` columns touch few rows.

    Two untouched rows are as far apart as before, so an untouched row keeps those neighbours, and
    has only to be offered the touched rows. If it keeps too few, it is `short` and starts afresh.
    """
    for column in changed:
        for posting in range(starts[column], starts[column + 1]):
            touched[rows[posting]] = True
    depth = len(keys)
    for row in range(keys.shape[1]):
        reach[row] = -1
        if touched[row] or keys[0, row] == CLOSED:
            continue
        kept = 0
        for rank in range(len(parent_keys)):
            key = parent_keys[rank, row]
            keys[kept, row] = key
            kept += key == VACANT or not touched[np.uint32(key)]
            if kept == depth:
                reach[row] = reach_of(key, np.int64(0))
                break
        else:
            short[row] = True
            for rank in range(depth):
                keys[rank, row] = VACANT
