"""Values as small whole numbers, made once for all masks and folds.

A variable is what a tree splits: a column, or the 0/1 columns of a category. Its bin 0 is for a
missing value, or for a row with none of the category's levels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_shared
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting.intrinsics import WORD
from swarm_ray.learners.prepare import is_indicator

MOST_LEVELS = 255  # a larger category becomes several variables
SAMPLE_ROWS = 50_000  # enough to place the thresholds
MOST_TERM_BINS = 8  # of a column that is mostly zero, little matters but whether it is


@dataclass(frozen=True)
class Bins:
    # Dense: uint8 (variables, padded rows). Sparse: CSC (rows, variables), without the zeros' bins.
    codes: Any
    zero_bins: np.ndarray  # uint8, for each variable if sparse; else empty
    is_category: np.ndarray
    has_missing: np.ndarray
    # Bin b > 0 of variable v is entry starts[v] + b - 1 of these two. It holds values up to the
    # threshold or, in a category, the rows where the column is above it.
    starts: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray

    @property
    def first_columns(self) -> np.ndarray:
        """Each variable's column, or the first of a category's."""
        return self.columns[self.starts[:-1]]

    def variables(self, mask: np.ndarray) -> np.ndarray:
        """Those of a mask over columns that can be split, ordered by their number of bins."""
        sizes = np.diff(self.starts)
        chosen = np.flatnonzero(mask[self.first_columns] & (sizes + self.has_missing > 1))
        if not len(chosen):  # a fit needs one, though it will find no split
            return np.flatnonzero(sizes + self.has_missing <= 1)[:1]
        return chosen[np.argsort(-sizes[chosen], kind="stable")]


def padded(n_rows: int) -> int:
    return -(-n_rows // WORD) * WORD


def bin_values(training: Training, n_bins: int) -> Bins:
    if training.is_sparse:
        return _bin_sparse(training.values.tocsc(), n_bins)
    values, n_rows = training.values, len(training.y)
    categories = list(_categories(training))
    is_plain = np.ones(values.shape[1], bool)
    for levels in categories:
        is_plain[levels] = False
    plain = np.flatnonzero(is_plain)
    rows = np.arange(n_rows)
    if n_rows > SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(training.seed).choice(rows, SAMPLE_ROWS, False))

    codes = np.zeros((len(plain) + len(categories), padded(n_rows)), np.uint8)
    thresholds, sizes = [], []
    step = max(16, 2**20 // n_rows)  # columns at a time, to keep temporary arrays small
    for start in range(0, len(plain), step):
        part = values.take(plain[start : start + step], axis=1)
        cuts, size = _dense_thresholds(part[rows].T.copy(), n_bins)
        found = _digitize(part, np.arange(len(size)), cuts, size)
        codes[start : start + len(size), :n_rows] = found.T
        thresholds.append(cuts)
        sizes.append(size)
    columns = [np.repeat(plain, np.concatenate(sizes))] if sizes else []
    for variable, levels in enumerate(categories, len(plain)):
        is_set = values.take(levels, axis=1) == 1
        codes[variable, :n_rows] = is_set @ np.arange(1.0, len(levels) + 1)
        thresholds.append(np.full(len(levels), 0.5))
        sizes.append(np.array([len(levels)]))
        columns.append(levels)
    return Bins(
        codes,
        np.empty(0, np.uint8),
        np.arange(len(codes)) >= len(plain),
        codes[:, :n_rows].min(axis=1) == 0,
        np.append(0, np.cumsum(np.concatenate(sizes))),
        np.concatenate(columns),
        np.concatenate(thresholds),
    )


def _categories(training: Training) -> Iterator[np.ndarray]:
    """Columns of one feature that hold only 0 and 1, with at most one 1 in a row."""
    values, feature_of_column = training.values, training.feature_of_column
    if feature_of_column is None:
        return
    is_free = training.column_directions == 0
    is_level = is_indicator(values, is_shared(feature_of_column) & is_free)
    for feature in np.flatnonzero(np.bincount(feature_of_column, is_level) > 1):
        columns = np.flatnonzero((feature_of_column == feature) & is_level)
        for start in range(0, len(columns), MOST_LEVELS):
            levels = columns[start : start + MOST_LEVELS]
            if np.nansum(values.take(levels, axis=1), axis=1).max() <= 1:
                yield levels


def _bin_sparse(values: Any, most_bins: int) -> Bins:
    n_columns, lengths = values.shape[1], np.diff(values.indptr)
    n_bins = np.where(2 * lengths > values.shape[0], most_bins, min(most_bins, MOST_TERM_BINS))
    every = np.arange(n_columns)
    owners = np.repeat(every, lengths)
    # Each column's zeros stand in as one entry, heavy enough to get a bin of their own.
    entries, columns = np.append(values.data, np.zeros(n_columns)), np.append(owners, every)
    weights = np.append(np.ones(values.nnz), 2 * lengths / n_bins + 1)
    order = np.lexsort((entries, columns))
    cuts, sizes = _thresholds(entries[order], columns[order], weights[order], n_bins, np.inf)
    found = _digitize(entries[None], columns, cuts, sizes)[0]
    codes = type(values)((found[: values.nnz], values.indices, values.indptr), shape=values.shape)
    no, starts = np.zeros(n_columns, bool), np.append(0, np.cumsum(sizes))
    return Bins(codes, found[values.nnz :], no, no, starts, np.repeat(every, sizes), cuts)


def _dense_thresholds(columns: np.ndarray, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
    columns.sort(axis=1)
    columns[np.isnan(columns[:, 0]), 0] = (
        0  # a column of nothing but missing values still has a bin
    )
    known = ~np.isnan(columns)
    owners = np.repeat(np.arange(len(columns)), known.sum(axis=1))
    most = columns.shape[1] / n_bins  # so that a common value leaves bins for the others
    return _thresholds(
        columns[known], owners, np.ones(len(owners)), np.full(len(columns), n_bins), most
    )


def _thresholds(
    values: np.ndarray,
    owners: np.ndarray,
    weights: np.ndarray,
    n_bins: np.ndarray,
    most_weight: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The upper ends of bins of about equal weight, and how many each column has.

    The values are sorted by their column, `owners`, and then by size. A last bin ends at infinity.
    """
    firsts = np.flatnonzero(np.append(True, (values[1:] != values[:-1]) | (np.diff(owners) > 0)))
    values, owners = values[firsts], owners[firsts]
    weights = np.minimum(np.add.reduceat(weights, firsts), most_weight)
    weights[(np.bincount(owners) <= n_bins)[owners]] = 1  # few values: a bin for each
    weights = np.ceil(weights)  # whole numbers add exactly, whatever the other columns hold
    totals = np.bincount(owners, weights)
    below = np.cumsum(weights) - weights / 2 - (np.cumsum(totals) - totals)[owners]
    bins = (below * n_bins[owners] / totals[owners]).astype(int)
    is_last = np.append(np.diff(owners) > 0, True)
    ends = np.flatnonzero(is_last | np.append(np.diff(bins) > 0, True))
    top, following = values[ends], values.take(ends + 1, mode="clip")
    middle = top / 2 + following / 2
    cuts = _safe_in_float32(np.where(middle < following, middle, top), top, following, owners[ends])
    return np.where(is_last[ends], np.inf, cuts), np.bincount(owners[ends])


@np.errstate(over="ignore")
def _safe_in_float32(
    cuts: np.ndarray, top: np.ndarray, following: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """The cuts, each moved to where float32 turns from rounding down to rounding up.

    An exported model is given float32, and no value can then be rounded across a threshold. A
    column keeps its cuts if float32 is too coarse for its bins, as it is for a minute's timestamps.
    """
    below, top = cuts.astype(np.float32), top.astype(np.float32)
    below = np.where(below < following.astype(np.float32), below, top)
    turns = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    turns = np.where(turns.astype(np.float32) == below, turns, np.nextafter(turns, -np.inf))
    is_lost = np.append((top[1:] == top[:-1]) & (np.diff(owners) == 0), False) | np.isinf(top)
    is_coarse = np.bincount(owners, is_lost) > np.bincount(owners) / 10
    return np.where(is_coarse[owners] | np.isinf(turns), cuts, turns)


def _digitize(
    values: np.ndarray, owners: np.ndarray, thresholds: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    bins = np.empty(values.shape, np.uint8)
    _search(readonly(values), owners, thresholds, np.append(0, np.cumsum(sizes)), bins)
    return bins


@jit(_nrt=False)
def _search(
    values: np.ndarray,
    owners: np.ndarray,
    thresholds: np.ndarray,
    starts: np.ndarray,
    bins: np.ndarray,
) -> None:
    for row in range(len(values)):
        for place in range(len(owners)):
            value, first = values[row, place], starts[owners[place]]
            at, size = first, starts[owners[place] + 1] - first
            while size > 1:
                half = size >> 1
                at += half & -np.int64(thresholds[np.uint64(at + half - 1)] < value)
                size -= half
            bins[row, place] = at - first + 1 if value == value else 0
