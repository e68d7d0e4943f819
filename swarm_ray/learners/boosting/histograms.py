"""Sums of gradients and hessians for each bin of each variable of a mask.

A row's gradient and hessian are rounded to whole numbers and packed in the upper and lower half of
an int64. One addition then serves both, and a histogram minus its child's is exactly the other's.
Variables lie side by side in blocks of LANES, so that one vector holds a bin of a whole block.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, readonly
from swarm_ray.kernels.simd import LANES, prefetch
from swarm_ray.learners.boosting.binning import Bins
from swarm_ray.learners.boosting.intrinsics import WORD, count_bits, lowest_bit

HESSIAN_BITS = 2**32 - 1
AHEAD = 24  # rows are fetched this many before their turn


class HistogramLayout(NamedTuple):
    """The variables of one mask. The kernels number them by their place here."""

    block_starts: np.ndarray  # in a histogram; the last is its length
    block_has_missing: np.ndarray
    is_ordered: np.ndarray  # float32, padded to whole blocks: 0 for a category, else 1
    directions: np.ndarray  # likewise padded; empty if no variable is constrained
    n_variables: int
    # The bins, both by row and by column. What belongs to the other kind of values is empty.
    row_bins: np.ndarray  # dense: (blocks, rows * LANES)
    row_starts: np.ndarray  # sparse: where each row starts in `row_places`
    row_places: np.ndarray  # sparse: places in a histogram
    column_starts: np.ndarray
    column_bins: np.ndarray
    column_rows: np.ndarray  # sparse
    zero_bins: np.ndarray  # sparse


def block_starts(bins: Bins, variables: np.ndarray) -> np.ndarray:
    widest = variables[::LANES]
    return np.append(0, np.cumsum(bins.starts[widest + 1] - bins.starts[widest] + 1) * LANES)


def lay_out(bins: Bins, variables: np.ndarray, directions: np.ndarray) -> HistogramLayout:
    """`directions` has one for each of these variables."""
    starts, numbers = block_starts(bins, variables), np.arange(len(variables))
    is_ordered, has_missing, signs = np.zeros((3, (len(starts) - 1) * LANES), np.float32)
    signs[numbers] = directions
    signs = signs if directions.any() else signs[:0]
    is_ordered[numbers] = ~bins.is_category[variables]
    has_missing[numbers] = bins.has_missing[variables]
    block_has_missing = (has_missing * is_ordered).reshape(-1, LANES).sum(axis=1) > 0
    if len(bins.zero_bins):
        columns = bins.codes[:, variables]
        rows, firsts = columns.tocsr(), starts[numbers // LANES] + numbers % LANES
        places = firsts[rows.indices] + LANES * rows.data.astype(int)
        by_row = np.empty((0, 0)), rows.indptr, places
        by_column = columns.indptr, columns.data, columns.indices, bins.zero_bins[variables]
    else:
        n_rows, nothing = bins.codes.shape[1], np.empty(0)
        row_bins = np.zeros((len(starts) - 1, n_rows, LANES), np.uint8)
        row_bins[numbers // LANES, :, numbers % LANES] = bins.codes[variables]
        by_row = row_bins.reshape(-1, n_rows * LANES), nothing, nothing
        by_column = variables * n_rows, bins.codes.ravel(), nothing, nothing
    kinds = np.uint8, np.uint64, np.uint32, np.int64, np.uint8, np.uint32, np.uint8
    arrays = map(readonly, map(np.asarray, by_row + by_column, kinds))
    return HistogramLayout(starts, block_has_missing, is_ordered, signs, len(variables), *arrays)


@helper(_nrt=False)
def fill_histogram(
    layout: HistogramLayout,
    words: np.ndarray,
    packed: np.ndarray,
    rows: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """From the rows in the set `words`. `rows` is room to list them, and AHEAD more."""
    count = np.uint64(0)
    for word in range(len(words)):
        bits, at = words[word], count
        count += np.uint64(count_bits(bits))
        while True:  # whole fours, so that the branch is easier to predict
            for _ in range(4):
                rows[at] = word * WORD + lowest_bit(bits)
                bits &= bits - 1
                at += np.uint64(1)
            if not bits:
                break
    for place in range(len(histogram)):
        histogram[place] = 0
    if len(layout.zero_bins):
        _add_sparse(layout, rows[:count], packed, histogram)
        return
    for block in range(len(layout.row_bins)):
        bins, sums = layout.row_bins[block], histogram[layout.block_starts[block] :]
        width = layout.n_variables - block * LANES
        for number in range(np.int64(count)):
            row, coming = rows[number], rows[number + AHEAD]
            prefetch(bins, coming * LANES)
            prefetch(packed, coming)
            own = packed[row]
            for pair in range(0, LANES, 2):
                if pair >= width:
                    break
                for lane in range(pair, pair + 2):
                    sums[np.int64(bins[row * LANES + lane]) * LANES + lane] += own


@helper(_nrt=False)
def _add_sparse(
    layout: HistogramLayout, rows: np.ndarray, packed: np.ndarray, histogram: np.ndarray
) -> None:
    total, starts, places = 0, layout.row_starts, layout.row_places
    for row in rows:
        own = packed[row]
        total += own
        for at in range(starts[row], starts[row + 1]):
            histogram[places[at]] += own
    for variable in range(layout.n_variables):  # the rows without a value are all the others
        block = variable // LANES
        first, rest = layout.block_starts[block] + variable % LANES, total
        for place in range(first, layout.block_starts[block + 1], LANES):
            rest -= histogram[np.uint64(place)]
        histogram[first + layout.zero_bins[variable] * LANES] += rest
