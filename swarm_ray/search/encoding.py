"""Lets an algorithm that moves through real numbers search functions and subsets alike."""

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.search.space import Box, SubsetSpace
from swarm_ray.search.start import start_leanings, start_positions


class Encoding:
    """The box that positions lie in, and the candidates that they stand for."""

    def __init__(self, space: SubsetSpace | Box, bound: float) -> None:
        self._space = space
        if isinstance(space, Box):
            self.box = space
        else:
            high = np.full(space.dimensions, bound, np.float32)
            self.box = Box(-high, high)

    def start(self, options: SearchOptions) -> np.ndarray:
        if isinstance(self._space, Box):
            return start_positions(options, self._space)
        return start_leanings(options, self._space) * self.box.high

    def decode(self, positions: np.ndarray) -> np.ndarray:
        """A feature is selected where sigmoid(x) > 0.5, that is where x > 0."""
        if isinstance(self._space, Box):
            return positions.copy()
        return self._space.masks(self._space.repair(positions > 0, positions))
