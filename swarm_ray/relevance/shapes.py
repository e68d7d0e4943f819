"""Features as columns that a target can be correlated with: trends, curves and indicators.

They are made from ranks, so neither units nor outliers matter.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from swarm_ray.core.matrix import FeatureMatrix, is_sparse
from swarm_ray.relevance.design import Design

# The shape of a column: a polynomial of the ranks has its degree.
PRESENCE = 0  # whether a value is there: not missing or, in sparse data, not zero
DEGREES = 5
# The shapes that are tested together. For numbers these are Neyman's smooth tests of rising order.
DENSE_TESTS = [[PRESENCE], [1], [1, 2], list(range(1, DEGREES + 1))]
SPARSE_TESTS = [[PRESENCE], [1]]
DENSE_SHARE = 0.25  # of the rows; a sparse feature with a value in more has all the shapes
BLOCK_CELLS, BLOCK_FEATURES = 1 << 20, 4096


@dataclass(frozen=True)
class Shapes:
    """The columns of some features, and the tests that are made of them."""

    values: Any  # float32 (rows, columns), an array or CSC; no column is constant
    feature: np.ndarray  # of each column
    shape: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    variance: np.ndarray  # of the column's weighted sum with a standardised target
    skewness: np.ndarray
    clustering: np.ndarray
    tests: Any  # sparse (tests, columns): each column's degrees of freedom in each test
    feature_of_test: np.ndarray  # rising

    def standardised(self, columns: np.ndarray) -> np.ndarray:
        values = self.values[:, columns]
        values = values.toarray() if is_sparse(values) else values
        scale = 1 / self.deviation[columns]
        return (values - self.mean[columns].astype(np.float32)) * scale.astype(np.float32)


def blocks(matrix: FeatureMatrix) -> list[tuple[np.ndarray, bool]]:
    """The features of each block, and whether its columns stay sparse."""
    is_rare = np.zeros(matrix.n_features, bool)
    if matrix.is_sparse:
        stored = np.bincount(matrix.column_owners()[matrix.values.indices], minlength=len(is_rare))
        is_rare = stored < DENSE_SHARE * matrix.n_rows
    dense_size = np.clip(BLOCK_CELLS // matrix.n_rows, 1, BLOCK_FEATURES)
    kinds = (np.flatnonzero(~is_rare), dense_size), (np.flatnonzero(is_rare), BLOCK_FEATURES)
    return [
        (features[start : start + size], bool(is_rare[features[0]]))
        for features, size in kinds
        for start in range(0, len(features), size)
    ]


def make_shapes(shared: tuple[FeatureMatrix, Design], block: tuple[np.ndarray, bool]) -> Shapes:
    (matrix, design), (features, stays_sparse) = shared, block
    part = matrix.select(matrix.mask(features))
    if stays_sparse:
        values, groups = _sparse_shapes(sparse.csc_array(part.values)), SPARSE_TESTS
    else:
        values = _dense_shapes(part.values.toarray() if part.is_sparse else part.values)
        groups = DENSE_TESTS
    owners = part.column_owners()
    variance = design.moment(values, 2)
    kept = np.flatnonzero(variance > 1e-6 * np.square(design.weights).min())
    shape, source = np.divmod(kept, len(owners))
    values, variance, owner = values[:, kept], variance[kept], owners[source]
    # The levels of a category sum to one, which costs them a degree of freedom.
    width = np.bincount(owners)[owner]
    freedom = np.maximum(width - 1, 1) / width
    members = [np.flatnonzero(np.isin(shape, group)) for group in groups]
    keys = np.concatenate([owner[each] * len(groups) + at for at, each in enumerate(members)])
    keys, test = np.unique(keys, return_inverse=True)
    column = np.concatenate(members)
    return Shapes(
        values.astype(np.float32),
        features[owner],
        shape,
        design.mean(values),
        np.sqrt(variance / np.square(design.weights).sum()),
        variance,
        design.moment(values, 3) / variance**1.5,
        design.clustering(values),
        sparse.csr_array((freedom[column], (test, column)), (len(keys), len(kept)), np.float32),
        features[keys // len(groups)],
    )


def _dense_shapes(values: np.ndarray) -> np.ndarray:
    """Presence, then orthonormal polynomials of the known values' ranks, which are 0 if missing.

    A column with k distinct values has k - 1 of them, and zeros for the rest.
    """
    known = ~np.isnan(values)
    ranks = rankdata(np.where(known, values, np.inf), axis=0)
    counts = np.maximum(known.sum(axis=0), 1)
    ranks = (ranks - (counts + 1) / 2) / counts
    basis = [known / np.sqrt(counts)]
    for _ in range(DEGREES):
        polynomial = ranks * basis[-1]
        for lower in basis[-2:]:  # by the three-term recurrence, it is orthogonal to the others
            polynomial -= lower * np.einsum("ij,ij->j", lower, polynomial)
        length = np.linalg.norm(polynomial, axis=0)
        basis.append(polynomial / np.where(length > 1e-6, length, np.inf))
    return np.hstack([~known, *(each * np.sqrt(counts) for each in basis[1:])])


def _sparse_shapes(values: Any) -> Any:
    """Presence, then the centred rank of each value among its column's stored ones."""
    counts = np.diff(values.indptr)
    column = np.repeat(np.arange(len(counts)), counts)
    places = rankdata(column * np.int64(values.nnz + 1) + rankdata(values.data, "dense"))
    ranks = (places - values.indptr[column] - 0.5) / counts[column] - 0.5
    shapes = [
        sparse.csc_array((data, values.indices, values.indptr), values.shape)
        for data in (np.ones(values.nnz), ranks)
    ]
    return sparse.hstack(shapes, format="csc")
