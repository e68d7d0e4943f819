"""Dense neighbours through a k-d tree, for many rows and few columns.

A block of queries descends together. A box is passed over only if it is out of every lane's reach,
by a bound that is summed just as distances are, so the result is that of `all_pairs` to the bit.
"""

from typing import Any

import numpy as np

from swarm_ray.fitness.jit import helper, jit
from swarm_ray.fitness.knn.lanes import absolute, at_most
from swarm_ray.fitness.knn.leaves import MAX_DEPTH
from swarm_ray.fitness.knn.packing import pack
from swarm_ray.fitness.knn.tiles import block_reach, fill_tile, offer, rows_within
from swarm_ray.fitness.simd import (
    LANES,
    fma,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
)

TRIAL_BLOCKS = 8


@helper(forceinline=True)
def _node(low: int, high: int) -> int:
    """The number of the node over leaves low:high, counting nodes from left to right."""
    return np.uint64(2 * ((low + high) // 2) - (high - low > 1))


@helper
def _fit_boxes(
    blocks: np.ndarray, rows: np.ndarray, boxes: np.ndarray, first_rows: np.ndarray
) -> None:
    """Give each node the (low, high) of each column, and the first of its rows in tie order."""
    n_nodes, width, _ = boxes.shape
    spans = np.empty((n_nodes, 2), np.int64)  # parents before their children
    spans[0, 0], spans[0, 1], count = 0, (n_nodes + 1) // 2, 1
    for at in range(n_nodes):
        low, high = spans[at, 0], spans[at, 1]
        if high - low > 1:
            spans[count, 0], spans[count + 1, 1] = low, high
            spans[count, 1] = spans[count + 1, 0] = (low + high) // 2
            count += 2
    for at in range(n_nodes - 1, -1, -1):
        low, high = spans[at, 0], spans[at, 1]
        node = _node(low, high)
        if high - low == 1:
            first_rows[node] = rows[low * LANES]
            for slot in range(low * LANES, high * LANES):
                first_rows[node] = min(first_rows[node], np.uint32(rows[slot]))
            for place in range(width):
                values = load(blocks, (low * width + place) * LANES, LANES)
                boxes[node, place, 0], boxes[node, place, 1] = smallest(values), largest(values)
            continue
        left, right = _node(low, (low + high) // 2), _node((low + high) // 2, high)
        first_rows[node] = min(first_rows[left], first_rows[right])
        for place in range(width):
            boxes[node, place, 0] = min(boxes[left, place, 0], boxes[right, place, 0])
            boxes[node, place, 1] = max(boxes[left, place, 1], boxes[right, place, 1])


@helper(forceinline=True)
def _bounds(
    blocks: np.ndarray, query: int, boxes: np.ndarray, left: int, right: int, manhattan: bool
) -> tuple[Any, Any]:
    """The least distance from each lane to the box of either node."""
    width = boxes.shape[1]
    to_left = to_right = splat(0, LANES)
    for place in range(width):
        values = load(blocks, (query * width + place) * LANES, LANES)
        a = values - minimum(maximum(values, boxes[left, place, 0]), boxes[left, place, 1])
        b = values - minimum(maximum(values, boxes[right, place, 0]), boxes[right, place, 1])
        if manhattan:
            to_left, to_right = to_left + absolute(a), to_right + absolute(b)
        else:
            to_left, to_right = fma(a, a, to_left), fma(b, b, to_right)
    return to_left, to_right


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
    most_leaves: float,
) -> bool:
    """Gives up, and returns False, if a trial visits more than `most_leaves` for each block."""
    n_blocks, width = len(rows) // LANES, len(chosen)
    pack(columns, scale, chosen, len(rows), gathered, blocks)
    boxes = np.empty((2 * n_leaves - 1, width, 2), np.float32)
    first_rows = np.empty(len(boxes), np.int64)
    _fit_boxes(blocks, rows, boxes, first_rows)
    pending, bounds = np.empty((MAX_DEPTH, 2), np.int64), np.empty(MAX_DEPTH * LANES, np.float32)
    first = n_leaves % n_blocks
    step, visited = max(1, (n_blocks - first) // TRIAL_BLOCKS), 0
    for turn in range(-TRIAL_BLOCKS, n_blocks - first):
        if turn == 0 and visited > TRIAL_BLOCKS * most_leaves:
            return False
        query = first + (turn if turn >= 0 else (turn + TRIAL_BLOCKS) * step + step // 2)
        tried = turn >= 0 and turn % step == step // 2 and turn // step < TRIAL_BLOCKS
        if tried or query >= n_blocks:
            continue
        pending[0, 0], pending[0, 1], depth = 0, n_leaves, 1
        store(bounds, 0, splat(0, LANES))
        while depth:
            depth -= 1
            low, high = pending[depth, 0], pending[depth, 1]
            reach = block_reach(keys, query, first_rows[_node(low, high)])
            if not at_most(load(bounds, depth * LANES, LANES), reach):
                continue
            if high - low == 1:
                visited += 1
                fill_tile(tile, blocks, query, low, width, manhattan)
                offer(tile, rows_within(tile, reach), keys, roles, rows, query, low)
                continue
            middle = (low + high) // 2
            left, right = _node(low, middle), _node(middle, high)
            to_left, to_right = _bounds(blocks, query, boxes, left, right, manhattan)
            left_at = depth + (total(to_left - to_right) <= 0)  # the nearer child goes on top
            right_at = 2 * depth + 1 - left_at
            pending[left_at, 0], pending[left_at, 1] = low, middle
            pending[right_at, 0], pending[right_at, 1] = middle, high
            store(bounds, left_at * LANES, to_left)
            store(bounds, right_at * LANES, to_right)
            depth += 2
    return True
