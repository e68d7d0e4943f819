"""Sparse neighbours for one mask, from an inverted index, one query at a time.

Rare columns add to a query's overlaps through their postings, and frequent ones as whole vectors.
Sums run in a fixed order of columns, so pairs of rows with the same entries get the same bits.
"""

from typing import NamedTuple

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
from swarm_ray.learners.knn.keys import CLOSED, VACANT, distance_of, insert, make_key, radius_of
from swarm_ray.learners.knn.lanes import absolute, at_most, count_bits, if_equal, lowest_bit

EUCLIDEAN, COSINE, MANHATTAN = range(3)

POSTING = np.dtype([("row", np.uint32), ("weight", np.float32)])
# A rare entry's column has the postings first:end, with its own at `middle`. A frequent entry's
# column starts at `first` in the panel.
ENTRY = np.dtype(
    [("first", np.uint32), ("middle", np.uint32), ("end", np.uint32), ("weight", np.float32)]
)
CHUNK = 64  # lanes: one bit each in an int64
AHEAD = 6  # entries whose postings are fetched early


class MaskIndex(NamedTuple):
    """Row i and row j are `norms[i] + norms[j] - overlap(i, j)` apart.

    The overlap is the dot product, or its like for the Manhattan distance.
    """

    norms: np.ndarray  # float32 per row: half its squared length, or its Manhattan length
    inverse_lengths: np.ndarray  # these scale the overlaps, if the entries are left unscaled
    postings: np.ndarray  # of the rare columns
    panel: np.ndarray  # float32 (frequent columns, padded rows), flat
    entries: np.ndarray
    bounds: np.ndarray  # row i has rare entries from bounds[2i], frequent ones from bounds[2i + 1]


@jit
def build_index(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    frequent: np.ndarray,
    scale: np.ndarray,
    metric: int,
    unit_rows: bool,
    scales_sums: bool,
    chosen: np.ndarray,
    index: MaskIndex,
) -> None:
    norms, inverse_lengths, postings, panel, entries, bounds = index
    n_rows = len(norms)
    factors, sizes = np.zeros(n_rows), np.zeros(n_rows)
    for at in range(len(bounds)):
        bounds[at] = 0
    for column in chosen:
        kind, factor = frequent[column] + 2, scale[column]
        is_shared = starts[column + 1] - starts[column] > 1  # else it adds to no overlap
        for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            row, value = rows[posting], values[posting] * factor
            factors[row] += value * value
            if metric == MANHATTAN:
                sizes[row] += abs(value)
            bounds[np.uint64(2 * row + kind)] += is_shared
    for at in range(2, len(bounds)):
        bounds[at] += bounds[at - 1]
    for row, square in enumerate(factors):
        scaled = (unit_rows or metric == COSINE) and square > 0
        factors[row] = 1 / np.sqrt(square) if scaled else 1.0
        if metric == MANHATTAN:
            norms[row] = sizes[row] * factors[row]
        else:
            norms[row] = 0.5 if scaled or metric == COSINE else square / 2
        if scales_sums:
            inverse_lengths[row], factors[row] = factors[row], 1.0

    n_postings = n_panel = 0
    for column in chosen:
        is_frequent, factor = frequent[column], scale[column]
        start, count = starts[column], starts[column + 1] - starts[column]
        if count < 2:
            continue
        first = n_panel if is_frequent else n_postings
        if is_frequent:
            n_panel += n_rows
            for at in range(np.uint64(first), np.uint64(n_panel)):
                panel[at] = 0
        else:
            n_postings += count
        for at in range(count):
            row = rows[np.uint64(start + at)]
            weight = np.float32(values[np.uint64(start + at)] * factor * factors[row])
            if is_frequent:
                panel[np.uint64(first + row)] = weight
            else:
                posting = postings[np.uint64(first + at)]
                posting.row, posting.weight = row, weight
            # bounds[n + 1] is where list n is written, so it ends up as the start of list n + 1.
            cursor = np.uint64(2 * row + is_frequent + 1)
            entry = entries[np.uint64(bounds[cursor])]
            bounds[cursor] += 1
            entry.first, entry.middle, entry.end = first, first + at, first + count
            entry.weight = weight


@jit
def sweep(
    manhattan: bool,
    scales_sums: bool,
    index: MaskIndex,
    roles: np.ndarray,
    reference_norms: np.ndarray,
    queries: np.ndarray,
    extent: int,
    radius: np.ndarray,
    strip: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Find the neighbours of the sorted `queries` among the first `extent` rows. A query also
    becomes a neighbour of those rows that have it within their `radius`.

    `reference_norms` is `index.norms`, but infinite for a row that is no reference. With an extent
    of 0 each query is compared with the rows before it, and then becomes a reference itself.
    `strip` is a working array: first the query's overlaps, then its distances.
    """
    norms, inverse_lengths, postings, panel, entries, bounds = index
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
        norm, role = norms[query], roles[query]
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
            distances = load(reference_norms, at, CHUNK) + norm
            if scales_sums:
                factors = load(inverse_lengths, at, CHUNK) * -inverse_lengths[query]
                distances = maximum(fma(overlap, factors, distances), 0)
            else:
                distances = maximum(distances - overlap, 0)
            distances = if_equal(load(roles, at, CHUNK), role, np.inf, distances)
            store(strip, at, distances)
            least = minimum(least, distances)

        # The lanes' minima are distances to different rows, so the k-th smallest is a safe radius.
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
                limit = min(radius_of(keys[depth - 1, query], other), limit)
                hits &= (hits - 1) & at_most(distances, splat(limit, CHUNK))
            hits = at_most(distances, load(radius, at, CHUNK))
            while hits:
                other = np.uint64(at) + lowest_bit(hits)
                insert(keys, other, make_key(strip[other], query))
                radius[other] = radius_of(keys[depth - 1, other], query)
                hits &= hits - 1
        if not extent:
            reference_norms[query], radius[query] = norm, radius_of(keys[depth - 1, query], query)


@jit
def start_from_parent(
    starts: np.ndarray,
    rows: np.ndarray,
    changed: np.ndarray,
    parent_keys: np.ndarray,
    touched: np.ndarray,
    incomplete: np.ndarray,
    radius: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Start from the neighbours under a parent mask, whose `changed` columns touch few rows.

    Two untouched rows are as far apart as before, so an untouched row keeps its untouched
    neighbours, and need only be compared with the touched rows. A row that keeps too few is marked
    `incomplete`, to be searched again.
    """
    for column in changed:
        for posting in range(starts[column], starts[column + 1]):
            touched[rows[posting]] = True
    depth = len(keys)
    for row in range(keys.shape[1]):
        radius[row] = -1
        if touched[row] or keys[0, row] == CLOSED:
            continue
        kept = 0
        for rank in range(len(parent_keys)):
            key = parent_keys[rank, row]
            keys[kept, row] = key
            kept += key == VACANT or not touched[np.uint32(key)]
            if kept == depth:
                radius[row] = radius_of(key, np.int64(0))
                break
        else:
            incomplete[row] = True
            for rank in range(depth):
                keys[rank, row] = VACANT
