"""The launching process's account of a set of searches: enough to start a new driver from."""

import time
from dataclasses import replace

from swarm_ray.engine.cache import merged
from swarm_ray.engine.driver import Assignment, Snapshot
from swarm_ray.engine.jobs import Outcome, Progress, SearchJob
from swarm_ray.engine.lanes import Lanes
from swarm_ray.engine.tasks import Failure, Needs, Scorer
from swarm_ray.store.checkpoint import Checkpoint


class Ledger:
    def __init__(self, jobs: list[SearchJob], needs: Needs, checkpoint: Checkpoint | None) -> None:
        self.jobs = jobs
        self.outcomes: list[Outcome | None] = [None] * len(jobs)
        self.needs = needs
        self._checkpoint = checkpoint
        self._keys = [f"search/{job.name}" for job in jobs]
        if checkpoint and len(set(self._keys)) < len(jobs):
            raise ValueError("searches that share a checkpoint need different names")
        self._scores = {
            number: list(checkpoint.restored(key)) if checkpoint else []
            for number, key in enumerate(self._keys)
        }
        self._counts = dict.fromkeys(self._scores, (0, 0))
        self._best: tuple[float, int] | None = None
        self._started = time.monotonic()

    @property
    def open_searches(self) -> int:
        return len(self._scores)

    def start_clock(self) -> None:
        self._started = time.monotonic()

    def assignments(self, lane_of: Lanes) -> list[Assignment]:
        """The searches that have not ended."""
        return [
            Assignment(
                number,
                replace(self.jobs[number], objective=None),  # type: ignore[arg-type]
                lane_of(Scorer(self.jobs[number].objective)).target,
                [merged(records)] if records else [],
            )
            for number, records in self._scores.items()
        ]

    def enter(self, snapshot: Snapshot) -> None:
        """Take in a snapshot. Raises the error of a search that failed."""
        for number, record in snapshot.scores.items():
            self._scores.get(number, []).append(record)
            if self._checkpoint:
                self._checkpoint.add(self._keys[number], record)
        self._counts.update(snapshot.counts)
        self._best = snapshot.best or self._best
        for number, result in snapshot.ended.items():
            if isinstance(result, Failure):
                raise result.error()
            if result:
                self.outcomes[number] = replace(result, seconds=time.monotonic() - self._started)
                self._counts[number] = result.evaluations, result.evaluations
            self._scores.pop(number, None)
        if self._checkpoint:
            self._checkpoint.save_if_due()

    def save(self) -> None:
        if self._checkpoint:
            self._checkpoint.save()

    def progress(self) -> Progress:
        evaluations, planned = map(sum, zip(*self._counts.values(), strict=True))
        score, size = self._best or (None, None)
        per_second = evaluations / max(time.monotonic() - self._started, 1e-9)
        return Progress(evaluations, planned, per_second, score, size)
