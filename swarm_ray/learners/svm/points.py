"""Rows that are identical under a mask, merged into points that count several times."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, WIDEST


class SvmPoints(NamedTuple):
    """Sorted by class. Each class, and the whole, is padded with points that stand for no row."""

    of_row: np.ndarray
    row: np.ndarray  # a row that each point stands for; any row for padding
    class_start: np.ndarray


def most_points(class_counts: np.ndarray) -> int:
    padded = int((class_counts + -class_counts % LANES).sum())
    return padded + -padded % WIDEST


@helper(inline="always")
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """One step of a row's hash."""
    state = (state ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


def merge_rows(hashes: np.ndarray, y: np.ndarray, by_class: np.ndarray, room: int) -> SvmPoints:
    """`by_class` lists the rows sorted by class; `room` is `most_points`."""
    of_row, row = np.empty(len(y), np.intp), np.zeros(room, np.intp)
    class_start = np.zeros(y[by_class[-1]] + 2, np.intp)
    table = np.full(2 << len(y).bit_length(), -1, np.int32)
    _merge(hashes, y, by_class, table, of_row, row, class_start)
    end = int(class_start[-1])
    return SvmPoints(of_row, row[: end + -end % WIDEST], class_start)


@jit(_nrt=False)
def _merge(
    hashes: np.ndarray,
    y: np.ndarray,
    by_class: np.ndarray,
    table: np.ndarray,
    of_row: np.ndarray,
    row_of: np.ndarray,
    class_start: np.ndarray,
) -> None:
    n_points = position = 0
    for label in range(len(class_start) - 1):
        while position < len(y) and y[by_class[position]] == label:
            row = by_class[position]
            slot = np.int64(mix(hashes[row], np.uint64(label)) >> np.uint64(1)) & (len(table) - 1)
            while table[slot] >= 0 and (
                hashes[table[slot]] != hashes[row] or y[table[slot]] != label
            ):
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot], of_row[row], row_of[n_points] = row, n_points, row
                n_points += 1
            of_row[row] = of_row[table[slot]]
            position += 1
        n_points += -n_points % LANES
        class_start[label + 1] = n_points
