"""Particle swarm optimisation: the velocity rule and the memories that every variant shares."""

from abc import abstractmethod

import numpy as np

from swarm_ray.search.base import Rounds
from swarm_ray.search.population import PopulationSearch, Space


class Swarm(PopulationSearch[Space]):
    """A variant says how particles start, and how a velocity moves one."""

    default_inertia = (0.9, 0.4)
    position: np.ndarray
    velocity: np.ndarray
    max_velocity: float | np.ndarray

    @abstractmethod
    def start(self) -> None:
        """Set `position`, `velocity` and `max_velocity`."""

    @abstractmethod
    def move(self) -> None:
        """Update `position` from `velocity`."""

    @abstractmethod
    def candidates(self, positions: np.ndarray) -> np.ndarray:
        """What is scored for these positions."""

    def evolve(self) -> Rounds:
        self.start()
        self.fitnesses = yield from self.evaluate(self.candidates(self.position))
        self.best_position, self.best_fitness = self.position.copy(), self.fitnesses.copy()
        for _ in self.generations():
            yield from self.iterate()

    def iterate(self) -> Rounds:
        self.accelerate()
        self.move()
        self.fitnesses = yield from self.evaluate(self.candidates(self.position))
        self.remember(np.arange(self.size), self.position, self.fitnesses)

    def accelerate(self) -> None:
        """v = w·v + c1·r1·(pbest − x) + c2·r2·(gbest − x), clipped."""
        self.velocity *= self.inertia()
        self._pull(self.options.pso.c1, self.best_position)
        self._pull(self.options.pso.c2, self.best_position[self.leaders()])
        np.clip(self.velocity, -self.max_velocity, self.max_velocity, out=self.velocity)

    def inertia(self) -> float:
        """Falls in a line over the planned iterations, and stays there if the search goes on."""
        pso, (first, last) = self.options.pso, self.default_inertia
        first = first if pso.inertia is None else pso.inertia
        last = last if pso.final_inertia is None else pso.final_inertia
        progress = min((self.generation - 1) / max(self.iterations - 1, 1), 1)
        return first + (last - first) * progress

    def leaders(self) -> np.ndarray:
        """Whose memory the particles follow: one for all, or one each on a ring."""
        if self.options.pso.neighborhood == "global":
            return self.best_fitness.argmax(axis=0, keepdims=True)
        radius, particles = min(self.options.pso.ring_radius, self.size), np.arange(self.size)
        neighbors = (particles[:, None] + np.arange(-radius, radius + 1)) % self.size
        return neighbors[particles, self.best_fitness[neighbors].argmax(axis=1)]

    def remember(self, particles: np.ndarray, positions: np.ndarray, fitnesses: np.ndarray) -> None:
        better = fitnesses > self.best_fitness[particles]
        self.best_position[particles[better]] = positions[better]
        self.best_fitness[particles[better]] = fitnesses[better]

    def _pull(self, factor: float, target: np.ndarray) -> None:
        pull = self.rng.array("random", self.velocity.shape, self.velocity.dtype)
        pull *= factor
        pull *= np.subtract(target, self.position, dtype=np.result_type(target, np.int8))
        self.velocity += pull
