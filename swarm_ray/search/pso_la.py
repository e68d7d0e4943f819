"""`pso-la`: binary PSO with Cauchy mutation and learning automata (Rahimirad et al., 2015)."""

import numpy as np

from swarm_ray.search.automata import BOUNDARY, reinforce
from swarm_ray.search.base import Rounds
from swarm_ray.search.pso import BinarySwarm


class AutomataSwarm(BinarySwarm):
    def start(self) -> None:
        super().start()
        self.rules = self.options.automata
        self.states = np.full(self.position.shape, self.rules.start_state, np.int8)

    def iterate(self) -> Rounds:
        if self.rules.trial_particles:
            self.draw_next = lambda: self.candidates(self._draw_trials()[1])
        yield from super().iterate()
        if self.rules.trial_particles:
            yield from self.try_flips()

    def move(self) -> None:
        bits = self.draw()
        if self.rules.protect:
            agrees = bits == self.position
            bits = self.position ^ reinforce(self.states, agrees, ~agrees, self.rules.states)
        self.mutate(bits)
        self.settle(bits)

    def mutate(self, bits: np.ndarray) -> None:
        """Step 8: in a mutating particle, each element gets a Cauchy number with chance 1/d."""
        d = self.space.dimensions
        for particle in np.flatnonzero(self.rng.random(self.size) < self.rules.mutation_rate):
            elements = self.rng.choice(d, self.rng.binomial(d, 1 / d), replace=False)
            noise = self.rng.standard_cauchy(len(elements))
            if self.rules.mutate == "velocity":
                self.velocity[particle, elements] += noise
            else:
                bits[particle, elements] = bits[particle, elements] + noise > 0.5

    def try_flips(self) -> Rounds:
        """Steps 9 to 11: bits that did better than their flips are rewarded, others penalised."""
        particles, trials = self._draw_trials()
        fitnesses = yield from self.evaluate(self.candidates(trials))
        if self.rules.remember_trials:
            self.remember(particles, trials, fitnesses)

        flipped = trials != self.position[particles]
        held = (self.fitnesses[particles] > fitnesses)[:, None]  # f1 > f2
        states = self.states[particles]
        changes = reinforce(states, flipped & held, flipped & ~held, self.rules.states)
        self.states[particles] = states
        bits = self.position.copy()
        bits[particles] ^= changes if self.rules.undo_trials else flipped & ~held
        self.settle(bits)

    def settle(self, bits: np.ndarray) -> None:
        before = self.position
        super().settle(bits)
        # Whatever changed an action, its feature enters the new one at the boundary.
        # This is ten times as quick as assigning through a mask.
        self.states -= (self.position != before) * (self.states - BOUNDARY)

    def _draw_trials(self) -> tuple[np.ndarray, np.ndarray]:
        """Some particles, and their positions with a few bits flipped."""
        particles = self.rng.permutation(self.size)[: self.rules.trial_particles]
        bits, d = self.position[particles], self.space.dimensions
        flips = np.zeros_like(bits)
        for row in flips:
            row[self.rng.choice(d, min(self.rules.trial_bits, d), replace=False)] = True
        return particles, self.space.repair(bits ^ flips, self.rng)
