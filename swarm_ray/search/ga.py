"""`ga`: the PSO-LA paper's rival, a genetic algorithm with tournaments and elites."""

import numpy as np

from swarm_ray.search.base import Rounds
from swarm_ray.search.population import PopulationSearch
from swarm_ray.search.space import SubsetSpace
from swarm_ray.search.start import start_leanings


class GeneticSearch(PopulationSearch[SubsetSpace]):
    def evolve(self) -> Rounds:
        genes = start_leanings(self.options, self.space) > 0
        fitnesses = yield from self.evaluate(self.space.masks(genes))
        n_elites = min(self.options.ga.elites, self.size - 1)
        for _ in self.generations():
            mothers, fathers = self.select(fitnesses, (2, self.size - n_elites))
            children = self.cross(genes[mothers], genes[fathers])
            self.mutate(children)
            self.space.repair(children, self.rng)
            new_fitnesses = yield from self.evaluate(self.space.masks(children))
            elites = np.argsort(-fitnesses, kind="stable")[:n_elites]
            genes = np.concatenate([genes[elites], children])
            fitnesses = np.concatenate([fitnesses[elites], new_fitnesses])

    def select(self, fitnesses: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The winners of random tournaments."""
        rivals = self.rng.integers(len(fitnesses), size=(*shape, self.options.ga.tournament))
        winners = fitnesses[rivals].argmax(axis=-1, keepdims=True)
        return np.take_along_axis(rivals, winners, axis=-1)[..., 0]

    def cross(self, mothers: np.ndarray, fathers: np.ndarray) -> np.ndarray:
        """Uniform crossover. A child that is not crossed copies its mother."""
        from_father = self.rng.integers(0, 2, mothers.shape, dtype=bool)
        from_father[self.rng.random(len(mothers)) >= self.options.ga.crossover_rate] = False
        return mothers ^ (from_father & (mothers ^ fathers))

    def mutate(self, children: np.ndarray) -> None:
        chance = min(self.options.ga.mutated_bits / children.shape[1], 1)
        n_flips = self.rng.binomial(children.size, chance)
        children.flat[self.rng.choice(children.size, n_flips, replace=False)] ^= True
