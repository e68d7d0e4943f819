"""`pso`: particles that fly through a box, or that draw their bits from their velocities."""

import numpy as np

from swarm_ray.search.space import Box, SubsetSpace
from swarm_ray.search.start import start_leanings, start_positions
from swarm_ray.search.swarm import Swarm


class ContinuousSwarm(Swarm[Box]):
    def start(self) -> None:
        self.position = start_positions(self.options, self.space)
        self.max_velocity = self.options.pso.max_step * (self.space.high - self.space.low)
        self.velocity = self.rng.uniform(-1, 1, self.position.shape) * self.max_velocity

    def move(self) -> None:
        target = self.position + self.velocity
        self.position = np.clip(target, self.space.low, self.space.high)
        # Left as it was, the velocity would pin a particle to the wall that it hit.
        self.velocity[target != self.position] *= -self.options.pso.rebound

    def candidates(self, positions: np.ndarray) -> np.ndarray:
        return positions


class BinarySwarm(Swarm[SubsetSpace]):
    # Below 1 a settled bit's velocity decays to 0, which is a coin toss, and nothing converges.
    default_inertia = (1.0, 1.0)

    def start(self) -> None:
        leanings = start_leanings(self.options, self.space)
        self.position = leanings > 0
        self.max_velocity = self.options.pso.max_velocity
        self.velocity = leanings * self.max_velocity

    def move(self) -> None:
        self.settle(self.draw())

    def draw(self) -> np.ndarray:
        """Each bit is 1 with probability sigmoid(v)."""
        odds = np.exp(-self.velocity)
        odds += 1
        odds *= self.rng.array("random", odds.shape, np.float32)
        return odds < 1

    def settle(self, bits: np.ndarray) -> None:
        """Take `bits` as the position. A particle over the limit keeps its fastest bits."""
        misfits = self.space.misfits(bits)
        if len(misfits):
            priority = self.velocity[misfits]
            priority += self.rng.random(priority.shape, np.float32)  # many tie at the clip
            # A full particle would otherwise never let a slow feature in to prove itself.
            for row in np.flatnonzero(
                self.rng.random(len(misfits)) < self.options.pso.newcomer_rate
            ):
                newcomers = np.flatnonzero(bits[misfits[row]] & ~self.position[misfits[row]])
                if len(newcomers):
                    priority[row, newcomers[self.rng.integers(len(newcomers))]] = np.inf
            bits[misfits] = self.space.repair(bits[misfits], priority)
        self.position = bits

    def candidates(self, positions: np.ndarray) -> np.ndarray:
        return self.space.masks(positions)
