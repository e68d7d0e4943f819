"""Targets as a back end has shared them."""

from collections.abc import Callable
from typing import Any

from swarm_ray.engine.scheduler import Lane
from swarm_ray.engine.tasks import Scorer, Target


class Lanes:
    """An objective is shared once and keeps its measured cost, however often it is used."""

    def __init__(self, share: Callable[[Target], Any]) -> None:
        self._share = share
        self._by_objective: dict[int, tuple[Scorer, Lane]] = {}

    def __call__(self, target: Target) -> Lane:
        if not isinstance(target, Scorer):
            return Lane(self._share(target))
        key = id(target.objective)
        if key not in self._by_objective:
            self._by_objective[key] = target, Lane(self._share(target))
        return self._by_objective[key][1]

    def clear(self) -> None:
        self._by_objective.clear()
