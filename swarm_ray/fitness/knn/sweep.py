"""Sparse neighbours: one row's distances to many, in a strip that stays in the cache.

Rare columns add to the strip through their postings, and frequent ones as whole vectors. Sums run
in one order for any mask, so a pair of rows with the same entries always gets the same bits.
"""

import numpy as np

from swarm_ray.fitness.jit import helper, jit
from swarm_ray.fitness.knn.keys import distance_of, insert, make_key, reach_of
from swarm_ray.fitness.knn.lanes import (
    absolute,
    at_most,
    count_bits,
    lowest_bit,
    where_above,
    where_different,
)
from swarm_ray.fitness.knn.sparse_index import MaskIndex
from swarm_ray.fitness.simd import fma, load, maximum, minimum, smallest, splat, store

CHUNK = 64  # lanes: one bit each in an int64


@helper(forceinline=True)
def _add_rare(
    strip: np.ndarray, rows: np.ndarray, weights: np.ndarray, weight: float, first: int, end: int
) -> None:
    for posting in range(np.uint64(first), np.uint64(end)):
        strip[rows[posting]] += weight * weights[posting]


@helper(forceinline=True)
def _add_rare_manhattan(
    strip: np.ndarray, rows: np.ndarray, weights: np.ndarray, weight: float, first: int, end: int
) -> None:
    for posting in range(np.uint64(first), np.uint64(end)):
        other = weights[posting]
        strip[rows[posting]] += abs(weight) + abs(other) - abs(weight - other)


@jit
def sweep(
    starts: np.ndarray,
    rows: np.ndarray,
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
    own, weights, panel, bounds, places, postings = index
    depth = len(keys)
    for query in queries:
        end = extent or query
        for at in range(0, end, CHUNK):
            store(strip, at, splat(0, CHUNK))
        for entry in range(np.uint64(bounds[2 * query]), np.uint64(bounds[2 * query + 1])):
            column, posting = places[entry], postings[entry]
            last = starts[column + 1] if extent else posting
            if manhattan:
                _add_rare_manhattan(strip, rows, weights, weights[posting], starts[column], last)
            else:
                _add_rare(strip, rows, weights, weights[posting], starts[column], last)

        first, stop = np.uint64(bounds[2 * query + 1]), np.uint64(bounds[2 * query + 2])
        own_part, role = own[query], roles[query]
        least = splat(np.inf, CHUNK)
        for at in range(0, end, CHUNK):
            overlap = load(strip, at, CHUNK)
            for entry in range(first, stop):
                weight = weights[postings[entry]]
                others = load(panel, places[entry] * len(own) + at, CHUNK)
                if manhattan:
                    overlap = overlap + (absolute(others) + abs(weight) - absolute(others - weight))
                else:
                    overlap = fma(others, weight, overlap)
            distances = maximum(load(offered, at, CHUNK) + own_part - overlap, 0)
            distances = where_different(distances, load(roles, at, CHUNK), role)
            store(strip, at, distances)
            least = minimum(least, distances)

        # Each lane's least is a different row, so the depth-th of them bounds the search.
        limit = smallest(least)
        while limit < np.inf and count_bits(at_most(least, splat(limit, CHUNK))) < depth:
            limit = smallest(where_above(least, limit))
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
