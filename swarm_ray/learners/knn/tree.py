"""Dense neighbours through a k-d tree, for many rows and few columns.

The tree has two levels: leaves, which are blocks of LANES rows, and groups of LANES leaves. A box
is skipped only if it is beyond the search radius of a whole block of queries. That bound is summed
just as distances are, so the result is that of `all_pairs` to the bit.
"""

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, largest, load, smallest, total
from swarm_ray.learners.knn.all_pairs import pack
from swarm_ray.learners.knn.lanes import at_most, lowest_bit
from swarm_ray.learners.knn.tiles import (
    block_radii,
    fill_from_boxes,
    fill_tile,
    insert_hits,
    rows_within,
)

MAX_DEPTH = 64
TRIAL_BLOCKS = 8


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
    """Branch-free quickselect: move the `split` smallest of the distinct items to the front."""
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


@helper
def _fit_boxes(inner: np.ndarray, count: int, sides: int, width: int) -> np.ndarray:
    """The box around each block of rows (one side) or of boxes (two sides), in blocks of boxes."""
    n_blocks = -(-count // LANES)
    boxes = np.empty(n_blocks * 2 * width * LANES, np.float32)
    for slot in range(n_blocks * LANES):
        first = min(slot, count - 1) * sides * width  # padding repeats the last box
        for place in range(width):
            lows = load(inner, (first + place) * LANES, LANES)
            highs = load(inner, (first + (sides - 1) * width + place) * LANES, LANES)
            at = (slot // LANES * 2 * width + place) * LANES + slot % LANES
            boxes[at], boxes[at + width * LANES] = smallest(lows), largest(highs)
    return boxes


@helper(forceinline=True)
def _nearest(bounds: np.ndarray, count: int) -> int:
    nearest, least = 0, np.inf
    for box in range(count):
        distance = total(load(bounds, box * LANES, LANES))
        nearest, least = (box, distance) if distance < least else (nearest, least)
    return nearest


@helper(forceinline=True)
def _first_place(bits: int) -> np.int64:
    return np.int64(lowest_bit(bits | 1 << LANES))


@jit
def search_tree(
    columns: np.ndarray,
    scale: np.ndarray,
    manhattan: bool,
    rows: np.ndarray,
    roles: np.ndarray,
    gathered: np.ndarray,
    n_leaves: int,
    chosen: np.ndarray,
    blocks: np.ndarray,
    tile: np.ndarray,
    keys: np.ndarray,
    queries: np.ndarray,
    most_leaves: float,
) -> bool:
    """Search for the blocks `queries`, unless the first few visit over `most_leaves` each."""
    width, n_groups = len(chosen), -(-n_leaves // LANES)
    pack(columns, scale, chosen, len(rows), gathered, blocks)
    leaf_boxes = _fit_boxes(blocks, n_leaves, np.int64(1), width)
    group_boxes = _fit_boxes(leaf_boxes, n_groups, np.int64(2), width)
    first_rows = np.empty(n_leaves, np.int64)
    for leaf in range(n_leaves):
        first_rows[leaf] = rows[leaf * LANES]
        for slot in range(leaf * LANES, (leaf + 1) * LANES):
            first_rows[leaf] = min(first_rows[leaf], np.uint32(rows[slot]))
    to_groups = np.empty((n_groups + LANES) * LANES, np.float32)
    to_leaves = np.empty(LANES * LANES, np.float32)

    visited = 0
    for turn, query in enumerate(queries):
        if turn == TRIAL_BLOCKS and visited > TRIAL_BLOCKS * most_leaves:
            return False
        own_roles = load(roles, query * LANES, LANES)
        for at in range(-(-n_groups // LANES)):
            bounds = to_groups[at * LANES * LANES :]
            fill_from_boxes(bounds, manhattan, width, blocks, query, group_boxes, at)
        home = _nearest(to_groups, n_groups) if query >= n_leaves else query // LANES
        radius = block_radii(keys, query, 0)
        for hop in range(2 * max(home + 1, n_groups - home)):  # outwards, to either side in turn
            group = home + (hop // 2 if hop % 2 == 0 else -(hop // 2) - 1)
            exists = 0 <= group < n_groups
            if not exists or not at_most(load(to_groups, group * LANES, LANES), radius):
                continue
            fill_from_boxes(to_leaves, manhattan, width, blocks, query, leaf_boxes, group)
            count = min(LANES, n_leaves - group * LANES)
            leaves = rows_within(to_leaves, radius) & ((1 << count) - 1)
            place = _nearest(to_leaves, count) if hop == 0 else _first_place(leaves)
            while leaves:
                leaf = group * LANES + place
                leaf_radius = block_radii(keys, query, first_rows[leaf])
                if at_most(load(to_leaves, place * LANES, LANES), leaf_radius):
                    visited += 1
                    fill_tile(tile, manhattan, width, blocks, query, leaf)
                    hits = rows_within(tile, leaf_radius)
                    insert_hits(tile, hits, keys, query, own_roles, leaf, roles, rows)
                leaves &= ~(1 << place)
                place = _first_place(leaves)
            radius = block_radii(keys, query, 0)
    return True
