"""The engine as its callers see it."""

import logging
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, Self, cast

import numpy as np

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine.jobs import Outcome, Progress, SearchJob
from swarm_ray.engine.ledger import Ledger
from swarm_ray.engine.placement import GIB, TICK, Placement
from swarm_ray.engine.scheduler import Scheduler
from swarm_ray.engine.supervisor import Supervisor
from swarm_ray.engine.tasks import Failure, Mapper, Needs, Packed, Scorer, Target
from swarm_ray.objective import Objective, Scores
from swarm_ray.store.checkpoint import Checkpoint


class Engine:
    """Runs searches, evaluations and other tasks. The results never depend on where they ran."""

    def __init__(
        self,
        options: EngineOptions,
        checkpoint: Checkpoint | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        self.options = options
        self.memory_budget = int(options.worker_memory * GIB)
        self._checkpoint = checkpoint
        self._placement = Placement(options, on_notice or logging.getLogger("swarm_ray").warning)

    @property
    def backend(self) -> str:
        """What really ran: "inline" or "ray"."""
        return self._placement.backend.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._placement.close()
        if self._checkpoint:
            self._checkpoint.save()

    def map(
        self,
        function: Callable[..., Any],
        items: Iterable[Any],
        shared: Any = None,
        keys: Sequence[str] | None = None,
    ) -> list[Any]:
        """`function(item)`, or `function(shared, item)`, for each item. `shared` is sent once.

        With `keys`, each result is a dict of arrays, and the checkpoint keeps it under its key.
        """
        results = dict(self.imap(function, items, shared, keys))
        return [results[index] for index in range(len(results))]

    def imap(
        self,
        function: Callable[..., Any],
        items: Iterable[Any],
        shared: Any = None,
        keys: Sequence[str] | None = None,
        keep_going: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """As `map`, but yields (index, result) as each is ready.

        With `keep_going`, an item that fails yields its error in place of a result.
        """
        checkpoint = self._checkpoint if keys else None
        filed_as = [f"task/{key}" for key in keys or ()]
        todo = dict(enumerate(items))
        for index, key in enumerate(filed_as):
            if checkpoint and (kept := checkpoint.restored(key)):
                del todo[index]
                yield index, kept[-1]
        indices, mapper = list(todo), Mapper(function, () if shared is None else (shared,))
        for start, results in self._spread(mapper, list(todo.values()), Needs()):
            if isinstance(results, Failure):
                if not keep_going:
                    raise results.during("a task").error()
                yield indices[start], results.during("a task").error()
                continue
            for index, result in zip(indices[start : start + len(results)], results, strict=True):
                if checkpoint:
                    checkpoint.add(filed_as[index], result)
                yield index, result

    def evaluate(self, objective: Objective, candidates: np.ndarray) -> Scores:
        """Score candidates, with no cache. The objective is sent to the workers only once."""
        if not len(candidates):
            return objective.evaluate(candidates)
        needs = Needs.of([objective], self.options.evaluation_timeout)
        parts = {}
        with closing(self._spread(Scorer(objective), Packed.of(candidates), needs)) as results:
            for start, values in results:
                if isinstance(values, Failure):
                    raise values.during("an evaluation").error()
                parts[start] = values
        return Scores(np.concatenate([parts[start] for start in sorted(parts)]))

    def run(
        self,
        jobs: list[SearchJob],
        on_progress: Callable[[Progress], bool | None] | None = None,
        time_share: float = 1,
    ) -> list[Outcome]:
        """Run searches side by side, for this share of the time limit at most.

        `on_progress` can end them early by returning True.
        """
        if not jobs:
            return []
        needs = Needs.of([job.objective for job in jobs], self.options.evaluation_timeout)
        ledger = Ledger(jobs, needs, self._checkpoint)
        seconds = time_share * (self.options.time_limit or math.inf)
        Supervisor(ledger, self._placement).run(seconds, on_progress or (lambda _: None))
        return cast(list[Outcome], ledger.outcomes)

    def release(self) -> None:
        """Let go of the objectives used so far, on the workers too."""
        self._placement.release()

    def _spread(
        self, target: Target, items: Any, needs: Needs
    ) -> Generator[tuple[int, Any], None, None]:
        """Yields (position, results) for runs of neighbouring items, or (position, Failure)."""
        if not len(items):
            return
        placement = self._placement
        placement.begin(needs.memory, target)
        first = current = Scheduler(placement.backend.pool(needs))
        current.add(placement.backend.lane(target), items)
        done = 0
        try:
            while done < len(items):
                finished = current.poll(TICK)
                if first is not current:  # the inline worker finishes what it has begun
                    finished += first.poll(0 if current.is_busy else TICK)
                for piece, results in finished:
                    done += len(piece.items)
                    yield piece.start, results
                if self._checkpoint:
                    self._checkpoint.save_if_due()
                if placement.review(current, done, len(items)):
                    current = Scheduler(placement.backend.pool(needs))
                    first.hand_over(current, placement.backend.lane(target))
        finally:
            first.cancel()
            current.cancel()
