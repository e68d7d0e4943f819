"""Rows of the kernel matrix, computed when first needed and kept while memory lasts.

Both kernels are functions of the squared distance d: 2**-d, and -d for the linear one (with
coefficients that sum to 0 it gives the same classifier as the dot product). Gamma and any scaler
are in the coordinates. An entry never depends on which rows were computed along with it, so the
size of the cache cannot change a result.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import LANES, WIDE, exp2, fma, load, minimum, single, splat, store

BATCH = LANES  # the most rows that one call to `fetch` may ask for
LINEAR, RBF = -1.0, 0.0  # values of `Kernel.decay`


class Coordinates(NamedTuple):
    """The points: dense in `panels`, or else sparse in the other fields.

    Sparse entries are listed twice, in a line for each point and then in one for each column.
    """

    panels: np.ndarray  # float32 (points / WIDE, columns, WIDE)
    starts: np.ndarray  # of each line's entries
    indices: np.ndarray  # the line in `starts` of an entry's column, or the entry's point
    values: np.ndarray
    whole_row: np.ndarray  # for each line in `starts`: its row in `whole`, or 0
    whole: np.ndarray  # squared lengths, then the columns that are quicker to add than to scatter


class Cache(NamedTuple):
    rows: np.ndarray  # float32 (slots, points)
    slot_of_point: np.ndarray  # -1 where the row is not held
    point_in_slot: np.ndarray  # -1 where the slot is empty; the last entry is the slot to fill next
    wanted: np.ndarray  # (BATCH): points for `fetch`, which turns them into offsets in `rows`
    listed: np.ndarray  # int scratch
    products: np.ndarray  # float64 scratch (points), all 0 between calls


class Kernel(NamedTuple):
    coordinates: Coordinates
    cache: Cache
    # LINEAR, RBF, or above 0: the kernel is 2**(-decay * d), but the cache holds -d, so that it
    # serves folds with different gammas.
    decay: float


@helper(inline="always")
def entries(rows: np.ndarray, index: int, lanes: int, decay: float) -> Any:
    held = load(rows, index, lanes)
    return exp2(held * decay) if decay > 0 else held


@helper(inline="always")
def fetch(kernel: Kernel, count: int) -> None:
    """Hold the rows of the first `count` points in `cache.wanted`, until the next call."""
    n_missing = _find_slots(kernel.cache, count)
    if n_missing and len(kernel.coordinates.panels):
        _dense_rows(kernel.coordinates.panels, kernel.cache, n_missing, kernel.decay == RBF)
    elif n_missing:
        _sparse_rows(kernel.coordinates, kernel.cache, n_missing, kernel.decay == RBF)


@helper(_nrt=False)
def _find_slots(cache: Cache, count: int) -> int:
    """Evicts the oldest rows that are not wanted. Lists and counts the points to compute."""
    wanted, slot_of_point, point_in_slot = cache.wanted, cache.slot_of_point, cache.point_in_slot
    n_slots, n_missing = len(cache.rows), 0
    for k in range(count):
        point = wanted[k]
        while slot_of_point[point] < 0:
            slot = point_in_slot[n_slots]
            point_in_slot[n_slots], evicted = (slot + 1) % n_slots, point_in_slot[slot]
            if evicted >= 0:
                other = 0
                while other < count and wanted[other] != evicted:
                    other += 1
                if other < count:
                    continue
                slot_of_point[evicted] = -1
            point_in_slot[slot], slot_of_point[point], cache.listed[n_missing] = point, slot, point
            n_missing += 1
    for k in range(count):
        wanted[k] = slot_of_point[wanted[k]] * cache.rows.shape[1]
    return n_missing


@helper(_nrt=False)
def _dense_rows(panels: np.ndarray, cache: Cache, count: int, exponential: bool) -> None:
    """Sums of squared differences: unlike the Gram identity, safe in float32."""
    rows, missing, slot_of = cache.rows, cache.listed, cache.slot_of_point
    length, width = panels.shape[1] * WIDE, rows.shape[1]
    missing[count] = missing[count + 1] = missing[count + 2] = missing[count - 1]
    for panel in range(len(panels)):
        for k in range(0, count, 4):
            p0, p1, p2, p3 = missing[k], missing[k + 1], missing[k + 2], missing[k + 3]
            x0, x1 = panels[p0 // WIDE, :, p0 % WIDE], panels[p1 // WIDE, :, p1 % WIDE]
            x2, x3 = panels[p2 // WIDE, :, p2 % WIDE], panels[p3 // WIDE, :, p3 % WIDE]
            s0 = s1 = s2 = s3 = splat(0.0, WIDE)
            for column in range(panels.shape[1]):
                others = load(panels, panel * length + column * WIDE, WIDE)
                d0, d1 = others - x0[column], others - x1[column]
                s0, s1 = fma(d0, d0, s0), fma(d1, d1, s1)
                d2, d3 = others - x2[column], others - x3[column]
                s2, s3 = fma(d2, d2, s2), fma(d3, d3, s3)
            for point, distances in ((p0, s0), (p1, s1), (p2, s2), (p3, s3)):
                held = exp2(0.0 - distances) if exponential else 0.0 - distances
                store(rows, slot_of[point] * width + panel * WIDE, held)


@helper(_nrt=False)
def _sparse_rows(points: Coordinates, cache: Cache, count: int, exponential: bool) -> None:
    """The Gram identity in float64, through the inverted index."""
    starts, indices, values, whole = points.starts, points.indices, points.values, points.whole
    products, width, terms = cache.products, cache.rows.shape[1], cache.listed[BATCH:]
    for k in range(count):
        point, n_terms = cache.listed[k], 0
        for entry in range(starts[point], starts[point + 1]):
            line, factor = indices[entry], 2 * values[entry]
            if points.whole_row[line]:
                terms[n_terms] = points.whole_row[line]
                n_terms += 1
            else:
                for at in range(starts[line], starts[line + 1]):
                    products[indices[at]] += factor * values[at]
        for other in range(0, width, WIDE):
            sums = load(products, other, WIDE) - load(whole, other, WIDE) - whole[0, point]
            store(products, other, splat(0.0, WIDE))
            for term in range(n_terms):
                start = terms[term] * width
                sums = fma(load(whole, start + other, WIDE), 2 * whole[terms[term], point], sums)
            held = minimum(single(sums), 0.0)
            at = cache.slot_of_point[point] * width + other
            store(cache.rows, at, exp2(held) if exponential else held)
