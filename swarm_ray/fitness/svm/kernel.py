"""Rows of the kernel matrix, computed when first needed and kept while memory lasts.

Both kernels are functions of the squared distance d: 2**-d, and -d for the linear one (with
coefficients that sum to 0 it gives the same classifier as the dot product). Gamma and any scaler
are in the coordinates. An entry never depends on which rows were computed along with it, so the
size of the cache cannot change a result.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.fitness.jit import helper
from swarm_ray.fitness.simd import WIDE, exp2, fma, load, splat, store

BATCH = 32  # the most rows that one call to `fetch` may ask for


class Coordinates(NamedTuple):
    """The points. Either `panels` or all the rest is empty."""

    panels: np.ndarray  # float32 (points / WIDE, columns, WIDE)
    row_start: np.ndarray  # CSR
    row_column: np.ndarray
    row_value: np.ndarray
    column_start: np.ndarray  # CSC
    column_point: np.ndarray
    column_value: np.ndarray
    frequent_row: np.ndarray  # for each column its row in `frequent`, or -1
    frequent: np.ndarray  # the columns that are quicker to add whole than to scatter
    squared_norm: np.ndarray


class Cache(NamedTuple):
    rows: np.ndarray  # float32 (slots, points)
    slot_of_point: np.ndarray  # -1 where the row is not held
    point_in_slot: np.ndarray  # -1 where the slot is empty
    last_asked: np.ndarray  # for each slot, the number of the `fetch` that last asked for it
    counters: np.ndarray  # calls to `fetch`, and the slot to fill next
    wanted: np.ndarray  # (BATCH) the caller's request
    missing: np.ndarray  # (BATCH + 3)
    products: np.ndarray  # float64 (points)


class Kernel(NamedTuple):
    coordinates: Coordinates
    cache: Cache
    linear: bool


@helper(_nrt=False)
def fetch(kernel: Kernel, count: int) -> None:
    """Hold the rows of the first `count` points in `cache.wanted`, until the next call."""
    cache = kernel.cache
    cache.counters[0] += 1
    now, slot = cache.counters[0], cache.counters[1]
    n_missing = 0
    for k in range(count):
        point = cache.wanted[k]
        if cache.slot_of_point[point] >= 0:
            cache.last_asked[cache.slot_of_point[point]] = now
        else:
            cache.missing[n_missing] = point
            n_missing += 1
    if n_missing == 0:
        return
    for k in range(n_missing):
        while slot == len(cache.rows) or cache.last_asked[slot] == now:
            slot = 0 if slot == len(cache.rows) else slot + 1
        if cache.point_in_slot[slot] >= 0:
            cache.slot_of_point[cache.point_in_slot[slot]] = -1
        cache.point_in_slot[slot] = cache.missing[k]
        cache.slot_of_point[cache.missing[k]] = slot
        cache.last_asked[slot] = now
    cache.counters[1] = slot
    cache.counters[2] += n_missing
    if len(kernel.coordinates.panels):
        _dense_rows(kernel.coordinates.panels, cache, n_missing, kernel.linear)
    else:
        _sparse_rows(kernel.coordinates, cache, n_missing, kernel.linear)


@helper(_nrt=False)
def _store_entries(rows: np.ndarray, index: int, distances: Any, linear: bool) -> None:
    store(rows, index, 0.0 - distances if linear else exp2(0.0 - distances))


@helper(_nrt=False)
def _dense_rows(panels: np.ndarray, cache: Cache, count: int, linear: bool) -> None:
    """Sums of squared differences: unlike the Gram identity, safe in float32."""
    rows, missing, slot_of = cache.rows, cache.missing, cache.slot_of_point
    length, width = panels.shape[1] * WIDE, rows.shape[1]
    for k in range(count, count + 3):
        missing[k] = missing[count - 1]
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
            _store_entries(rows, slot_of[p0] * width + panel * WIDE, s0, linear)
            _store_entries(rows, slot_of[p1] * width + panel * WIDE, s1, linear)
            _store_entries(rows, slot_of[p2] * width + panel * WIDE, s2, linear)
            _store_entries(rows, slot_of[p3] * width + panel * WIDE, s3, linear)


@helper(_nrt=False, fastmath={"contract"})
def _sparse_rows(points: Coordinates, cache: Cache, count: int, linear: bool) -> None:
    """The Gram identity in float64, through the inverted index."""
    products, width = cache.products, cache.rows.shape[1]
    for k in range(count):
        point = cache.missing[k]
        for other in range(width):
            products[other] = points.squared_norm[other]
        for entry in range(points.row_start[point], points.row_start[point + 1]):
            column, factor = points.row_column[entry], -2 * points.row_value[entry]
            if points.frequent_row[column] >= 0:
                values = points.frequent[points.frequent_row[column]]
                for other in range(width):
                    products[other] += factor * values[other]
            else:
                for at in range(points.column_start[column], points.column_start[column + 1]):
                    products[points.column_point[at]] += factor * points.column_value[at]
        row, norm = cache.rows[cache.slot_of_point[point]], points.squared_norm[point]
        for other in range(width):
            row[other] = products[other] + norm
        row[point] = 0.0
        for other in range(0, width, WIDE):
            _store_entries(row, other, load(row, other, WIDE), linear)
