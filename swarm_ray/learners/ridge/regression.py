"""One penalised least-squares problem for each fold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import Folds


@dataclass(frozen=True)
class FoldRegressions:
    """A solver gives `coefficients` (folds, 1 + columns): the intercept, which has no penalty, and
    then a slope for each column of `values` as it is. NaN marks a fold that it could not solve."""

    values: Any
    y: np.ndarray
    weights: np.ndarray
    folds: Folds
    scale: np.ndarray | None  # (folds, columns): the penalty is on the slopes of scaled columns
    alpha: float
    cutoff: float  # singular values below this share of the largest count as zero
    tolerance: float  # of conjugate gradients, on the residual

    @property
    def fold_scale(self) -> np.ndarray:
        shape = (self.folds.n_folds, self.values.shape[1])
        return np.ones(shape) if self.scale is None else np.ascontiguousarray(self.scale)

    def select(self, columns: np.ndarray) -> "FoldRegressions":
        scale = None if self.scale is None else self.scale[:, columns]
        return replace(self, values=self.values[:, columns], scale=scale)


def middle(values: np.ndarray) -> np.ndarray:
    """The median of a few rows: an origin that removes an offset, and that no outlier moves."""
    sample = np.sort(values[:: len(values) // 32 + 1], axis=0)
    return sample[len(sample) // 2]
