"""`nbpso`: the IAGM paper's rival on pictures, in which speed is the chance of a change."""

import numpy as np

from swarm_ray.search.pso import BinarySwarm
from swarm_ray.search.swarm import Swarm


class FlippingSwarm(BinarySwarm):
    default_inertia = Swarm.default_inertia

    def start(self) -> None:
        super().start()
        # Here a bit that is sure of itself is a slow one.
        self.velocity = np.sign(self.velocity) - self.velocity / self.max_velocity

    def draw(self) -> np.ndarray:
        """Each bit flips with probability |tanh(v)|."""
        chance = np.abs(np.tanh(self.velocity))
        return self.position ^ (self.rng.random(chance.shape, np.float32) < chance)
