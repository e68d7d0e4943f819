"""A search and objectives small enough to reason about."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarm_ray.core.objective import Scores
from swarm_ray.engine import SearchJob
from swarm_ray.search import RoundSearch


class Climber(RoundSearch):
    """Flips bits of its best mask, in two rounds a generation. It repeats itself at times."""

    def __init__(self, length=40, population=10, generations=12, seed=0):
        self.shape, self.generations, self.seed = (population, length), generations, seed
        self.planned_evaluations = generations * (population + 1)

    def rounds(self):
        rng = np.random.default_rng(self.seed)
        best = rng.random(self.shape[1]) < 0.5
        for self.generation in range(self.generations):  # noqa: B020
            masks = best ^ (rng.random(self.shape) < 2 / self.shape[1])
            scores = yield masks
            best = masks[scores.score.argmax()]
            yield best[None]


@dataclass
class Weights:
    """Three folds, each a weighted sum of the mask."""

    weights: np.ndarray
    pause: float = 0.0
    memory_bytes: int = 0
    releases_gil: bool = False

    @classmethod
    def of(cls, length=40, seed=0, **fields):
        return cls(np.random.default_rng(seed).normal(size=(2, 3, length)), **fields)

    def evaluate(self, candidates):
        if self.pause:
            time.sleep(self.pause * len(candidates))
        return Scores((self.weights * candidates[:, None, None]).sum(axis=-1))


def toy_job(name="toy", objective=None, length=40, max_evaluations=None, stall=None, **search):
    objective = objective or Weights.of(length)
    return SearchJob(name, objective, partial(Climber, length, **search), max_evaluations, stall)


def essence(outcome):
    """Everything in an outcome but the clock."""
    front = [(point.candidate.tolist(), point.fitness) for point in outcome.front]
    chosen = outcome.chosen.candidate.tolist()
    return chosen, front, outcome.history, outcome.evaluations, outcome.cache_hits, outcome.stop
