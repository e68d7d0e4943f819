"""Looks over a search's shoulder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_ray.core.objective import Scores
from swarm_ray.search import Front, Point, Search


class Watcher(Search):
    """The same search, which also keeps each candidate that was its best for a time."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.planned_evaluations, self.cost = search.planned_evaluations, search.cost
        self.leaders: list[tuple[int, Point]] = []  # with the evaluations spent by then
        self._spent = 0

    def ask(self) -> np.ndarray:
        self._batch = self.search.ask()
        self.generation = self.search.generation
        return self._batch

    def tell(self, scores: Scores) -> None:
        self._spent += len(scores)
        fitnesses = np.fmax(self.fitness(self._batch, scores), -np.inf)
        row = fitnesses.argmax()
        if not self.leaders or fitnesses[row] > self.leaders[-1][1].fitness:
            leader = Point.of(self._batch[row], fitnesses[row], scores.values[row])
            self.leaders.append((self._spent, leader))
        self.search.tell(scores)

    def fitness(self, candidates: np.ndarray, scores: Scores) -> np.ndarray:
        return self.search.fitness(candidates, scores)

    def choose(self, front: Front) -> Point:
        return self.search.choose(front)

    def close(self) -> None:
        self.search.close()


class Watching:
    """An algorithm whose searches are watched. `latest` is the one that it made last."""

    latest: Watcher

    def __init__(self, algorithm: Callable[[Any, Any], Search]) -> None:
        self._algorithm = algorithm

    def __call__(self, options: Any, space: Any) -> Watcher:
        self.latest = Watcher(self._algorithm(options, space))
        return self.latest
