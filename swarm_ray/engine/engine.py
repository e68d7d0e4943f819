"""The engine as its callers see it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine.driver import Driver
from swarm_ray.engine.inline import InlinePool
from swarm_ray.engine.jobs import Interrupted, Outcome, Progress, SearchJob, Stop
from swarm_ray.engine.ledger import Ledger
from swarm_ray.engine.scheduler import Lane, Scheduler
from swarm_ray.engine.tasks import Failure, Mapper, Packed, Scorer
from swarm_ray.objective import Objective, Scores
from swarm_ray.runs.checkpoint import Checkpoint

TICK = 0.1


class Engine:
    def __init__(
        self,
        options: EngineOptions,
        checkpoint: Checkpoint | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        self.options = options
        self.backend = "inline"
        self.memory_budget = int(options.worker_memory * 2**30)
        self._checkpoint = checkpoint
        self._deadline: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._checkpoint:
            self._checkpoint.save()

    def map(
        self,
        function: Callable[..., Any],
        items: Iterable[Any],
        shared: Any = None,
        keys: Sequence[str] | None = None,
    ) -> list[Any]:
        results = dict(self.imap(function, items, shared, keys))
        return [results[index] for index in range(len(results))]

    def imap(
        self,
        function: Callable[..., Any],
        items: Iterable[Any],
        shared: Any = None,
        keys: Sequence[str] | None = None,
    ) -> Iterator[tuple[int, Any]]:
        items = list(items)
        store = self._checkpoint if keys else None
        todo = []
        for index in range(len(items)):
            if store and keys and (kept := store.restored(f"task/{keys[index]}")):
                yield index, kept[-1]
            else:
                todo.append(index)
        mapper = Mapper(function, () if shared is None else (shared,))
        for start, results in self._spread(mapper, [items[index] for index in todo], math.inf):
            for index, result in zip(todo[start:], results, strict=False):
                if store and keys:
                    store.add(f"task/{keys[index]}", result)
                yield index, result

    def evaluate(self, objective: Objective, candidates: np.ndarray) -> Scores:
        if not len(candidates):
            return objective.evaluate(candidates)
        timeout = self.options.evaluation_timeout
        parts = dict(self._spread(Scorer(objective), Packed.of(candidates), timeout))
        return Scores(np.concatenate([parts[start] for start in sorted(parts)]))

    def _spread(self, target: Any, items: Any, timeout: float) -> Iterator[tuple[int, Any]]:
        scheduler = Scheduler(InlinePool(timeout))
        if len(items):
            scheduler.add(Lane(target), items)
        try:
            while scheduler.is_busy:
                for piece, results in scheduler.poll(TICK):
                    if isinstance(results, Failure):
                        raise results.error("a task")
                    yield piece.start, results
                if self._checkpoint:
                    self._checkpoint.save_if_due()
        finally:
            scheduler.cancel()

    def run(
        self, jobs: list[SearchJob], on_progress: Callable[[Progress], bool | None] | None = None
    ) -> list[Outcome]:
        ledger = Ledger(jobs, self._checkpoint)
        if self._deadline is None:
            self._deadline = time.monotonic() + (self.options.time_limit or math.inf)
        driver = Driver(ledger.assignments(Scorer), InlinePool(self.options.evaluation_timeout))
        stop: Stop | None = None
        try:
            while ledger.open_searches:
                if time.monotonic() >= self._deadline:
                    stop = stop or "time-limit"
                ledger.enter(driver.advance(TICK, stop))
                if self._checkpoint:
                    self._checkpoint.save_if_due()
                if on_progress and on_progress(ledger.progress()):
                    stop = "time-limit"
        except KeyboardInterrupt:
            ledger.enter(driver.advance(0, "interrupted"))
            raise Interrupted(ledger.outcomes) from None
        finally:
            driver.close()
            self.close()
        return [outcome for outcome in ledger.outcomes if outcome]
