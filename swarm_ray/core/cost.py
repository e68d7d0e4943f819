"""What a subset of features costs, and how much it may."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

DIGITS = 12  # that a cost keeps, so that 0.1 + 0.2 is 0.3
SLACK = 1e-11  # the share of a budget by which rounding may exceed it


@dataclass(frozen=True)
class Cost:
    """A feature needs some items, such as its own test and its panel's fee. A subset pays once for
    each item that any of its features needs. Without prices, a subset costs its size.
    """

    budget: float = math.inf
    prices: np.ndarray | None = None  # of the items
    items: np.ndarray | None = None  # a row for each feature; by default each is its own item
    bundles: np.ndarray | None = None  # features with the same number are kept or dropped together
    max_features: float = math.inf
    paid: float = 0  # for features that are in every subset, and not among these

    @property
    def is_priced(self) -> bool:
        return self.prices is not None

    def of(self, masks: np.ndarray) -> np.ndarray:
        if self.prices is None:
            return sizes(masks)
        return np.array([self.total(np.flatnonzero(mask)) for mask in masks])

    def total(self, features: np.ndarray) -> float:
        """The cost of one subset, given by its indices."""
        if self.prices is None:
            return len(features)
        exact = self.paid + self.prices[np.unique(self._items[features])].sum()
        return float(f"{exact:.{DIGITS}g}")

    def allows(self, cost: float) -> bool:
        return cost <= self.budget * (1 + SLACK)

    def fits(self, masks: np.ndarray) -> np.ndarray:
        """Which subsets keep to the limits, and split no bundle."""
        if self.prices is None:
            return sizes(masks) <= min(self.budget, self.max_features)
        subsets = map(np.flatnonzero, masks)
        return np.array([np.array_equal(np.sort(self.affordable(each)), each) for each in subsets])

    def affordable(self, features: np.ndarray) -> np.ndarray:
        """Buy these features in turn, each with its bundle. One that does not fit is left out."""
        if self.prices is None:
            return features[: int(min(self.budget, self.max_features, len(features)))]
        bought: dict[int, None] = {}
        owned: set[int] = set()
        spent, limit = self.paid, self.budget * (1 + SLACK)
        for feature in features.tolist():
            if feature in bought:
                continue
            (bundle, items), cost = self._offers[feature], spent
            for item in items:
                if item not in owned:
                    cost += items[item]
            if cost <= limit and len(bought) + len(bundle) <= self.max_features:
                bought |= dict.fromkeys(bundle)
                owned.update(items)
                spent = cost
        return np.array(list(bought), np.intp)

    def whole(self, features: np.ndarray) -> np.ndarray:
        """These features and the rest of their bundles, in rising order."""
        if self.bundles is None:
            return np.unique(features)
        return np.flatnonzero(np.isin(self.bundles, self.bundles[features]))

    def panels(self) -> np.ndarray:
        """A number for each feature, which those that share a fee have in common."""
        return self._items[:, -1]

    def shares(self, among: float = math.inf) -> np.ndarray:
        """Each feature's cost, if an item's price is split among at most so many that need it."""
        assert self.prices is not None
        counts = np.bincount(self._items.ravel(), minlength=len(self.prices))
        return (self.prices / np.clip(counts, 1, among))[self._items].sum(axis=1)

    def most_features(self, n_features: int) -> int:
        """No subset within the limits is larger."""
        if self.prices is None:
            return len(self.affordable(np.arange(n_features)))
        least_costs = self.paid + np.sort(self.shares()).cumsum()
        return int(min(sum(map(self.allows, least_costs.tolist())), self.max_features))

    def cheapest(self, count: int) -> np.ndarray:
        """`count` features that cost little, or fewer if no such subset was found that fits."""
        if self.prices is None:
            return self.affordable(np.arange(count))
        orders = (np.argsort(self.shares(among), kind="stable") for among in {1, max(count, 1)})
        return max((self.affordable(order)[:count] for order in orders), key=len)

    def after(self, bought: np.ndarray, rest: np.ndarray) -> "Cost":
        """The cost of subsets of the features `rest`, to someone who has `bought` some others."""
        max_features = self.max_features - len(bought)
        if self.prices is None:
            return Cost(self.budget - len(bought), max_features=max_features)
        prices = self.prices.copy()
        prices[self._items[bought]] = 0
        bundles = None if self.bundles is None else self.bundles[rest]
        return Cost(
            self.budget, prices, self._items[rest], bundles, max_features, self.total(bought)
        )

    def for_rivals_of(self, selected: np.ndarray) -> "Cost":
        """What a baseline may spend: the budget, or without one, what the selection costs."""
        has_budget = self.is_priced and self.budget < math.inf
        return self if has_budget else replace(self, budget=self.total(selected))

    @cached_property
    def _items(self) -> np.ndarray:
        assert self.prices is not None
        return np.arange(len(self.prices))[:, None] if self.items is None else self.items

    @cached_property
    def _offers(self) -> list[tuple[list[int], dict[int, float]]]:
        """For each feature, its bundle and its items' prices. Plain Python is quickest on these."""
        assert self.prices is not None
        numbers: Iterable[int] = range(len(self._items)) if self.bundles is None else self.bundles
        prices, offers = self.prices.tolist(), []
        members: dict[int, list[int]] = {}
        for feature, (number, items) in enumerate(zip(numbers, self._items.tolist(), strict=True)):
            members.setdefault(number, []).append(feature)
            offers.append((members[number], {item: prices[item] for item in items}))
        return offers


def sizes(candidates: np.ndarray) -> np.ndarray:
    """How many features each mask selects; for positions, their dimensions."""
    n_rows, length = candidates.shape
    if candidates.dtype != bool:
        return np.full(n_rows, length)
    if length < 1000:
        return candidates.sum(axis=1)
    # Without an axis numpy counts many bytes at a step, which is ten times as fast on long rows.
    return np.fromiter(map(np.count_nonzero, candidates), np.int64, n_rows)
