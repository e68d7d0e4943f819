"""Which neighbour search suits the values."""

from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.learners.base import NoFastPath
from swarm_ray.learners.knn.dense import DenseSpace, UnitSpace
from swarm_ray.learners.knn.parents import Space
from swarm_ray.learners.knn.sparse import SparseSpace
from swarm_ray.learners.knn.sweep import COSINE, EUCLIDEAN, MANHATTAN

METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN}
DENSE_SHARE = 1 / 4  # of the cells: a sparse matrix this full is searched as a dense one
SPARSE_SHARE, SPARSE_COLUMNS = 1 / 20, 256  # and a dense one this empty and wide, as a sparse one


def _is_dense(values: Any, n_rows: int) -> bool:
    if not is_sparse(values):
        return True
    return bool(values.indptr[n_rows] >= DENSE_SHARE * n_rows * values.shape[1])


def make_space(
    values: Any, n_training: int, metric: str, unit_rows: bool, use_tree: bool = True
) -> Space:
    """Only the training rows, which come first, decide how distances are computed."""
    if not _is_dense(values, n_training) or (unit_rows and metric != "cosine"):
        return SparseSpace(values, n_training, METRICS[metric], unit_rows)
    if is_sparse(values):
        values = values.toarray()
    if metric == "cosine":
        return UnitSpace(values, n_training, use_tree)
    if (shifted := _sparse_once_shifted(values, n_training)) is not None:
        return SparseSpace(shifted, n_training, METRICS[metric], unit_rows=False)
    return DenseSpace(values, n_training, metric == "manhattan", use_tree)


def _sparse_once_shifted(values: np.ndarray, n_training: int) -> Any:
    """Wide dense values, such as standardised word counts, less each column's usual value, if that
    leaves them sparse. The shift changes no Euclidean or Manhattan distance."""
    if values.shape[1] < SPARSE_COLUMNS or n_training < SPARSE_COLUMNS:
        return None
    sample = np.sort(values[:63], axis=0)
    usual = sample[31]
    if (sample != usual).mean() > SPARSE_SHARE:
        return None
    from scipy.sparse import csr_array

    shifted = csr_array(values - usual)
    return None if _products_cancel(shifted.data[: shifted.indptr[n_training]]) else shifted


def _products_cancel(entries: np.ndarray) -> bool:
    """Sparse distances come from products, in which large entries drown the usual ones."""
    if not len(entries):
        return False
    usual, large, largest = np.quantile(np.abs(entries), [0.25, 0.999, 1])
    return bool(large > 2**8 * usual or largest > 2**14 * usual)


def require_float32_range(values: Any) -> None:
    """Raise NoFastPath for unscaled values whose distances float32 would lose."""
    if _is_dense(values, values.shape[0]):
        sizes = np.ptp(values.toarray() if is_sparse(values) else values, axis=0)
        cancels = False
    else:
        sizes, cancels = np.abs(values.data), _products_cancel(values.data)
    if cancels or ((sizes > 1e15) | ((sizes > 0) & (sizes < 1e-15))).any():
        raise NoFastPath("the values span too many orders of magnitude")
