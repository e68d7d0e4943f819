"""The target as rankings see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from swarm_ray.problem import Problem
from swarm_ray.rankings.columns import one_hot, standardised

FENCE = 0.75  # times the range of the middle 80%: for a normal quantity, at 3.2 deviations


@dataclass(frozen=True)
class Target:
    y: np.ndarray  # codes of the classes that occur; or a quantity, winsorised and standardised
    n_classes: int  # 0 for a quantity
    weights: np.ndarray  # float64, above zero, of mean 1

    @classmethod
    def of(cls, problem: Problem, rows: np.ndarray) -> Self:
        y = problem.y[rows]
        weights = np.ones(len(y)) if problem.weights is None else problem.weights[rows]
        weights = weights / weights.mean(dtype=float)
        if problem.task.n_classes:
            classes, codes = np.unique(y, return_inverse=True)
            return cls(codes, len(classes), weights)
        low, high = np.quantile(y, [0.1, 0.9], method="inverted_cdf", weights=weights)
        if reach := FENCE * (high - low):
            y = np.clip(y, low - reach, high + reach)
        return cls(standardised(y[:, None])[:, 0].astype(float), 0, weights)

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.y))

    @cached_property
    def outputs(self) -> np.ndarray:
        """float32 (rows, outputs), what a linear model is fitted to: the quantity, or an indicator
        for each class. Of two classes, the second is enough."""
        if not self.n_classes:
            return self.y[:, None].astype(np.float32)
        return one_hot(self.y)[:, int(self.n_classes == 2) :]

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """Centred and weighted, so that the products of columns are weighted covariances."""
        weights = self.weights.astype(np.float32)
        centred = values - weights @ values / len(weights)
        centred *= np.sqrt(weights[:, None])
        return centred
