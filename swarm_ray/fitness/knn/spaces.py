"""Which neighbour search suits the values."""

from typing import Any, Protocol

import numpy as np

from swarm_ray.fitness.family import FoldScaling, Untuned
from swarm_ray.fitness.knn.dense import DenseSpace, UnitSpace
from swarm_ray.fitness.knn.sparse import SparseSpace
from swarm_ray.fitness.knn.sparse_index import COSINE, EUCLIDEAN, MANHATTAN

METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN}
DENSE_SHARE = 1 / 4  # of the cells: a sparse matrix this full is searched as a dense one


class Space(Protocol):
    @property
    def memory_bytes(self) -> int: ...

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        """Keys (masks, k, rows and padding), valid for each row whose role is a fold.

        `roles` is a round of `Folds`, and `scaling` has one value per column.
        """


def _is_dense(values: Any, n_rows: int) -> bool:
    if not hasattr(values, "indptr"):
        return True
    return bool(values.indptr[n_rows] >= DENSE_SHARE * n_rows * values.shape[1])


def make_space(values: Any, n_training: int, metric: str, unit_rows: bool) -> Space:
    """Only the training rows, which come first, decide how distances are computed."""
    if not _is_dense(values, n_training) or (unit_rows and metric != "cosine"):
        return SparseSpace(values, n_training, METRICS[metric], unit_rows)
    if hasattr(values, "indptr"):
        values = values.toarray()
    if metric == "cosine":
        return UnitSpace(values, n_training)
    return DenseSpace(values, n_training, metric == "manhattan")


def require_float32_range(values: Any) -> None:
    """Raise Untuned for unscaled values whose distances float32 would lose."""
    if _is_dense(values, values.shape[0]):
        values = values.toarray() if hasattr(values, "indptr") else values
        sizes = np.ptp(values, axis=0)
        lost = False
    else:  # distances come from products here, and those cancel
        sizes = np.abs(values.data)
        lost = len(sizes) > 0 and sizes.max() > 2**10 * np.quantile(sizes, 0.25)
    if lost or ((sizes > 1e15) | ((sizes > 0) & (sizes < 1e-15))).any():
        raise Untuned("the values span too many orders of magnitude")
