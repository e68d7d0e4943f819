"""How much each row counts, and which rows depend on each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from swarm_ray.resampling import Resampling
from swarm_ray.resampling.folds import codes
from swarm_ray.resampling.permutation import donor_rows


@dataclass(frozen=True)
class Design:
    resampling: Resampling
    weights: np.ndarray  # of mean 1
    units: Any  # sparse (units, rows): each row's weight, in its group or block
    # How much each row's squared target adds to the variance of a weighted sum; of mean 1.
    variance_weights: np.ndarray

    @classmethod
    def of(cls, resampling: Resampling, weights: np.ndarray, outputs: np.ndarray) -> "Design":
        """The rows of a large unit count for less each, so far as their `outputs` are alike."""
        unit = codes(resampling.units)

        def weighted(design_effects: np.ndarray) -> Design:
            own = weights / design_effects
            own, in_variance = own / own.mean(), own * weights
            units = sparse.csr_array((own, (unit, np.arange(len(unit)))))
            return cls(resampling, own, units, in_variance / in_variance.mean())

        correlation = weighted(np.ones(len(unit))).intraclass_correlation(outputs)
        return weighted(1 + (np.bincount(unit)[unit] - 1) * correlation)

    @property
    def n_units(self) -> int:
        return int(self.units.shape[0])

    @property
    def neighbours(self) -> float:
        """How many other rows a row's unit has, in the weighted mean."""
        return float(np.square(self.units.sum(axis=1)).sum() / np.square(self.weights).sum() - 1)

    def mean(self, columns: Any) -> np.ndarray:
        return self.weights @ columns / len(self.weights)

    def moment(self, columns: Any, order: int) -> np.ndarray:
        """The sum over rows of (weight x deviation) to this power. Sparse columns stay sparse."""
        weights, mean = self.weights**order, self.mean(columns)
        first, second = weights @ columns, weights @ (columns * columns)
        if order == 2:
            return second - 2 * mean * first + mean**2 * weights.sum()
        third = weights @ (columns * columns * columns)
        return third - 3 * mean * second + 3 * mean**2 * first - mean**3 * weights.sum()

    def clustering(self, columns: Any) -> np.ndarray:
        """By what share each column's totals over units vary more than independent rows' would."""
        if self.n_units == len(self.weights):
            return np.zeros(columns.shape[1])
        totals, sizes, mean = self.units @ columns, self.units.sum(axis=1), self.mean(columns)
        between = (totals * totals).sum(axis=0) - 2 * mean * (sizes @ totals)
        between += mean**2 * (sizes @ sizes)
        return np.maximum(between / np.maximum(self.moment(columns, 2), 1e-12) - 1, 0)

    def intraclass_correlation(self, outputs: np.ndarray) -> float:
        """How alike the rows of one unit are, from 0 to 1, in the output where they are most so."""
        return min(float(self.clustering(outputs).max()) / max(self.neighbours, 1e-12), 1)

    def standardised(self, outputs: np.ndarray) -> np.ndarray:
        """Mean 0, and variance 1 as it enters a weighted sum. A constant output becomes 0."""
        centred = outputs - self.mean(outputs)
        variance = self.variance_weights @ centred**2 / len(centred)
        return centred / np.sqrt(np.where(variance > 1e-12, variance, np.inf))

    def donors(self, rng: np.random.Generator) -> np.ndarray:
        """For each row, the row whose target it gets in one permutation.

        A slow series has few shifts that differ. Running half of them backwards doubles those.
        """
        donors, order = donor_rows(self.resampling, rng), self.resampling.order
        if order is not None and rng.random() < 0.5:
            in_order = np.argsort(order, kind="stable")
            donors[in_order] = donors[in_order[::-1]]
        return donors

    def distinct_permutations(self, outputs: np.ndarray) -> float:
        """About how many independent permutations there are. Neighbouring shifts are alike."""
        if self.resampling.order is None:
            return np.inf
        return 2 * len(outputs) / (1 + self.neighbours * self.intraclass_correlation(outputs))
