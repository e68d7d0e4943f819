"""What a caller hands to the engine, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from swarm_ray.core.objective import Objective
from swarm_ray.search import Point, Search

Stop = Literal["finished", "evaluations", "stall", "time-limit", "interrupted"]
Record = dict[str, np.ndarray]


class ScoreStore(Protocol):
    """Where the engine keeps finished work, so that a resumed run does not repeat it."""

    def restored(self, key: str) -> list[Record]:
        """What earlier runs added under `key`, oldest first."""

    def add(self, key: str, record: Record) -> None: ...
    def save_if_due(self) -> None: ...
    def save(self) -> None: ...


@dataclass(frozen=True)
class SearchJob:
    name: str  # its key in the checkpoint
    objective: Objective
    make_search: Callable[[], Search]  # may be called again: must give the same search each time
    max_evaluations: int | None = None
    stall: int | None = None  # generations without a better fitness


@dataclass(frozen=True)
class Outcome:
    chosen: Point
    front: list[Point]
    history: list[dict[str, float]]  # a row for each generation
    evaluations: int  # candidates asked for, repeated ones too
    cache_hits: int
    stop: Stop
    seconds: float = 0.0  # from the first batch to this search's end


@dataclass(frozen=True)
class Progress:
    evaluations: int
    planned: int
    per_second: float
    best_score: float | None  # of the first search
    best_size: int | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. An outcome is None where nothing had been scored."""

    def __init__(self, outcomes: list[Outcome | None]) -> None:
        super().__init__()
        self.outcomes = outcomes
