"""What the population algorithms share: their fitness, their clock and their random numbers."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import Generic, TypeVar

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.core.cost import sizes
from swarm_ray.core.objective import Scores
from swarm_ray.search.base import Rounds, RoundSearch
from swarm_ray.search.lookahead import LookaheadGenerator
from swarm_ray.search.space import Box, SubsetSpace

DEFAULT_ITERATIONS = 100
Space = TypeVar("Space", bound=SubsetSpace | Box)


class PopulationSearch(RoundSearch, Generic[Space]):
    has_even_costs = True
    size_weight = 0.0  # beta in the IAGM paper
    draw_next: Callable[[], np.ndarray] | None = None  # draws the `forecast`, for one batch only

    def __init__(self, options: SearchOptions, space: Space) -> None:
        self.options, self.space = options, space
        if isinstance(space, SubsetSpace):
            self.cost = space.cost
        self.size = options.population.size
        self.rng = LookaheadGenerator(np.random.PCG64([options.seed, 1]))
        if options.population.size_weight is not None:
            self.size_weight = options.population.size_weight

        # The budget only ends a search and never steers it, so a longer run extends a shorter one.
        stated = options.population.iterations
        self.iterations = DEFAULT_ITERATIONS if stated is None else stated
        self._is_endless = stated is None and options.evaluations is not None
        planned = self.size * (self.iterations + 1)
        budget = options.evaluations or planned
        self.planned_evaluations = budget if self._is_endless else min(budget, planned)

    @abstractmethod
    def evolve(self) -> Rounds:
        """The algorithm, on a space that leaves something to decide."""

    def rounds(self) -> Rounds:
        if isinstance(self.space, SubsetSpace) and self.space.room == 0:
            yield self.space.masks(np.zeros((1, self.space.dimensions), bool))
        else:
            yield from self.evolve()

    def generations(self) -> Iterator[int]:
        """Count the iterations after the start, which is generation 0."""
        for generation in count(1) if self._is_endless else range(1, self.iterations + 1):
            self.generation = generation
            self.rng.start_generation()
            yield generation

    def evaluate(self, candidates: np.ndarray) -> Generator[np.ndarray, Scores, np.ndarray]:
        """Ask for `candidates` and return their fitnesses, the lowest for one without a score."""
        scores = yield candidates
        self.draw_next = None
        return np.fmax(self.fitness(candidates, scores), -np.inf)

    def forecast(self) -> np.ndarray | None:
        with self.rng.rewinding():
            return self.draw_next() if self.draw_next else None

    def prepare(self) -> None:
        with self.rng.rewinding():
            if self.draw_next:
                self.draw_next()
            self.rng.draw_ahead()

    def fitness(self, candidates: np.ndarray, scores: Scores) -> np.ndarray:
        """For subsets, one minus the IAGM paper's fitness: alpha·error + beta·|S|/D."""
        if not isinstance(self.space, SubsetSpace) or self.size_weight == 0:
            return scores.score
        share_dropped = 1 - sizes(candidates) / self.space.n_features
        return (1 - self.size_weight) * self.space.level(
            scores.score
        ) + self.size_weight * share_dropped
