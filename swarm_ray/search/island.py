"""`ia`: plants on an island crowd towards its summit as the sea rises."""

import math

import numpy as np

from swarm_ray.search.base import Rounds
from swarm_ray.search.encoding import Encoding
from swarm_ray.search.population import PopulationSearch
from swarm_ray.search.space import Box, SubsetSpace


class IslandSearch(PopulationSearch[SubsetSpace | Box]):
    """`plants` and `fitnesses` are kept in order, the best first."""

    size_weight = 0.01
    plants: np.ndarray
    fitnesses: np.ndarray

    def evolve(self) -> Rounds:
        self.rules = self.options.island
        self.encoding = Encoding(self.space, self.rules.bound)
        self.box = self.island = self.encoding.box
        self.range_change = 0.0
        # The island must not shrink faster than its best plant can travel, which is slower in more
        # dimensions. Only signs matter in a subset, so there a narrow island has nothing to try.
        usual_shrink = min(2 / self.box.dimensions, 0.1) if isinstance(self.space, Box) else 0.02
        self.max_shrink = usual_shrink if self.rules.max_shrink is None else self.rules.max_shrink
        plants = self.encoding.start(self.options)
        fitnesses = yield from self.evaluate(self.encoding.decode(plants))
        self.rank(plants, fitnesses)
        for _ in self.generations():
            yield from self.iterate()

    def iterate(self) -> Rounds:
        n_survivors = self.size - self.eliminate(self.range_change)
        self.raise_sea_level(self.plants[:n_survivors])
        seedlings = self.replant(self.size - n_survivors)
        fitnesses = yield from self.evaluate(self.encoding.decode(seedlings))
        self.plants[n_survivors:], self.fitnesses[n_survivors:] = seedlings, fitnesses
        self.rank(self.plants, self.fitnesses)

    def eliminate(self, range_change: float) -> int:
        """Equation 1: A = Amin + (Amax − Amin)·exp(−h). Two plants must be left to span a range."""
        least, most = self.rules.min_eliminated, self.rules.max_eliminated
        share = least + (most - least) * math.exp(-range_change)
        return min(max(round(share * self.size), 1), self.size - 2)

    def raise_sea_level(self, survivors: np.ndarray) -> None:
        """Equations 2 to 4: the island shrinks to the survivors' range, widened."""
        low, high = survivors.min(axis=0), survivors.max(axis=0)
        # A margin in proportion to the few survivors' own range lets the island collapse early.
        narrowest = (1 - self.max_shrink) * (self.island.high - self.island.low)
        margin = np.maximum(narrowest - (high - low), 0) / 2
        low, high = np.maximum(low - margin, self.box.low), np.minimum(high + margin, self.box.high)
        # Not np.linalg.norm: BLAS may add up in an order that depends on its threads.
        change = np.square(low - self.island.low) + np.square(high - self.island.high)
        self.range_change = math.sqrt(change.sum())
        self.island = Box(low, high)

    def replant(self, count: int) -> np.ndarray:
        """Equation 5: new plants are drawn on the island, then x += 2·rand·(best − x)."""
        seedlings = self.rng.array("random", (count, self.box.dimensions), self.plants.dtype)
        seedlings *= self.island.high - self.island.low
        seedlings += self.island.low
        seedlings += self.strides(seedlings.shape) * (self.plants[0] - seedlings)
        return np.clip(seedlings, self.box.low, self.box.high, out=seedlings)

    def strides(self, shape: tuple[int, ...]) -> np.ndarray:
        """How far each new plant moves in each dimension, as a share of its way to the best."""
        return self.rules.pull * self.rng.array("random", shape, self.plants.dtype)

    def rank(self, plants: np.ndarray, fitnesses: np.ndarray) -> None:
        """Of equals the newer plant leads, so that the island can drift across level ground."""
        order = np.argsort(fitnesses, kind="stable")[::-1]
        self.plants, self.fitnesses = plants[order], fitnesses[order]
