"""Any feature matrix as the plain numbers that rankings work on."""

from typing import Any

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix, is_sparse
from swarm_ray.learners.prepare import imputed, rescale, standard_scaling
from swarm_ray.tasks import Target


def as_numbers(matrix: FeatureMatrix) -> FeatureMatrix:
    """Finite floats, copied only if need be. NaN becomes its column's mean, or 0 if sparse."""
    values = matrix.values
    if matrix.is_sparse:
        if (
            values.dtype != np.float32
            or not np.isfinite(values.data.sum())
            or not values.data.all()
        ):
            values = values.astype(np.float32)
            np.nan_to_num(values.data, copy=False, posinf=0, neginf=0)
            values.eliminate_zeros()
        return FeatureMatrix(values, matrix.feature_of_column)
    values = np.asarray(values)
    if values.dtype.kind not in "biuf":
        values = np.column_stack([_column_as_numbers(column) for column in values.T])
    values = imputed(np.ascontiguousarray(values, np.float64))
    return FeatureMatrix(values, matrix.feature_of_column, directions=matrix.directions)


def standardised(values: np.ndarray, owners: np.ndarray | None = None) -> np.ndarray:
    """float32, with each feature at mean 0 and variance 1. `owners` gives each column's feature."""
    values = values.astype(np.float64, copy=False)
    return rescale(values, *standard_scaling(values, owners)).astype(np.float32)


def whitened(values: np.ndarray, target: Target) -> np.ndarray:
    """Centred and weighted, so that the products of columns are weighted covariances."""
    weights = target.row_weights.astype(np.float32)
    centred = values - weights @ values / len(weights)
    centred *= np.sqrt(weights[:, None])
    return centred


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
