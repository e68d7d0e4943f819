"""Runs an algorithm from a user's file: an ask/tell class, or a function that owns its loop."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.errors import RunError
from swarm_ray.search.base import Rounds
from swarm_ray.search.encoding import Encoding
from swarm_ray.search.plugin_source import PluginSource
from swarm_ray.search.population import PopulationSearch
from swarm_ray.search.space import Box, SubsetSpace

# Yields what the plug-in asks for, and is sent back the costs.
Requests = Generator[Any, np.ndarray, None]


@dataclass(frozen=True)
class PluginProblem:
    """What a plug-in is told. For subsets the box is [-1, 1], and x > 0 selects a feature."""

    low: np.ndarray
    high: np.ndarray
    start: np.ndarray  # the first population of every other algorithm, a position a row
    evaluations: int  # the plug-in is stopped after this many
    seed: int
    rng: np.random.Generator
    parameters: dict[str, Any]


class PluginSearch(PopulationSearch[SubsetSpace | Box]):
    def __init__(self, source: PluginSource, options: SearchOptions, space: SubsetSpace | Box):
        super().__init__(options, space)
        self._source = source
        self._encoding = Encoding(space, bound=1)
        self._unused_start: set[bytes] = set()

    @property
    def has_own_start(self) -> bool:
        """Whether the plug-in's first requests left out some of the common first population."""
        return bool(self._unused_start)

    def evolve(self) -> Rounds:
        # A cost is the function's value, or for subsets the fitness: the error, by default.
        offset = 0 if isinstance(self.space, Box) else 1
        spent = 0
        with closing(self._requests()) as requests:
            positions = self._next(requests, None)
            while len(positions) and spent < self.planned_evaluations:
                # A plug-in's batches may be of any size, so count in whole populations.
                self.generation = spent // self.size
                if spent < 2 * self.size:
                    self._unused_start.difference_update(self._identities(positions))
                fitnesses = yield from self.evaluate(self._encoding.decode(positions))
                spent += len(positions)
                positions = self._next(requests, offset - fitnesses)

    def _requests(self) -> Requests:
        box = self._encoding.box
        problem = PluginProblem(
            box.low.astype(float),
            box.high.astype(float),
            self._encoding.start(self.options).astype(float),
            self.planned_evaluations,
            self.options.seed,
            self.rng,
            self.options.plugin.model_dump(),
        )
        self._unused_start = self._identities(problem.start)
        algorithm = self._source.load()
        drive = _drive_class if isinstance(algorithm, type) else _drive_function
        return drive(algorithm, problem)

    def _identities(self, positions: np.ndarray) -> set[bytes]:
        """A subset is the same one whether it is asked for as numbers or as bits."""
        rows = positions if isinstance(self.space, Box) else positions > 0
        return set(map(np.ndarray.tobytes, rows))

    def _next(self, requests: Generator[Any, Any, None], costs: np.ndarray | None) -> np.ndarray:
        """The positions that the plug-in wants next, brought inside the box."""
        try:
            positions = np.atleast_2d(np.asarray(requests.send(costs), float))
        except StopIteration:
            return np.empty(0)
        except (Exception, SystemExit) as error:
            raise RunError(self._source.describe(error)) from error
        box = self._encoding.box
        if positions.size == 0:
            return np.empty(0)
        if positions.shape[1:] != (box.dimensions,) or np.isnan(positions).any():
            raise RunError(
                f"{self._source} asked for an array of shape {positions.shape}; "
                f"expected rows of {box.dimensions} numbers, none of them NaN"
            )
        return np.clip(positions, box.low, box.high)


def _drive_class(algorithm: Callable[..., Any], problem: PluginProblem) -> Requests:
    search = algorithm(problem)
    while (positions := search.ask()) is not None:
        search.tell((yield positions))


class _Stop(BaseException):
    """Unwinds a plug-in's loop. Not an Exception, which the loop might catch."""


def _drive_function(algorithm: Callable[..., Any], problem: PluginProblem) -> Requests:
    """Turn the function's calls into requests. It runs in a thread, but only while we wait."""
    requests: SimpleQueue[Any] = SimpleQueue()
    replies: SimpleQueue[np.ndarray | None] = SimpleQueue()

    def objective(positions: Any) -> float | np.ndarray:
        requests.put(positions)
        costs = replies.get()
        if costs is None:
            raise _Stop
        return float(costs[0]) if np.ndim(positions) == 1 else costs

    def own_loop() -> None:
        try:
            algorithm(objective, problem)
            requests.put(_Stop())
        except BaseException as error:
            requests.put(error)

    Thread(target=own_loop, daemon=True).start()
    try:
        while not isinstance(request := requests.get(), BaseException):
            replies.put((yield request))
    finally:
        replies.put(None)
    if not isinstance(request, _Stop):
        raise request
