"""Tells a continuous target from classes that have numbers for names."""

import numpy as np

FEW = 20  # up to this many distinct values make a set of categories in a table of any length
MAX_CLASSES = 2000
_HANDFUL = 10  # this few values may be labels, whatever they look like


def is_continuous(values: np.ndarray) -> bool:
    """Whether these known numbers are plainly amounts. In doubt they are classes."""
    distinct, counts = np.unique(values, return_counts=True)
    if is_scattered(counts) or len(distinct) > MAX_CLASSES:
        return True
    if len(distinct) <= _HANDFUL:
        return False
    steps = np.diff(distinct)
    is_rounded = steps.min() > 1 and np.mean(steps == steps.min()) > 0.9  # 0, 10, 20, ...
    if is_rounded or (distinct != np.floor(distinct)).any():
        return True
    is_thin = 10 * np.count_nonzero(counts == 1) > len(counts) or len(values) < 3 * len(counts)
    return bool(len(distinct) > FEW and (is_thin or _is_bell_shaped(counts)))


def is_scattered(counts: np.ndarray) -> bool:
    """Whether most rows have a value of their own."""
    return bool(len(counts) > 2 and 2 * np.count_nonzero(counts == 1) > counts.sum())


def looks_ordered(values: np.ndarray) -> bool:
    """Whether classes may be grades. Those of one size that count from 0 are just numbered."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 3:
        return False
    is_numbering = distinct[0] == 0 and (np.diff(distinct) == 1).all()
    return bool(not is_numbering or counts.max() > 2 * counts.min())


def _is_bell_shaped(counts: np.ndarray) -> bool:
    """Neighbouring amounts are about as common as each other, and the extremes are rare."""
    if 4 * max(counts[0], counts[-1]) > counts.max():
        return False
    heights = np.log(counts)
    return bool(np.mean(np.diff(heights) ** 2) < heights.var() / 2)  # 2 x variance in any order
