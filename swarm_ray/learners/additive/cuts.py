"""The booster's bins, with their ends moved to round numbers.

A range holds the values from one cut to below the next. The last float before a cut reaches it too,
because 2.8% is read as 2.8 / 100, which is one float short of 0.028. A tree tests "at most", so its
threshold is two floats before the cut.
"""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from swarm_ray.data.precision import is_rounded
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting.binning import Bins, bin_values

SLACK = 0.3  # of the rows of the smaller bin beside it, that a cut may be moved across
FLOAT32_DIGITS = 6


def round_bins(training: Training, n_bins: int) -> Bins:
    bins = bin_values(training, n_bins)
    codes, thresholds = bins.codes.copy(), bins.thresholds.copy()
    for variable in np.flatnonzero(~bins.is_category):
        first, end = bins.starts[variable : variable + 2]
        values = np.ascontiguousarray(training.values[:, bins.columns[first]])
        is_known, own = ~np.isnan(values), thresholds[first : end - 1]
        own[:] = _round_thresholds(np.sort(values[is_known]), own)
        codes[variable, : len(values)] = is_known * (1 + own.searchsorted(values))
    return replace(bins, codes=codes, thresholds=thresholds)


def cut_at(threshold: float) -> float:
    """The round number that a threshold stands for."""
    cut = math.nextafter(math.nextafter(threshold, math.inf), math.inf) + 0  # never -0
    short = float(f"{cut:.{FLOAT32_DIGITS}g}")
    return short if not is_rounded(np.array(cut)) and np.float32(short) == cut else cut


def _round_thresholds(ordered: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    places = ordered.searchsorted(thresholds, side="right")
    sizes = np.diff([0, *places, len(ordered)])
    slack = (SLACK * np.minimum(sizes[:-1], sizes[1:])).astype(int)
    # A common value, such as an amount of zero, keeps its bin to itself.
    slack *= ordered[places - 1 - slack] < ordered[places - 1]
    # Long tables are held as float32, in which 0.7 lies below 0.7 and must yet reach that cut.
    dtype = np.float64 if is_rounded(ordered) or abs(ordered).max(initial=0) > 1e6 else np.float32
    ends = ordered[[places - 1 - slack, places + slack]].astype(float)
    lows, highs = np.nextafter(ends, np.inf).astype(dtype)
    cuts = np.array(list(map(_roundest, lows, highs)))
    return np.nextafter(np.nextafter(np.minimum(cuts, cuts.astype(dtype)), -np.inf), -np.inf)


def _roundest(above: np.floating, up_to: np.floating) -> float:
    low, high = Decimal(str(above)), Decimal(str(up_to))
    unit = Decimal(10) ** (high - low).adjusted()
    for step in (10 * unit, 5 * unit, unit):
        first, last = math.floor(low / step) + 1, math.floor(high / step)
        if first <= last:
            break
    return float((first + last + 1) // 2 * step)
