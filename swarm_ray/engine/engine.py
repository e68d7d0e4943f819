"""The engine as its callers see it."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, Self, cast

import numpy as np

from swarm_ray.config.engine import EngineOptions
from swarm_ray.core.objective import Objective, Scores
from swarm_ray.engine.jobs import Interrupted, Outcome, Progress, ScoreStore, SearchJob
from swarm_ray.engine.placement import Placement
from swarm_ray.engine.scheduler import TICK, Chunk, Scheduler
from swarm_ray.engine.supervisor import Supervisor
from swarm_ray.engine.tasks import Failure, Mapper, Packed, Requirements, Scorer, Target
from swarm_ray.engine.timing import time_first_items, time_searches


class OutOfTime(Exception):
    """The engine's deadline passed during a stage, whose work is dropped."""


class Engine:
    """Runs searches, evaluations and other tasks. The results never depend on where they ran."""

    def __init__(
        self,
        options: EngineOptions,
        checkpoint: ScoreStore | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        self.options = options
        self.memory_budget = options.memory_budget
        self.deadline = math.inf  # by `time.monotonic`, for all stages but searches
        self._checkpoint = checkpoint
        self._placement = Placement(options, on_notice or logging.getLogger("swarm_ray").warning)

    @property
    def backend(self) -> str:
        """What really ran: "ray" if any stage did, or else "inline"."""
        return "ray" if self._placement.has_used_ray else "inline"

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
        threads: bool = False,
    ) -> list[Any]:
        """`function(item)`, or `function(shared, item)`, for each item. `shared` is sent once.

        With `keys`, each result is a dict of arrays, and the checkpoint keeps it under its key.
        `threads` says that `function` mostly runs in compiled code or BLAS, and is safe on several
        threads at once.
        """
        results = dict(self.imap(function, items, shared, keys, threads=threads))
        return [results[index] for index in range(len(results))]

    def imap(
        self,
        function: Callable[..., Any],
        items: Iterable[Any],
        shared: Any = None,
        keys: Sequence[str] | None = None,
        keep_going: bool = False,
        threads: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """As `map`, but yields (index, result) as each is ready.

        With `keep_going`, an item that fails yields its error in place of a result.
        """
        checkpoint = self._checkpoint if keys else None
        checkpoint_keys = [f"task/{key}" for key in keys or ()]
        todo = dict(enumerate(items))
        for index, key in enumerate(checkpoint_keys):
            if checkpoint and (kept := checkpoint.restored(key)):
                del todo[index]
                yield index, kept[-1]
        indices, mapper = list(todo), Mapper(function, () if shared is None else (shared,))
        for chunk, results in self._spread(mapper, list(todo.values()), Requirements(threads)):
            start = chunk.start
            if isinstance(results, Failure):
                if not keep_going:
                    raise results.during("a task").error()
                yield indices[start], results.during("a task").error()
                continue
            for index, result in zip(indices[start : start + len(results)], results, strict=True):
                if checkpoint:
                    checkpoint.add(checkpoint_keys[index], result)
                yield index, result

    def evaluate(self, objective: Objective, candidates: np.ndarray) -> Scores:
        """Score candidates, with no cache. The objective is sent to the workers only once."""
        if not len(candidates):
            return objective.evaluate(candidates)
        requirements = Requirements.of([objective], self.options.evaluation_timeout)
        parts = {}
        stage = self._spread(Scorer(objective), Packed.of(candidates), requirements)
        with closing(stage):
            for chunk, values in stage:
                if isinstance(values, Failure):
                    raise values.during("an evaluation").error()
                parts[chunk.start] = values
        return Scores(np.concatenate([parts[start] for start in sorted(parts)]))

    def run(
        self,
        jobs: list[SearchJob],
        on_progress: Callable[[Progress], bool | None] | None = None,
        seconds: float | None = None,
    ) -> list[Outcome]:
        """Run searches side by side, for so many seconds at most; by default, the time limit.

        `on_progress` can end them early by returning True.
        """
        if not jobs:
            return []
        objectives = [job.objective for job in jobs]
        requirements = Requirements.of(objectives, self.options.evaluation_timeout)
        supervisor = Supervisor(jobs, requirements, self._checkpoint)
        seconds = self.options.time_limit or math.inf if seconds is None else seconds
        placement, saving = self._placement, 0.0
        try:
            if placement.depends_on_cost(requirements):
                started = time.monotonic()
                saving = time_searches(placement, jobs, requirements, supervisor)
                saving = min(saving, seconds / 2)  # Ray's start must be small beside a time limit
                seconds -= time.monotonic() - started
            scorer, make_search = Scorer(jobs[0].objective), jobs[0].make_search
            backend, _ = placement.choose(scorer, requirements, saving, make_search)
            supervisor.run(backend, seconds, on_progress or (lambda _: None))
        except KeyboardInterrupt:
            supervisor.conclude(placement.inline)
            raise Interrupted(supervisor.outcomes) from None
        finally:
            supervisor.save()
        return cast(list[Outcome], supervisor.outcomes)

    def release(self) -> None:
        """Let go of the objectives used so far, on the workers too."""
        self._placement.release()

    def _spread(
        self, target: Target, items: Any, requirements: Requirements
    ) -> Generator[tuple[Chunk, Any], None, None]:
        """Run one stage of independent items, and yield each chunk with its results or Failure."""
        if not len(items):
            return
        placement, saving, taken = self._placement, 0.0, 0
        here = scheduler = Scheduler(placement.inline.pool(requirements))
        try:
            if len(items) > 1 and placement.depends_on_cost(requirements):
                cost, taken, finished = time_first_items(placement, here, target, items, len(items))
                yield from finished
                saving = placement.saving(cost, len(items) - taken + here.is_busy)
            backend, workload = placement.choose(target, requirements, saving)
            if backend is not placement.inline:
                scheduler = Scheduler(backend.pool(requirements))
            scheduler.add(workload, items[taken:], taken)
            while scheduler.is_busy or here.is_busy:
                if time.monotonic() > self.deadline:
                    raise OutOfTime
                yield from scheduler.poll(TICK)
                if here is not scheduler:  # a slow timed item may still be running
                    yield from here.poll(0 if scheduler.is_busy else TICK)
                if self._checkpoint:
                    self._checkpoint.save_if_due()
                backend.check_nodes()
        finally:
            here.cancel()
            scheduler.cancel()
