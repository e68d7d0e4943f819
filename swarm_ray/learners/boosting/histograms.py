"""Sums of gradients and hessians for each bin of each variable of a mask.

A row's gradient and hessian are rounded to whole numbers and packed in the upper and lower half of
an int64. One addition then serves both, and a histogram minus its child's is exactly the other's.
Variables lie side by side in blocks of LANES, so that one vector holds a bin of a whole block.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, readonly
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.boosting.binning import Bins
from swarm_ray.learners.boosting.intrinsics import WORD, count_bits, lowest_bit

HESSIAN_BITS = 2**32 - 1


class Layout(NamedTuple):
    """The variables of one mask. The kernels number them by their place here."""

    block_starts: np.ndarray  # in a histogram; the last is its length
    block_has_gaps: np.ndarray
    is_ordered: np.ndarray  # float32, padded to whole blocks: 0 for a category, else 1
    # Each row's places in a histogram.
    row_starts: np.ndarray
    places: np.ndarray
    # Each variable's bins: those of all rows if dense, else of the rows that have a value.
    column_starts: np.ndarray
    column_bins: np.ndarray
    column_rows: np.ndarray
    zero_bins: np.ndarray  # empty if dense


def block_starts(bins: Bins, variables: np.ndarray) -> np.ndarray:
    widest = variables[::LANES]
    return np.append(0, np.cumsum(bins.starts[widest + 1] - bins.starts[widest] + 1) * LANES)


def lay_out(bins: Bins, variables: np.ndarray) -> Layout:
    starts, numbers = block_starts(bins, variables), np.arange(len(variables))
    offsets = (starts[numbers // LANES] + numbers % LANES).astype(np.uint32)
    is_ordered, has_gaps = np.zeros((2, (len(starts) - 1) * LANES), np.float32)
    is_ordered[numbers] = ~bins.is_category[variables]
    has_gaps[numbers] = bins.has_gaps[variables]
    if len(bins.zero_bins):
        columns = bins.codes[:, variables]
        rows = columns.tocsr()
        by_row = rows.indptr.astype(np.uint64), rows.data * np.uint32(LANES) + offsets[rows.indices]
        by_column = columns.indptr.astype(np.int64), columns.data, columns.indices.astype(np.uint32)
        zero_bins = bins.zero_bins[variables]
    else:
        n_rows = bins.codes.shape[1]
        places = bins.codes[variables].T.astype(np.uint32, order="C")
        places *= LANES
        places += offsets
        by_row = np.arange(n_rows + 1, dtype=np.uint64) * len(variables), places.ravel()
        by_column = variables * n_rows, bins.codes.ravel(), np.empty(0, np.uint32)
        zero_bins = bins.zero_bins
    block_has_gaps = (has_gaps * is_ordered).reshape(-1, LANES).sum(axis=1) > 0
    arrays = starts, block_has_gaps, is_ordered, *by_row, *by_column, zero_bins
    return Layout(*map(readonly, arrays))


@helper(_nrt=False)
def fill_histogram(
    layout: Layout, words: np.ndarray, packed: np.ndarray, rows: np.ndarray, histogram: np.ndarray
) -> int:
    """From the rows in the set `words`, which are listed in `rows`. Returns their sum."""
    count, one = np.uint64(0), np.uint64(1)
    for word in range(len(words)):
        bits, at = words[word], count
        count += np.uint64(count_bits(bits))
        while True:  # whole fours, so that the branch is easier to predict
            for _ in range(4):
                rows[at] = word * WORD + lowest_bit(bits)
                bits &= bits - 1
                at += one
            if not bits:
                break

    for place in range(len(histogram)):
        histogram[place] = 0
    total, starts, places = 0, layout.row_starts, layout.places
    for number in range(count):
        row = rows[number]
        own, at, end = packed[row], starts[row], starts[row + one]
        total += own
        while at + np.uint64(4) <= end:
            for _ in range(4):
                histogram[places[at]] += own
                at += one
        for _ in range(3):
            if at < end:
                histogram[places[at]] += own
                at += one

    for variable in range(len(layout.zero_bins)):  # the rows without a value are all the others
        block = variable // LANES
        first, rest = layout.block_starts[block] + variable % LANES, total
        for place in range(first, layout.block_starts[block + 1], LANES):
            rest -= histogram[np.uint64(place)]
        histogram[first + layout.zero_bins[variable] * LANES] += rest
    return total
