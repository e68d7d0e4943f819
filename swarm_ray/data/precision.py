"""A long table is held as float32, which halves its memory. These rules say where that would harm.

Rounding keeps seven digits. That is plenty for a measurement, but not for an id, nor for values
that differ only in their last digits.
"""

import numpy as np

FLOAT32_FROM_ROWS = 200_000
FLOAT32_FROM_CELLS = 2**23
_WHOLE_UP_TO = 2**24  # float32 holds every whole number up to here
_OFFSET = 1000  # ranges away from zero; float32 then still has 10,000 steps across the range


def is_long(n_rows: int, n_columns: int) -> bool:
    return n_rows >= FLOAT32_FROM_ROWS and n_rows * n_columns >= FLOAT32_FROM_CELLS


def extremes(values: np.ndarray) -> np.ndarray:
    """The lowest and the highest value of each column; NaN if it is empty."""
    return np.array([ufunc.reduce(values, initial=np.nan) for ufunc in (np.fmin, np.fmax)])


def is_blurred(ends: np.ndarray) -> np.ndarray:
    """Whether float32 may spoil a feature with these `extremes`."""
    size = np.abs(ends).max(axis=0)
    with np.errstate(all="ignore"):
        return (size > _OFFSET * (ends[1] - ends[0])) | (size > 1e30) | (1e-30 / size > 1)


def needs_float64(ends: np.ndarray) -> np.ndarray:
    """As `is_blurred`, for a column that may yet turn out to be an id."""
    return is_blurred(ends) | (np.abs(ends).max(axis=0) > _WHOLE_UP_TO)


def is_rounded(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return not np.array_equal(values, values.astype(np.float32), equal_nan=True)
