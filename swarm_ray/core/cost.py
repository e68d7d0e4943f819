"""What a subset of features costs, and how much it may."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cost:
    """A subset costs the sum of its features' prices. Without prices, that is its size."""

    budget: float = math.inf
    prices: np.ndarray | None = None

    def of(self, masks: np.ndarray) -> np.ndarray:
        return sizes(masks) if self.prices is None else masks @ self.prices

    def affordable(self, features: np.ndarray) -> np.ndarray:
        """The first of these features, as far as the budget goes."""
        if self.prices is None:
            return features[: int(min(self.budget, len(features)))]
        return features[np.cumsum(self.prices[features]) <= self.budget]

    def most_features(self, n_features: int) -> int:
        """The size of the largest subset within the budget."""
        cheapest_first = np.arange(n_features) if self.prices is None else self.prices.argsort()
        return len(self.affordable(cheapest_first))

    def after(self, bought: np.ndarray, rest: np.ndarray) -> "Cost":
        """The cost of subsets of the features `rest`, to someone who has `bought` some others."""
        if self.prices is None:
            return Cost(self.budget - len(bought))
        return Cost(self.budget - self.prices[bought].sum(), self.prices[rest])


def sizes(candidates: np.ndarray) -> np.ndarray:
    """How many features each mask selects; for positions, their dimensions."""
    n_rows, length = candidates.shape
    if candidates.dtype != bool:
        return np.full(n_rows, length)
    if length < 1000:
        return candidates.sum(axis=1)
    # Without an axis numpy counts many bytes at a step, which is ten times as fast on long rows.
    return np.fromiter(map(np.count_nonzero, candidates), np.int64, n_rows)
