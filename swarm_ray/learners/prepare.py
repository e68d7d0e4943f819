"""Values in the form that compiled learners take, and the scaling that a name implies."""

from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_shared
from swarm_ray.learners.base import NoFastPath

BLOCK_CELLS = 1 << 16  # worked on at a time, so that temporary arrays stay in the cache


def numeric_values(values: Any, allows_missing: bool = False) -> Any:
    """The values as `Training.values` describes them, copied only if need be. Raises NoFastPath."""
    if getattr(getattr(values, "dtype", None), "kind", "") == "c":
        raise NoFastPath("the values are complex")
    if hasattr(values, "tocsr"):
        values = values.tocsr()
        if not (values.dtype == np.float64 and values.has_canonical_format and values.data.all()):
            values = values.astype(np.float64)
            values.sum_duplicates()
            values.eliminate_zeros()
        stored = values.data
        sizes = np.abs(stored)
        if ((sizes < 1e-150) | (sizes > 1e150)).any():  # row lengths would be lost
            raise NoFastPath("some values are too large or too small to square")
    else:
        try:
            values = stored = np.ascontiguousarray(values, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise NoFastPath("some values are not numbers") from error
    if allows_missing and stored is values:
        if np.isinf(stored).any():
            raise NoFastPath("some values are infinite")
    elif not np.isfinite(stored).all():
        raise NoFastPath("some values are missing or infinite")
    return values


def imputed(values: np.ndarray, fill: np.ndarray | None = None) -> np.ndarray:
    """A missing value takes `fill`, by default its column's mean. Copies only if there is one."""
    if not values.size or np.isfinite([values.min(), values.max()]).all():
        return values
    known = np.isfinite(values)
    if fill is None:
        fill = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, values, fill)


def standard_scaling(
    values: np.ndarray, feature_of_column: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale that give each feature, over all its columns, a variance of 1.

    Within a feature, each column counts alike. Its 0/1 columns count as one, so that a rare level
    is not blown up.
    """
    center, spread = _centers_and_spreads(values)
    if feature_of_column is not None:
        is_level = is_indicator(values, is_shared(feature_of_column))
        of_levels = np.zeros(feature_of_column.max() + 1)
        np.hypot.at(of_levels, feature_of_column[is_level], spread[is_level])
        n_pieces = np.bincount(feature_of_column, ~is_level & (spread > 0)) + (of_levels > 0)
        spread = np.where(is_level, of_levels[feature_of_column], spread)
        spread *= np.sqrt(n_pieces)[feature_of_column]
    return center, 1 / np.where(spread > 0, spread, 1.0)


def is_indicator(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Which of the columns in the mask `among` hold only 0, 1 and NaN."""
    found = among.copy()
    for rows in (values[:32], values):  # the first rows rule out most columns
        block = rows[:, found]
        found[found] = ((block == 0) | (block == 1) | np.isnan(block)).all(axis=0)
    return found


def _centers_and_spreads(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = values.min(axis=0), values.max(axis=0)
    center = np.where(low == high, low, values.mean(axis=0))
    # In units of the range, so that squares neither overflow nor vanish.
    span = np.where(low == high, 1.0, high - low)
    squares, step = np.zeros(len(span)), BLOCK_CELLS // len(span) + 1
    for start in range(0, len(values), step):
        deviations = values[start : start + step] - center
        deviations /= span
        squares += np.einsum("ij,ij->j", deviations, deviations)
    return center, span * np.sqrt(squares / len(values))


def rescale(values: np.ndarray, center: np.ndarray, scale: np.ndarray) -> np.ndarray:
    scaled = values - center
    scaled *= scale
    return scaled


def unit_rows(values: Any) -> Any:
    """A CSR matrix with each row that is not empty scaled to length 1."""
    row_of_entry = np.repeat(np.arange(values.shape[0]), np.diff(values.indptr))
    lengths = np.sqrt(np.bincount(row_of_entry, values.data**2))
    scaled = values.data / lengths[row_of_entry]
    return type(values)((scaled, values.indices, values.indptr), shape=values.shape)
