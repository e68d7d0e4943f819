"""What `gamma="scale"` comes to for a mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import Folds
from swarm_ray.learners.base import FoldScaling
from swarm_ray.matrix import is_sparse


@dataclass(frozen=True)
class Moments:
    """Of each column as an SVM sees it: (folds, columns), or one row that serves every fold."""

    mean: np.ndarray
    variance: np.ndarray

    def spread(self, columns: np.ndarray) -> np.ndarray:
        """The number of columns times the variance of all their values."""
        means = self.mean[:, columns]
        means -= means.sum(axis=1, keepdims=True) / len(columns)
        return (self.variance[:, columns] + means * means).sum(axis=1)


def gamma_for(spreads: np.ndarray) -> list[float]:
    return [1 / spread if spread > 0 else 1.0 for spread in spreads.tolist()]


def moments_of(values: Any) -> Moments:
    if not is_sparse(values):
        shifted = values - values[0]  # a constant column gets exactly no variance
        return Moments(values[:1] + shifted.mean(axis=0), shifted.var(axis=0, keepdims=True))
    (n_rows, n_columns), columns = values.shape, values.indices
    mean = np.bincount(columns, values.data, n_columns) / n_rows
    stored = np.bincount(columns, (values.data - mean[columns]) ** 2, n_columns)
    zeros = n_rows - np.bincount(columns, minlength=n_columns)
    return Moments(mean[None], ((stored + zeros * mean**2) / n_rows)[None])


def moments_by_fold(values: Any, folds: Folds, scaling: FoldScaling | None) -> Moments:
    each = [moments_of(values[folds.split(fold)[0]]) for fold in range(folds.n_folds)]
    mean = np.concatenate([moments.mean for moments in each])
    variance = np.concatenate([moments.variance for moments in each])
    if scaling is None:
        return Moments(mean, variance)
    return Moments((mean - scaling.center) * scaling.scale, variance * scaling.scale**2)
