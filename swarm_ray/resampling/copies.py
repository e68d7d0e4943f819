"""Identical rows that cannot be coincidence.

The test asks how many matches a row could expect if its quarters (the first quarter of the
columns, the second, ...) were drawn independently. In categorical or coarse data that is many.
"""

from itertools import pairwise

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.resampling.folds import codes
from swarm_ray.resampling.points import CHUNK_CELLS, Points, spread

FALSE_DISCOVERY_RATE = 0.01
UNUSUAL = 0.2  # matches that an unusual row can expect, at most
SAMPLED_VALUES = 10_000
# Blank rows make a few sets at most, each of which is several times as large as any other.
MOST_BLANK_SETS, BLANK_SET_RATIO = 3, 5


def exact_copies(
    points: Points, y: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """One row of each distinct value, each row's group if any rows are copies, and which rows are
    identical only because they are blank."""
    quarters, n_rows = _hash_quarters(points.matrix), len(y)
    hashes = quarters.sum(axis=0)
    if np.diff(np.sort(hashes)).all():
        return np.arange(n_rows), None, np.zeros(n_rows, dtype=bool)
    _, firsts, value, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    # What fills a gap is not always the median. But true copies would share their target.
    is_blank = counts > BLANK_SET_RATIO * np.sort(counts)[-MOST_BLANK_SETS - 1 :][0]
    targets_differ = np.bincount(value, y != y[firsts][value]) > 0
    is_blank[is_blank] = targets_differ[is_blank] | points.are_blank(firsts[is_blank])
    repeated = np.flatnonzero((counts > 1) & (counts <= n_rows / 2) & ~is_blank)
    sampled = spread(len(firsts), SAMPLED_VALUES)
    examined = np.union1d(repeated, sampled)

    def others_sharing(part: np.ndarray) -> np.ndarray:
        keys, sizes = np.unique(part, return_counts=True)
        return sizes[np.searchsorted(keys, part[firsts[examined]])] - counts[examined]

    expected = np.full(len(firsts), np.inf)
    expected[examined] = expected_matches(
        [others_sharing(quarter) for quarter in quarters],
        [others_sharing(half) for half in quarters[::2] + quarters[1::2]],
        n_rows - counts[examined],
    )
    sure = repeated[discoveries(expected[repeated], len(firsts))]
    unusual = sampled[expected[sampled] < UNUSUAL]
    # Where nearly all repeats are common cases, the few others are too.
    if counts[sure].sum() <= counts[repeated].sum() / 5 and not _is_oversampled(
        counts[unusual] > 1, classes[firsts[unusual]]
    ):
        return np.sort(firsts), None, is_blank[value]
    # Once there are copies, any repeat that was not to be expected is probably one.
    is_copy = np.isin(value, repeated[expected[repeated] < 1])
    groups = codes(np.where(is_copy, firsts[value], np.arange(n_rows)))
    return np.sort(firsts), groups, is_blank[value]


def _is_oversampled(repeats: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a class's unusual rows repeat far more often than chance and the other classes'.

    In a small categorical table no single repeat is proof, but their number is.
    """
    sizes, repeating = np.bincount(classes), np.bincount(classes, repeats)
    elsewhere = (repeating.sum() - repeating + 1) / (len(classes) - sizes + 1)
    return bool(
        np.any((repeating >= 10) & (repeating > sizes * np.maximum(2 * UNUSUAL, 3 * elsewhere)))
    )


def expected_matches(
    quarters: list[np.ndarray], halves: list[np.ndarray], n_others: np.ndarray
) -> np.ndarray:
    """From how many other rows match each row in each quarter, and in each half, of the columns.

    Quarters that depend on each other match together more often, which the halves show.
    """
    by_quarters = n_others * np.prod((np.array(quarters) + 1) / (n_others + 1), axis=0)
    return np.maximum(by_quarters, halves[0] * halves[1] / (n_others + 1))


def discoveries(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Which tests pass, by Benjamini and Hochberg's rule. The tests not given have failed."""
    ordered = np.sort(p_values)
    passing = ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / n_tests
    return p_values <= ordered[passing].max(initial=-1)


def _hash_quarters(matrix: FeatureMatrix) -> np.ndarray:
    """Four hashes of each row, one for each quarter of the features."""
    values, owners = matrix.values, matrix.column_owners()
    quarter = owners * 4 // matrix.n_features
    factors = np.random.default_rng(0).integers(2**63, size=len(owners), dtype=np.uint64) * 2 + 1
    edges = np.searchsorted(quarter, range(5))
    hashes = np.zeros((4, matrix.n_rows), dtype=np.uint64)
    row_cells = values.nnz // matrix.n_rows + 1 if matrix.is_sparse else len(owners)
    step = CHUNK_CELLS // row_cells + 1
    for start in range(0, matrix.n_rows, step):
        rows, into = values[start : start + step], hashes[:, start : start + step]
        if matrix.is_sparse:
            row = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
            np.add.at(into, (quarter[rows.indices], row), _bits(rows.data) * factors[rows.indices])
            continue
        bits = _bits(rows)
        for part, (low, high) in enumerate(pairwise(edges)):
            into[part] = np.einsum("ij,j->i", bits[:, low:high], factors[low:high])
    return hashes


def _bits(numbers: np.ndarray) -> np.ndarray:
    """Round numbers differ only in their high bits, which a product would lose."""
    bits = np.add(numbers, 0.0, dtype=float).view(np.uint64)  # adding turns -0.0 into 0.0
    bits ^= bits >> np.uint64(32)
    return bits
