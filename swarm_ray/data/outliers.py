"""Wild values: the few that lie far beyond all the rest of their column, such as 999 among ages.

Distances are measured from the column's median. A value is wild if it lies several times as far out
as the farthest of the rest. The factor grows with the weight of the tail, so that the largest of
many prices or claims is not wild. Each distinct value counts once, so a code that stands for
"missing" in many rows is found as a slip in one row is. Rows at the median are not counted at all:
a flag, or an amount that is mostly zero, is judged by the rows that have it.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.data.numerals import LARGEST_NUMBER
from swarm_ray.data.precision import extremes

MOST_WILD = 4  # more distinct values than this, far out together, are a part of the data
MOST_SLIPS = 3  # a value in more rows than this is no slip: it is a code, or it is meant
LEAST_FACTOR = 5  # lets an even trend go on for twice the range that it has covered
MOST_FACTOR = 1000
# Under a power law, a new record is exp(this x the tail's weight) times the last one about once in
# exp(this) times. A target needs more proof, since leaving out a true record flatters the score.
_FEATURE_RARITY, _TARGET_RARITY = 5, 8
_TAIL = 20  # the most distinct values that the weight of a tail is estimated from
_LEAST_QUARTER = 10  # rows; fewer may lie apart from the others by chance
_BLOCK_CELLS = 2**18  # sorted at a time, so that their copy stays in the cache


class _Tails(NamedTuple):
    """For each column, the distinct values that lie farthest out, the farthest first."""

    values: np.ndarray  # filled up with the median where a column has few
    counts: np.ndarray  # rows with each of the first MOST_WILD
    n_distinct: np.ndarray  # in the whole column, beside the median


def find_bounds(values: np.ndarray, rarity: float = _FEATURE_RARITY) -> np.ndarray:
    """For each column, the lowest and the highest value that is not wild: shape (2, columns)."""
    step = _BLOCK_CELLS // len(values) + 1
    blocks = (values[:, at : at + step].T.copy() for at in range(0, values.shape[1], step))
    return np.hstack([_bounds(block, rarity) for block in blocks])


def is_outside(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return (values < bounds[0]) | (values > bounds[1])


def without_wild(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """With NaN for each value outside its column's bounds. Copies only if there is one."""
    if not is_outside(extremes(values), bounds).any():
        return values
    return np.where(is_outside(values, bounds), np.nan, values)


def slips_and_codes(target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct wild values of a numeric target: those in a few rows, and those in more."""
    bounds = find_bounds(target[:, None], _TARGET_RARITY)
    values, counts = np.unique(target[is_outside(target, bounds)], return_counts=True)
    return values[counts <= MOST_SLIPS], values[counts > MOST_SLIPS]


def _bounds(columns: np.ndarray, rarity: float) -> np.ndarray:
    """`columns` has a line for each column, and is sorted in place."""
    has_trend = _has_trend(columns.T)
    columns.sort(axis=1)  # NaN sorts last
    n_known = np.count_nonzero(~np.isnan(columns), axis=1)
    median = np.nan_to_num(columns[np.arange(len(columns)), (n_known - 1) // 2]).astype(float)
    n_rows = n_known - np.count_nonzero(columns == median[:, None], axis=1)
    tails = _tails(columns, n_known, median)
    reach, farthest = _reach_without_wild(tails, median, n_rows, rarity)
    # Compound growth, as of a price, soon leaves the range that it has covered. So a trend may
    # go on growing at the same rate, for as many rows again as it has had.
    grows = has_trend & (median > 0)
    growth_in_half = np.minimum(farthest / np.where(grows, median, np.inf), MOST_FACTOR**0.5)
    highest = np.maximum(median + reach, np.where(grows, farthest * growth_in_half**2, -np.inf))
    return np.clip([median - reach, highest], -LARGEST_NUMBER, LARGEST_NUMBER)


def _reach_without_wild(
    tails: _Tails, median: np.ndarray, n_rows: np.ndarray, rarity: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, how far from the median a true value may lie, and its farthest true value.

    The farthest value is set aside, then the two farthest, and so on. They are wild if they lie
    beyond the reach of the rest. The largest such set counts, since 999 can hide 998.
    """
    values, counts, n_distinct = tails
    distances = np.abs(values - median[:, None])
    reach = np.where(n_distinct > 0, _reach(distances, n_distinct, n_rows / 3, rarity), np.inf)
    farthest = values[:, 0].copy()
    for n_wild in range(1, MOST_WILD + 1):
        nearest_wild, wild_rows = distances[:, n_wild - 1], counts[:, :n_wild].sum(axis=1)
        stands_apart = nearest_wild > LEAST_FACTOR * distances[:, n_wild]
        at = np.flatnonzero(stands_apart & (n_distinct > n_wild) & (2 * wild_rows < n_rows))
        rest, n_rest = distances[at, n_wild:], n_distinct[at] - n_wild
        reach_of_rest = _reach(rest, n_rest, (n_rows - wild_rows)[at] / 3, rarity)
        # A value that repeats may be one more level, as in doses of 1, 10, 100 and 1,000. To rule
        # that out, the rest must have many levels; many rows are not enough.
        repeats = counts[at, :n_wild] > MOST_SLIPS
        reach_of_levels = repeats.any(axis=1) * _reach(rest, n_rest, n_rest, rarity)
        # A zero that repeats is never wild: it means "none", as in the year of a renovation.
        is_none = (repeats & (values[at, :n_wild] == 0)).any(axis=1)
        is_wild = (nearest_wild[at] > np.maximum(reach_of_rest, reach_of_levels)) & ~is_none
        reach[at[is_wild]] = reach_of_rest[is_wild]
        farthest[at[is_wild]] = values[at[is_wild], n_wild]
    return reach, farthest


def _has_trend(values: np.ndarray) -> np.ndarray:
    """Which columns rise, or fall, from nearly every row of the first quarter to the last."""
    quarter = max(len(values) // 4, _LEAST_QUARTER)
    first, last = values[:quarter], values[-quarter:]
    rises, falls = (first < last).sum(axis=0), (first > last).sum(axis=0)
    n_pairs = rises + falls + (first == last).sum(axis=0)
    return np.maximum(rises, falls) >= np.maximum(0.95 * n_pairs, _LEAST_QUARTER)


def _tails(ordered: np.ndarray, n_known: np.ndarray, median: np.ndarray) -> _Tails:
    is_first = np.ones(ordered.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] > ordered[:, :-1]
    # Where in the flattened array each distinct value begins and ends, column after column.
    starts, sizes = np.flatnonzero(is_first), np.count_nonzero(is_first, axis=1)
    ends, lasts = np.append(starts[1:], 0), np.cumsum(sizes) - 1
    ends[lasts] = np.arange(len(ordered)) * ordered.shape[1] + n_known
    # Ranks from the top, of each column's highest and lowest values, with none of them twice.
    width = MOST_WILD + _TAIL + 1
    ranks = np.tile(np.arange(2 * width), (len(ordered), 1))
    ranks[:, width:] += np.maximum(sizes - 2 * width, 0)[:, None]
    entries = np.maximum(lasts[:, None] - ranks, 0)
    values = np.where(ranks < sizes[:, None], ordered.take(starts[entries]), median[:, None])
    order = np.argsort(-np.abs(values - median[:, None]), axis=1)[:, :width]
    farthest = np.take_along_axis(entries, order[:, :MOST_WILD], axis=1)
    counts = ends[farthest] - starts[farthest]
    return _Tails(np.take_along_axis(values, order, axis=1), counts, sizes - 1)


def _reach(
    distances: np.ndarray, n_distinct: np.ndarray, evidence: np.ndarray, rarity: float
) -> np.ndarray:
    """How far from the median a value may lie, beside the rest with these largest `distances`.

    Hill's (1975) estimator gives the weight of the tail, from its outer eighth, or up to a third of
    a few values. `evidence` is the number of levels, or a third of the rows. Below 10, too little
    of the column is known, and the least factor grows.
    """
    size = np.clip(np.maximum(n_distinct // 8, np.minimum(n_distinct // 3, 6)), 1, _TAIL)
    base = distances[np.arange(len(size)), size, None]
    ratios = np.maximum(distances[:, :_TAIL] / np.where(base > 0, base, np.inf), 1)
    weight = np.log(ratios).sum(axis=1) / size
    factor = np.exp(np.minimum(rarity * weight, np.log(MOST_FACTOR)))
    least = LEAST_FACTOR * 10 / np.clip(evidence, 1, 10)
    return distances[:, 0] * np.maximum(factor, least)
