"""Any feature matrix as the plain numbers that rankings work on."""

from typing import Any

import numpy as np

from swarm_ray.fitness.prepare import rescale, standard_scaling
from swarm_ray.matrix import FeatureMatrix, is_sparse


def as_numbers(matrix: FeatureMatrix) -> FeatureMatrix:
    """A data frame, or an array of objects, as an array of floats with NaN for a missing value."""
    if matrix.is_sparse:
        return matrix
    values = np.asarray(matrix.values)
    if values.dtype.kind not in "biuf":
        values = np.column_stack([_column_as_numbers(column) for column in values.T])
    return FeatureMatrix(values, matrix.feature_of_column)


def numeric_columns(matrix: FeatureMatrix) -> Any:
    """float32 columns without gaps: standardised when dense, with their own values when sparse."""
    if matrix.is_sparse:
        values = matrix.values.astype(np.float32)
        np.nan_to_num(values.data, copy=False, posinf=0, neginf=0)
        values.eliminate_zeros()
        return values
    return standardised(as_numbers(matrix).values, matrix.feature_of_column)


def standardised(values: np.ndarray, feature_of_column: np.ndarray | None = None) -> np.ndarray:
    """Each feature at mean 0 and variance 1, with its mean in place of a missing value."""
    values = values.astype(np.float64, copy=False)
    if not (known := np.isfinite(values)).all():
        means = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        values = np.where(known, values, means)
    return rescale(values, *standard_scaling(values, feature_of_column)).astype(np.float32)


def _column_as_numbers(column: np.ndarray) -> np.ndarray:
    """A column that only the user's pipeline can encode is ranked by its categories' codes."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return np.unique(column.astype(str), return_inverse=True)[1].astype(np.float64)


def feature_order(matrix: FeatureMatrix, column_order: np.ndarray) -> np.ndarray:
    """A feature that spans several columns takes the place of its best one."""
    if matrix.feature_of_column is None:
        return column_order
    features = matrix.feature_of_column[column_order]
    return features[np.sort(np.unique(features, return_index=True)[1])]


def one_hot(y: np.ndarray) -> np.ndarray:
    """Rows by the classes that occur."""
    return (y[:, None] == np.unique(y)).astype(np.float32)


def squares(values: Any) -> Any:
    return values.power(2) if is_sparse(values) else values * values
