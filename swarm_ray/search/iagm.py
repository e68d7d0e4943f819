"""`iagm`: the island algorithm, with a Gaussian mutation of the best plant when it stalls."""

import numpy as np

from swarm_ray.search.base import Rounds
from swarm_ray.search.island import IslandSearch
from swarm_ray.search.space import Box


class GaussianIslandSearch(IslandSearch):
    def evolve(self) -> Rounds:
        self.idle_iterations = 0  # the paper's warning sign
        self.moves_by_gaussian = self.options.island.start_gaussian  # the paper's flag is 0
        yield from super().evolve()

    def iterate(self) -> Rounds:
        before = float(self.fitnesses[0])
        if self.idle_iterations + 1 >= self.rules.patience:  # unless it gains, a mutation follows
            self.draw_next = lambda: self.encoding.decode(self.mutant()[None])
        yield from super().iterate()
        gained = float(self.fitnesses[0]) - before >= self.rules.threshold
        self.idle_iterations = 0 if gained else self.idle_iterations + 1
        if self.idle_iterations >= self.rules.patience:
            yield from self.mutate_best()

    def mutate_best(self) -> Rounds:
        """Step 5: a better mutant takes the best plant's place; a worse one changes the move."""
        mutant = self.mutant()
        (fitness,) = yield from self.evaluate(self.encoding.decode(mutant[None]))
        self.moves_by_gaussian = fitness <= self.fitnesses[0]
        if not self.moves_by_gaussian:
            self.plants[0], self.fitnesses[0] = mutant, fitness
            self.idle_iterations = 0

    def mutant(self) -> np.ndarray:
        """Equation 7: the best position plus a Gaussian term."""
        best = self.plants[0]
        form = self.rules.mutation or ("island" if isinstance(self.space, Box) else "box")
        if form == "proportional":
            unit = best
        else:
            extent = self.box if form == "box" else self.island
            unit = extent.high - extent.low
        noise = self.rules.mutation_scale * self.rng.standard_normal(len(best), best.dtype)
        return np.clip(best + noise * unit, self.box.low, self.box.high)

    def strides(self, shape: tuple[int, ...]) -> np.ndarray:
        """Equation 8: after a failed mutation, the strides are Gaussian."""
        if not self.moves_by_gaussian:
            return super().strides(shape)
        strides = self.rng.array("standard_normal", shape, self.plants.dtype)
        strides *= self.rules.gaussian_spread
        # On a function, steps away from the best keep the island from closing in. In a subset only
        # signs matter, and those steps are the ones that try other features.
        usual_move = "towards" if isinstance(self.space, Box) else "either-way"
        if (self.rules.gaussian_move or usual_move) == "towards":
            return np.abs(strides)
        return self.rules.pull * strides
