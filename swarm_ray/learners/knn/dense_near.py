"""Dense neighbours for masks that differ from one parent in a few columns.

The parent's distances, adjusted for those columns, only screen rows, with a margin that covers all
rounding. The rows that pass get their exact distances, so the keys are those of `all_pairs`.
"""

from typing import Any

import numpy as np

from swarm_ray.kernels.jit import helper, jit, readonly
from swarm_ray.kernels.simd import LANES, aligned_empty, fma, load, maximum, minimum, splat, store
from swarm_ray.learners.knn.all_pairs import Slots, pack
from swarm_ray.learners.knn.keys import VACANT, blank_keys, distance_of
from swarm_ray.learners.knn.lanes import absolute, at_most, if_equal
from swarm_ray.learners.knn.parents import Parent
from swarm_ray.learners.knn.tiles import (
    block_radii,
    fill_from_rows,
    fill_tile,
    insert_hits,
    rows_within,
)

PASSING_SHARE = 1 / 3  # of the rows: where more pass, as among many ties, all pairs are quicker


@helper(forceinline=True)
def _adjust(distances: Any, own: Any, other: Any, weight: float, manhattan: bool) -> Any:
    gap = absolute(own - other)
    linear = np.float32(weight * manhattan)  # weight * gap, or weight * gap², with no branch
    return fma(gap, fma(gap, weight - linear, linear), distances)


@helper
def _fill_strip(
    blocks: np.ndarray,
    manhattan: bool,
    rows: np.ndarray,
    roles: np.ndarray,
    query: int,
    margin: float,
    tile: np.ndarray,
    strip: np.ndarray,
) -> None:
    """The parent's distances from every row to one block, less the margin."""
    own_roles = load(roles, query * LANES, LANES)
    for other in range(len(rows) // LANES):
        fill_tile(tile, manhattan, len(blocks) // len(rows), blocks, query, other)
        for lane in range(LANES):
            row, distances = np.uint64(other * LANES + lane), load(tile, lane * LANES, LANES)
            factor = 1 - margin if rows[row] >= 0 else np.nan
            store(strip, row * LANES, if_equal(own_roles, roles[row], np.inf, distances) * factor)


@helper(forceinline=True)
def _upper_bound(
    columns: np.ndarray,
    manhattan: bool,
    parent_keys: np.ndarray,
    first: int,
    changes: np.ndarray,
    signs: np.ndarray,
    margin: float,
    least: np.ndarray,
    lanes: np.ndarray,
) -> Any:
    """For each lane, a distance within which the child has enough of the parent's neighbours."""
    for at in range(0, len(least), LANES):
        store(least, at, splat(np.inf, LANES))
    last_row = np.uint32(columns.shape[1] - 1)
    for rank in range(len(parent_keys)):
        for lane in range(LANES):
            key = parent_keys[rank, np.uint64(first + lane)]
            lanes[lane] = np.inf if key == VACANT else distance_of(key)
        distances = load(lanes, 0, LANES) * (1 + margin)
        for change, column in enumerate(changes):
            for lane in range(LANES):
                row = min(np.uint32(parent_keys[rank, np.uint64(first + lane)]), last_row)
                lanes[lane] = columns[np.uint64(column), row]
            own = load(columns, column * columns.shape[1] + first, LANES)
            weight = signs[change] + margin
            distances = _adjust(distances, own, load(lanes, 0, LANES), weight, manhattan)
        for at in range(0, len(least), LANES):
            held = load(least, at, LANES)
            store(least, at, minimum(distances, held))
            distances = maximum(held, distances)
    return load(least, len(least) - LANES, LANES) + 1e-35  # squares may underflow


@helper
def _screen(
    columns: np.ndarray,
    manhattan: bool,
    first: int,
    changes: np.ndarray,
    signs: np.ndarray,
    margin: float,
    limit: Any,
    strip: np.ndarray,
    listed: np.ndarray,
) -> np.int64:
    """List the rows that the child may have within the `limit` of some lane, and count them."""
    n_rows, source, count = columns.shape[1], 0, np.uint64(0)
    for change in range(0, len(changes), 2):  # two at a time, since a pass is bound by its loads
        partner = min(change + 1, len(changes) - 1)
        a, b = np.uint64(changes[change]), np.uint64(changes[partner])
        weight_a = signs[change] - margin
        weight_b = signs[partner] - margin if partner > change else np.float32(0)
        own_a = load(columns, changes[change] * n_rows + first, LANES)
        own_b = load(columns, changes[partner] * n_rows + first, LANES)
        last = partner == len(changes) - 1
        for row in range(n_rows):
            distances = load(strip, (source + row) * LANES, LANES)
            distances = _adjust(distances, own_a, columns[a, row], weight_a, manhattan)
            if partner > change:
                distances = _adjust(distances, own_b, columns[b, row], weight_b, manhattan)
            if last:
                listed[count] = row
                count += np.uint64(at_most(distances, limit) != 0)
            else:
                store(strip, (n_rows + row) * LANES, distances)
        source = n_rows
    return np.int64(count)


@jit
def search_near(
    columns: np.ndarray,
    points: np.ndarray,
    manhattan: bool,
    rows: np.ndarray,
    roles: np.ndarray,
    parent: np.ndarray,
    parent_keys: np.ndarray,
    place_starts: np.ndarray,
    places: np.ndarray,
    change_starts: np.ndarray,
    changes: np.ndarray,
    signs: np.ndarray,
    strip: np.ndarray,
    keys: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Fill the keys of each child of the `parent` columns. `points` is `columns` transposed.

    Child c has the columns places[place_starts[c] : place_starts[c + 1]]. Its `changes` are listed
    likewise, with a sign of 1 for an added column and -1 for a dropped one. `passed[c]` counts the
    rows that pass its screen, and becomes -1 if so many do that the caller must search it in full.
    """
    n_rows, width = len(rows), len(parent)
    blocks, block = np.empty(width * n_rows, np.float32), np.empty(len(columns) * LANES, np.float32)
    pack(columns, np.ones(len(columns), np.float32), parent, n_rows, parent[:0], blocks)
    tile, least = strip[2 * n_rows * LANES :], np.empty(keys.shape[1] * LANES, np.float32)
    listed, listed_roles = np.empty(n_rows + LANES, np.int32), np.empty(n_rows + LANES, np.float32)
    margin = np.float32((len(columns) + 8) * 2.0**-22)
    for query in range(n_rows // LANES):
        first = query * LANES
        own_roles = load(roles, first, LANES)
        for column in range(len(columns)):
            store(block, column * LANES, load(columns, column * n_rows + first, LANES))
        _fill_strip(blocks, manhattan, rows, roles, query, margin, tile, strip)
        for child in range(len(keys)):
            if passed[child] < 0:
                continue
            start, end = change_starts[child], change_starts[child + 1]
            moved, sign = changes[start:end], signs[start:end]
            limit = _upper_bound(
                columns, manhattan, parent_keys, first, moved, sign, margin, least, tile
            )
            child_keys = keys[child]
            limit = minimum(limit, block_radii(child_keys, query, 0))  # NaN for a closed lane
            n_listed = _screen(columns, manhattan, first, moved, sign, margin, limit, strip, listed)
            passed[child] += n_listed
            if passed[child] > PASSING_SHARE * n_rows * (query + 4):
                passed[child] = -1
                continue
            for at in range(n_listed):
                listed_roles[at] = roles[np.uint32(listed[at])]
            for at in range(n_listed, n_listed + LANES):
                listed[at] = 0
            child_places = places[place_starts[child] : place_starts[child + 1]]
            for at in range(0, n_listed, LANES):
                fill_from_rows(tile, manhattan, child_places, block, points, listed, at)
                hits = rows_within(tile, block_radii(child_keys, query, listed[at]))
                hits &= (1 << min(LANES, n_listed - at)) - 1
                insert_hits(
                    tile, hits, child_keys, query, own_roles, at // LANES, listed_roles, listed
                )


def search_children(
    columns: np.ndarray,
    manhattan: bool,
    masks: np.ndarray,
    roles: np.ndarray,
    k: int,
    parent: Parent,
) -> tuple[np.ndarray, np.ndarray]:
    """Keys for masks near a parent, and for which masks they were found."""
    used = masks.any(axis=0) | parent.mask
    columns, masks, inherited = columns[used], masks[:, used], parent.mask[used]
    slots = Slots.in_place(roles)
    changed = masks != inherited
    keys = aligned_empty((len(masks), k, len(slots.rows)), np.int64)
    keys[:] = blank_keys(slots.roles)
    passed = np.zeros(len(masks), np.int64)
    search_near(
        readonly(columns),
        np.ascontiguousarray(columns.T),
        manhattan,
        slots.rows,
        slots.roles,
        np.flatnonzero(inherited),
        parent.keys,
        *_listed(masks),
        *_listed(changed),
        np.where(masks[changed], np.float32(1), np.float32(-1)),
        aligned_empty(((2 * len(slots.rows) + LANES) * LANES,)),
        keys,
        passed,
    )
    return keys, passed >= 0


def _listed(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each mask's columns start, and all their columns in one list."""
    return np.append(0, masks.sum(axis=1).cumsum()), np.flatnonzero(masks) % masks.shape[1]
