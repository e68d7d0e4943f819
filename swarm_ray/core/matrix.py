"""The encoded rows that subsets are cut from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


def is_sparse(values: Any) -> bool:
    """For CSR or CSC values, without importing SciPy."""
    return hasattr(values, "indptr")


def as_dense(values: Any) -> np.ndarray:
    return values.toarray() if is_sparse(values) else values


def by_position(values: Any) -> Any:
    """What indexes an array, a sparse matrix or a data frame by row and column numbers."""
    return getattr(values, "iloc", values)


def is_shared(feature_of_column: np.ndarray) -> np.ndarray:
    """Which columns have others of the same feature."""
    return np.bincount(feature_of_column)[feature_of_column] > 1


@dataclass(frozen=True)
class FeatureMatrix:
    """Rows by columns, where one feature may span several columns (a one-hot category)."""

    # A 2-D array or a CSR matrix with sorted indices. A DataFrame only for an estimator object.
    values: Any
    # Each column's feature, numbered from 0 without gaps. None when each is its own.
    feature_of_column: np.ndarray | None = None
    # For a user's estimator only: each column's name in the user's table.
    names: np.ndarray | None = None
    # For each column, 1 if the prediction may only rise with it, -1 if only fall, and else 0.
    # None in a job without constraints.
    directions: np.ndarray | None = None

    @property
    def column_names(self) -> list[str]:
        return [] if self.names is None else self.names.tolist()

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_features(self) -> int:
        if self.feature_of_column is None:
            return int(self.values.shape[1])
        return int(self.feature_of_column.max()) + 1

    @property
    def n_bytes(self) -> int:
        if self.is_sparse:
            return int(
                self.values.data.nbytes + self.values.indices.nbytes + self.values.indptr.nbytes
            )
        return 8 * self.n_rows * int(self.values.shape[1])

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.values)

    def column_owners(self) -> np.ndarray:
        """The feature that each column belongs to."""
        if self.feature_of_column is None:
            return np.arange(self.n_features)
        return self.feature_of_column

    def beside_terms(self) -> np.ndarray:
        """The mask of a sparse matrix's columns that hold a number, a date or a category."""
        return is_shared(self.column_owners()) & self.is_sparse

    def mask(self, features: np.ndarray) -> np.ndarray:
        """The mask that selects these feature indices."""
        mask = np.zeros(self.n_features, dtype=bool)
        mask[features] = True
        return mask

    def column_mask(self, masks: np.ndarray) -> np.ndarray:
        """One mask or a batch of masks over features, as masks over columns."""
        return masks if self.feature_of_column is None else masks[..., self.feature_of_column]

    def select(self, mask: np.ndarray) -> "FeatureMatrix":
        """Only the features in `mask`."""
        columns = np.flatnonzero(self.column_mask(mask))
        values = by_position(self.values)[:, columns]
        names = None if self.names is None else self.names[columns]
        directions = None if self.directions is None else self.directions[columns]
        if self.feature_of_column is None:
            return FeatureMatrix(values, None, names, directions)
        renumbered = (np.cumsum(mask) - 1)[self.feature_of_column[columns]]
        return FeatureMatrix(values, renumbered, names, directions)

    def take(self, rows: np.ndarray) -> "FeatureMatrix":
        return replace(self, values=by_position(self.values)[rows])
