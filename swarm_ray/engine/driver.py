"""The loop that runs searches side by side: in the caller's thread, or in a Ray actor."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from swarm_ray.engine.jobs import Outcome, Record, SearchJob, Stop
from swarm_ray.engine.scheduler import Pool, Scheduler, Workload
from swarm_ray.engine.tasks import Failure
from swarm_ray.engine.tracker import Tracker


@dataclass(frozen=True)
class Assignment:
    """A search for a driver, and the scores that it has had so far."""

    number: int
    job: SearchJob
    workload: Workload  # of its objective, and its own
    restored: list[Record]


@dataclass
class Snapshot:
    """What has happened since the last snapshot, by the searches' numbers."""

    scores: dict[int, Record] = field(default_factory=dict)
    ended: dict[int, Outcome | Failure | None] = field(default_factory=dict)
    counts: dict[int, tuple[int, int]] = field(default_factory=dict)  # (evaluations, planned)
    best: tuple[float, int] | None = None  # search 0's (score, size)


class Driver:
    def __init__(self, assignments: list[Assignment], pool: Pool) -> None:
        self.scheduler = Scheduler(pool)
        self._searches: dict[Workload, tuple[int, Tracker]] = {}
        self._ready: deque[Workload] = deque()  # searches whose whole batch has been scored
        self._snapshot = Snapshot()
        self._stop: Stop | None = None
        for assignment in assignments:
            self._admit(assignment)

    def advance(self, seconds: float, stop: Stop | None = None) -> Snapshot:
        """Work for this long. With `stop`, a search ends as soon as it has a scored candidate."""
        until = time.monotonic() + seconds
        self._stop = stop
        if stop:
            for workload, (_, tracker) in list(self._searches.items()):
                if tracker.has_result:
                    self._end(workload, stop)
        while self._searches and (left := until - time.monotonic()) > 0:
            for _ in range(len(self._ready)):
                self._step(self._ready.popleft())
            for chunk, values in self.scheduler.poll(0 if self._ready else left):
                self._receive(chunk.workload, chunk.start, values)
            if self.scheduler.idle_workers > 0 and not (self._ready or self.scheduler.queue):
                for _, tracker in self._searches.values():
                    tracker.prepare()
        for number, tracker in self._searches.values():
            self._report(number, tracker)
        snapshot, self._snapshot = self._snapshot, Snapshot()
        return snapshot

    def abort(self) -> Snapshot:
        """End every search now. One with no scored candidate has no outcome."""
        for workload in list(self._searches):
            self._end(workload, "interrupted", needs_result=False)
        return self.advance(0)

    def close(self) -> None:
        self.scheduler.cancel()
        while self._searches:
            self._searches.popitem()[1][1].search.close()

    def _admit(self, assignment: Assignment) -> None:
        workload = assignment.workload
        try:
            tracker = Tracker(assignment.job, assignment.restored, workload.batch_size > 1)
        except Exception as error:
            self._snapshot.ended[assignment.number] = Failure.of(error).during("the search")
            return
        if not tracker.search.has_even_costs:
            workload.batch_size = 1  # equal pieces would leave a worker idle
        self._searches[workload] = assignment.number, tracker
        self._ready.append(workload)
        # Replay the saved scores now: a stop during the replay would lose the saved best subset.
        while self._ready and self._ready[-1] is workload and tracker.cache.unrequested:
            self._step(self._ready.pop())

    def _step(self, workload: Workload) -> None:
        if workload not in self._searches:
            return
        tracker = self._searches[workload][1]
        try:
            candidates = tracker.step()
        except Exception as error:
            self._end(workload, Failure.of(error).during("the search"))
            return
        if tracker.stop:
            self._end(workload, tracker.stop)
        elif candidates is None:
            self._ready.append(workload)
        else:
            self.scheduler.add(workload, candidates)

    def _receive(self, workload: Workload, start: int, values: Any) -> None:
        if workload not in self._searches:
            return
        if isinstance(values, Failure):
            self._end(workload, values.during("an evaluation"))
            return
        tracker = self._searches[workload][1]
        tracker.receive(start, values)
        if self._stop:
            self._end(workload, self._stop)
        elif not tracker.unscored:
            self._ready.append(workload)

    def _end(self, workload: Workload, reason: Stop | Failure, needs_result: bool = True) -> None:
        number, tracker = self._searches[workload]
        try:
            result = reason if isinstance(reason, Failure) else tracker.conclude(reason)
        except Exception as error:
            result = Failure.of(error).during("the search")
        if result is None and needs_result:
            result = Failure("no candidate got a score: the scorer gave NaN for each of them")
        self._report(number, tracker)
        self._snapshot.ended[number] = result
        del self._searches[workload]
        self.scheduler.drop(workload)
        tracker.search.close()

    def _report(self, number: int, tracker: Tracker) -> None:
        if scores := tracker.cache.take_new():
            self._snapshot.scores[number] = scores
        self._snapshot.counts[number] = tracker.evaluations, tracker.planned
        if number == 0 and len(tracker.front):
            self._snapshot.best = tracker.front.best.score, tracker.front.best.size
