"""Rows so far out that float32 cannot tell their neighbours apart. They are searched in float64."""

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import jit
from swarm_ray.learners.knn.keys import VACANT, make_key

SAMPLE_ROWS = 256
_BLOCK_COLUMNS = 256  # at a time, so that a wide table's temporary copies stay in the cache
# Beyond this, fewer than 10 of float32's 24 bits are left for the usual differences in the column.
OUTLIER_SPREADS = 2.0**14


def middle_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column: a central value, and a usual distance from it that neither outliers nor a second
    cluster can inflate (infinite if the column seems constant). Rows must be in random order."""
    blocks = range(0, values.shape[1], _BLOCK_COLUMNS)
    found = [_of_block(values[:SAMPLE_ROWS, start : start + _BLOCK_COLUMNS]) for start in blocks]
    middle, spread = map(np.concatenate, zip(*found, strict=True))
    return middle, spread


def _of_block(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(sample.T.copy())
    middle = ordered[:, ordered.shape[1] // 2].copy()
    gaps = np.abs(ordered - middle[:, None])
    gaps[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = np.inf  # each value counts once
    gaps[gaps == 0] = np.inf
    gaps.sort()
    return middle, gaps[np.arange(len(gaps)), np.isfinite(gaps).sum(axis=1) // 4]


@jit
def search_outliers(
    columns: np.ndarray,
    scale: np.ndarray,
    manhattan: bool,
    roles: np.ndarray,
    chosen: np.ndarray,
    outliers: np.ndarray,
    keys: np.ndarray,
) -> None:
    distances = np.empty(len(roles))
    for row in outliers:
        for other, role in enumerate(roles):
            distances[other] = np.inf if role == roles[row] or role == UNUSED else 0.0
        for column in chosen:
            own, factor = columns[column, row], scale[column]
            for other in range(len(roles)):
                gap = min(abs(columns[column, other] - own) * factor, 1e150)
                distances[other] += gap if manhattan else gap * gap
        for rank in range(len(keys)):
            nearest, least = 0, np.inf
            for other, distance in enumerate(distances):
                if distance < least:
                    nearest, least = other, distance
            keys[rank, row] = make_key(min(least, 1e38), nearest) if least < np.inf else VACANT
            distances[nearest] = np.inf
