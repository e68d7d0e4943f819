"""The caller's side of a set of searches: their scores so far, their progress and their stop.

It holds all that a new driver needs to go on, should the driver actor die.
"""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from swarm_ray.engine.cache import merged
from swarm_ray.engine.driver import Assignment, Driver, Snapshot
from swarm_ray.engine.inline import InlineBackend
from swarm_ray.engine.jobs import Outcome, Progress, ScoreStore, SearchJob, Stop
from swarm_ray.engine.placement import Backend
from swarm_ray.engine.scheduler import TICK
from swarm_ray.engine.tasks import Failure, Requirements, Scorer

ABORT_SECONDS = 1.0  # for a driver actor to answer after Ctrl-C


class Supervisor:
    def __init__(
        self, jobs: list[SearchJob], requirements: Requirements, checkpoint: ScoreStore | None
    ) -> None:
        self.outcomes: list[Outcome | None] = [None] * len(jobs)
        self._jobs, self._requirements, self._checkpoint = jobs, requirements, checkpoint
        self._keys = [f"search/{job.name}" for job in jobs]
        if checkpoint and len(set(self._keys)) < len(jobs):
            raise ValueError("searches that share a checkpoint need different names")
        self._running = {  # the scores of each search that has not ended, by its number
            number: list(checkpoint.restored(key)) if checkpoint else []
            for number, key in enumerate(self._keys)
        }
        self._counts = dict.fromkeys(self._running, (0, 0))
        self._best: tuple[float, int] | None = None
        self._started = time.monotonic()

    @property
    def known_scores(self) -> int:
        return sum(len(record["keys"]) for scores in self._running.values() for record in scores)

    def run(
        self, backend: Backend, seconds: float, on_progress: Callable[[Progress], bool | None]
    ) -> None:
        """Run the searches until they end, `seconds` pass, or `on_progress` returns True."""
        self._started = time.monotonic()
        stop: Stop | None = None
        driver = backend.driver(partial(self._assignments, backend), self._requirements)
        with closing(driver):
            try:
                while self._running:
                    left = self._started + seconds - time.monotonic()
                    stop = stop or ("time-limit" if left <= 0 else None)
                    self.record(driver.advance(TICK if stop else min(TICK, left), stop))
                    if on_progress(self._progress()):
                        stop = "interrupted"
                    backend.check_nodes()
            except KeyboardInterrupt:
                self.save()  # first, because SIGKILL may follow
                until = time.monotonic() + ABORT_SECONDS
                while self._running and time.monotonic() < until:
                    self.record(driver.abort())
                raise

    def conclude(self, inline: InlineBackend) -> None:
        """Give each search that no driver ended the outcome of its scores so far."""
        self.record(Driver(self._assignments(inline), inline.pool(self._requirements)).abort())

    def record(self, snapshot: Snapshot) -> None:
        """Raises the error of a search that failed."""
        for number, scores in snapshot.scores.items():
            self._running.get(number, []).append(scores)
            if self._checkpoint:
                self._checkpoint.add(self._keys[number], scores)
        self._counts.update(snapshot.counts)
        self._best = snapshot.best or self._best
        for number, result in snapshot.ended.items():
            if isinstance(result, Failure):
                raise result.error()
            if result:
                self.outcomes[number] = replace(result, seconds=time.monotonic() - self._started)
                self._counts[number] = result.evaluations, result.evaluations
            self._running.pop(number, None)
        if self._checkpoint:
            self._checkpoint.save_if_due()

    def save(self) -> None:
        if self._checkpoint:
            self._checkpoint.save()

    def _assignments(self, backend: Backend) -> list[Assignment]:
        return [
            Assignment(
                number,
                # The objective goes to the workers only, and not to the driver.
                replace(self._jobs[number], objective=None),  # type: ignore[arg-type]
                replace(backend.workloads.of(Scorer(self._jobs[number].objective)), cost=None),
                [merged(scores)] if scores else [],
            )
            for number, scores in self._running.items()
        ]

    def _progress(self) -> Progress:
        evaluations, planned = map(sum, zip(*self._counts.values(), strict=True))
        score, size = self._best or (None, None)
        per_second = evaluations / max(time.monotonic() - self._started, 1e-9)
        return Progress(evaluations, planned, per_second, score, size)
