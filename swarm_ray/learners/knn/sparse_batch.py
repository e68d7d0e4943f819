"""Sparse neighbours for up to LANES masks at once, one in each vector lane.

Long documents share many terms, and adding up the products is most of a search. Here one
instruction adds a product for all the masks. The keys are those of `sweep`, to the bit.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED
from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import LANES, aligned_empty, fma, load, maximum, splat, store
from swarm_ray.learners.knn.keys import CLOSED, blank_keys, insert_lanes, is_one_fold, padded, radii
from swarm_ray.learners.knn.lanes import at_most, in_lanes
from swarm_ray.learners.knn.tiles import add_products

BLOCK_ROWS = 2048  # references that are searched at a time, so that their sums stay in the cache


class _Rows(NamedTuple):
    """CSR rows, and what each of the masks makes of them."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    lanes: np.ndarray  # for each column, a bit for each mask that has it
    ids: np.ndarray  # each row's number in the keys
    roles: np.ndarray


class _Block(NamedTuple):
    """The references first:end, by column."""

    first: int
    end: int
    starts: np.ndarray  # of each column's postings
    stops: np.ndarray  # just past the postings of the rows before the present query
    targets: np.ndarray  # for each posting, where its row's vector starts in the sums
    values: np.ndarray
    panel: np.ndarray  # (rows / LANES, common columns, LANES), in place of their postings


def search_batch(
    values: Any,
    n_rare: int,
    n_common: int,
    masks: np.ndarray,
    cosine: bool,
    roles: np.ndarray,
    k: int,
) -> np.ndarray:
    """Keys (masks, k, rows) by cosine or else Euclidean distance.

    `values` is CSR. Its first columns are rare, and its last so common that they are read as dense.
    """
    if is_one_fold(roles):
        references = np.flatnonzero(roles == TRAIN_ONLY)
        ids, first_query = np.append(references, np.flatnonzero(roles >= 0)), len(references)
    else:
        references = ids = np.flatnonzero(roles != UNUSED)
        first_query = 0
    values = values[ids]
    lanes = (masks << np.arange(len(masks), dtype=np.uint16)[:, None]).sum(0, np.uint16)
    layout = (values.indptr.astype(np.uint32), values.indices.astype(np.uint32))
    rows = _Rows(*layout, values.data, lanes, ids, roles[ids])

    squares = np.zeros(len(ids) * LANES)
    _sum_squares(rows, squares)
    norms, radius = aligned_empty((2, len(squares)))
    norms[:] = 1 / np.sqrt(np.where(squares > 0, squares, 1)) if cosine else squares / 2
    keys = aligned_empty((k, len(squares)), np.int64)
    keys[:] = blank_keys(rows.roles).repeat(LANES)
    radius[:] = np.where(keys[0] == CLOSED, -1, np.inf)

    first_common = values.shape[1] - n_common
    sums = aligned_empty((padded(min(BLOCK_ROWS, len(ids))) * LANES,))
    sums[:] = 0
    common = aligned_empty((n_common * LANES,))
    for first in range(0, len(references), BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, len(references))
        block = _index_block(values, first, end, first_common, symmetric=first_query == 0)
        shared = (rows, block, max(first, first_query), n_rare, cosine, norms)
        _search_block(*shared, common, sums, radius, keys)
    found = np.full((len(masks), k, len(roles)), CLOSED)
    found[:, :, ids] = keys.reshape(k, -1, LANES).transpose(2, 0, 1)[: len(masks)]
    return found


def _index_block(values: Any, first: int, end: int, first_common: int, symmetric: bool) -> _Block:
    by_column = (values if end - first == values.shape[0] else values[first:end]).tocsc()
    panel = np.zeros((padded(end - first), values.shape[1] - first_common), np.float32)
    panel[: end - first] = by_column[:, first_common:].toarray()
    panel = panel.reshape(len(panel) // LANES, LANES, -1).transpose(0, 2, 1).copy()
    starts = by_column.indptr[: first_common + 1].astype(np.uint32)
    stops = starts[:-1].copy() if symmetric else starts[1:]
    targets = by_column.indices.astype(np.uint32) * LANES
    return _Block(first, end, starts, stops, targets, by_column.data.astype(np.float32), panel)


@jit(_nrt=False)
def _sum_squares(rows: _Rows, squares: np.ndarray) -> None:
    starts, columns, values, lanes, _, _ = rows
    for row in range(len(starts) - 1):
        total = zero = load(squares, row * LANES, LANES)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total = total + in_lanes(zero + values[entry] * values[entry], lanes[columns[entry]])
        store(squares, row * LANES, total)


@jit(_nrt=False)
def _search_block(
    rows: _Rows,
    block: _Block,
    first_query: int,
    n_rare: int,
    cosine: bool,
    norms: np.ndarray,
    common: np.ndarray,
    sums: np.ndarray,
    radius: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Compare each query with the block's rows before it, and update the neighbours of both.

    `norms` has each row's 1 / length for the cosine, and else half its squared length. `sums` is
    zero between queries, and `common` is room for a query's values in the common columns.
    """
    starts, columns, values, lanes, ids, roles = rows
    first, end, column_starts, stops, targets, posted, panel = block
    first_common, farthest = len(stops), (len(keys) - 1) * keys.shape[1]
    for query in range(first_query, len(ids)):
        n_common = 0
        for entry in range(np.uint64(starts[query]), np.uint64(starts[query + 1])):
            column = columns[entry]
            weights = in_lanes(splat(values[entry], LANES), lanes[column])
            if column >= first_common:
                store(common, n_common * LANES, weights)
                n_common += 1
                continue
            is_rare = column < n_rare  # `sweep` fuses only the other columns' products
            for at in range(np.uint64(column_starts[column]), np.uint64(stops[column])):
                total, value = load(sums, targets[at], LANES), posted[at]
                total = total + weights * value if is_rare else fma(weights, value, total)
                store(sums, targets[at], total)
            stops[column] += query < end

        n_others, role = min(query, end) - first, roles[query]
        listed = columns[starts[query + 1] - n_common : starts[query + 1]]
        own, limit = load(norms, query * LANES, LANES), load(radius, query * LANES, LANES)
        for slot in range(n_others):
            if slot % LANES == 0:
                origin = slot * panel.shape[1] - first_common * LANES
                add_products(sums, slot, panel, origin, listed, common, n_common)
            other, at = np.uint64(first + slot), (first + slot) * LANES
            overlap, theirs = load(sums, slot * LANES, LANES), load(norms, at, LANES)
            store(sums, slot * LANES, splat(0, LANES))
            distances = fma(overlap, theirs * own * -1, 1) if cosine else theirs + own - overlap
            distances = maximum(distances, 0)
            if at_most(distances, limit) and roles[other] != role:
                insert_lanes(keys, query * LANES, distances, ids[other])
                limit = radii(keys, farthest + query * LANES, ids[other])
            if at_most(distances, load(radius, at, LANES)) and roles[other] != role:
                insert_lanes(keys, at, distances, ids[query])
                store(radius, at, radii(keys, farthest + at, ids[query]))
        for slot in range(n_others, -(-n_others // LANES) * LANES):
            store(sums, slot * LANES, splat(0, LANES))
        store(radius, query * LANES, limit)
