"""Cuts queued work into tasks by its measured cost, keeps a pool fed, and retries what fails."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Protocol, cast

import numpy as np

from swarm_ray.engine.tasks import LONGEST_TASK, Failure, FoldItems, Reply, Scorer, Target

TICK = 0.1  # seconds that the caller's thread waits before it looks at the clock and the checkpoint
SHARE_AT_ONCE = 0.75  # of a worker's fair share of the queue; the rest evens out slow tasks


@dataclass(frozen=True)
class PoolShape:
    workers: int = 1  # CPUs in use
    width: int = 1  # CPUs for each task; it runs its chunks on as many threads
    depth: int = 1  # tasks that may be running or waiting at once
    shortest_task: float = 0.0  # seconds of work for each thread that are worth a task's overhead
    can_grow: bool = False  # so the pool is an `ElasticPool`


class Pool(Protocol):
    """Workers that run tasks. A task is a list of chunks, each (shared target, items)."""

    def layout(self, cost: float | None) -> PoolShape:
        """How the next tasks will run, given the seconds that an item takes."""

    def submit(self, chunks: list[tuple[Any, Any]]) -> Any:
        """Start a task, and give a hashable ticket for it."""

    def wait(self, seconds: float) -> list[tuple[Any, list[Reply] | Failure]]:
        """The tasks that have ended, waiting at most this long for the first."""

    def cancel(self) -> None:
        """Drop every unfinished task."""


class ElasticPool(Pool, Protocol):
    def grow_for(self, work: Iterable["Chunk"]) -> None:
        """Ask for the workers that this unfinished work could keep busy, until `cancel`."""


@dataclass(eq=False)
class Workload:
    """Items that share a target, and so cost about the same."""

    target: Any  # as the pool shares it
    cost: float | None = None  # seconds an item
    separate_folds: int = 1  # into which an item can be split
    batch_size: int = 1  # so many items together cost little more than a few

    def measure(self, cost: float) -> None:
        # Average with the earlier figure, unless that was so high that it included compiling.
        replaces = self.cost is None or cost < self.cost / 4
        self.cost = max(cost if replaces else (cost + (self.cost or 0)) / 2, 1e-7)


class Workloads:
    """Gives a target's workload. An objective is shared once, and keeps its measured cost."""

    def __init__(self, share: Callable[[Target], Any]) -> None:
        self._share = share
        # The entry holds the scorer too, so that no other objective can take the same id.
        self._by_objective: dict[int, tuple[Scorer, Workload]] = {}

    def of(self, target: Target) -> Workload:
        if not isinstance(target, Scorer):
            return Workload(self._share(target))
        key = id(target.objective)
        if key not in self._by_objective:
            workload = Workload(self._share(target), None, target.separate_folds, target.batch_size)
            self._by_objective[key] = target, workload
        return self._by_objective[key][1]

    def clear(self) -> None:
        self._by_objective.clear()


@dataclass(slots=True)
class Chunk:
    """Neighbouring items of a batch, or folds of one item, which begin at position `start`."""

    workload: Workload
    items: Any
    start: int = 0
    failures: int = 0
    whole: "SplitItem | None" = None  # the item that these are folds of

    @property
    def parts(self) -> int:
        """How many of this chunk's items make one of its workload's."""
        return self.workload.separate_folds if self.whole else 1

    @property
    def cost(self) -> float | None:
        """Seconds for each of this chunk's items."""
        return self.workload.cost and self.workload.cost / self.parts

    def split(self, count: int) -> "Chunk":
        """Cut off the first `count` items."""
        head = Chunk(self.workload, self.items[:count], self.start, self.failures, self.whole)
        self.items, self.start = self.items[count:], self.start + count
        return head


@dataclass(eq=False)
class SplitItem:
    """An evaluation whose folds are scored apart."""

    chunk: Chunk  # of this one item
    scores: dict[int, np.ndarray] = field(default_factory=dict)  # by fold

    def folds(self) -> Chunk:
        items = FoldItems(self.chunk.items, range(self.chunk.workload.separate_folds))
        return replace(self.chunk, items=items, start=0, whole=self)

    def receive(self, first_fold: int, results: Any) -> list[tuple[Chunk, Any]]:
        """The item with its Failure or its results, once every fold is in; until then nothing."""
        if isinstance(results, Failure):
            return [(self.chunk, results)]
        self.scores.update(enumerate(results, first_fold))
        if len(self.scores) < self.chunk.workload.separate_folds:
            return []
        by_fold = [self.scores[fold] for fold in sorted(self.scores)]
        return [(self.chunk, np.stack(by_fold, axis=1)[None])]


def _finished(chunk: Chunk, results: Any) -> list[tuple[Chunk, Any]]:
    return chunk.whole.receive(chunk.start, results) if chunk.whole else [(chunk, results)]


def _work_in(chunks: Iterable[Chunk]) -> tuple[float, int]:
    """The seconds and the number of the items whose cost is known."""
    known = [(len(chunk.items), cost) for chunk in chunks if (cost := chunk.cost)]
    return sum(count * cost for count, cost in known), sum(count for count, _ in known)


class Scheduler:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.queue: deque[Chunk] = deque()
        self._tasks: dict[Any, list[Chunk]] = {}
        self._layout = PoolShape()

    @property
    def is_busy(self) -> bool:
        return bool(self.queue or self._tasks)

    @property
    def idle_workers(self) -> int:
        return self._layout.workers - self._layout.width * len(self._tasks)

    def add(self, workload: Workload, items: Any, start: int = 0) -> None:
        if len(items):
            self.queue.append(Chunk(workload, items, start))

    def drop(self, workload: Workload) -> None:
        self.queue = deque(chunk for chunk in self.queue if chunk.workload is not workload)

    def cancel(self) -> None:
        self.queue.clear()
        self._tasks.clear()
        self.pool.cancel()

    def poll(self, seconds: float) -> list[tuple[Chunk, Any]]:
        """Chunks that are done, each with its results, or with the Failure that ended it."""
        self._feed()
        if self._layout.can_grow:
            cast(ElasticPool, self.pool).grow_for(chain(self.queue, *self._tasks.values()))
        done = []
        for ticket, replies in self.pool.wait(seconds):
            chunks = self._tasks.pop(ticket)
            for index, chunk in enumerate(chunks):
                reply = replies if isinstance(replies, Failure) else replies[index]
                if not isinstance(reply, Failure):
                    results, seconds = reply
                    chunk.workload.measure(seconds / len(results) * chunk.parts)
                    if len(results) < len(chunk.items):
                        self.queue.appendleft(chunk)
                        chunk = chunk.split(len(results))
                    done += _finished(chunk, results)
                    continue
                chunk.failures += 1
                # When a whole task is lost, any of its chunks may be the cause.
                alone = len(chunk.items) == 1 and (len(chunks) == 1 or reply is not replies)
                if alone and chunk.failures >= reply.attempts:
                    done += _finished(chunk, reply)
                else:
                    self.queue.appendleft(chunk)
        return done

    def _feed(self) -> None:
        if not self.queue:
            return
        queued, count = _work_in(self.queue)
        self._layout = layout = self.pool.layout(queued / count if count else None)
        while self.queue and len(self._tasks) < layout.depth:
            # Tasks shrink as the queue empties, so that the workers finish together.
            share = SHARE_AT_ONCE * queued / layout.workers if layout.workers > 1 else math.inf
            wanted = max(share, layout.shortest_task)
            self._split_by_folds_if_over(wanted)
            seconds = min(wanted, LONGEST_TASK)
            chunks = self._take(seconds, self.idle_workers)
            for taken in range(1, layout.width):
                if self.queue and not (chunks[0].failures or self.queue[0].failures):
                    chunks += self._take(seconds, self.idle_workers - taken)
            queued -= _work_in(chunks)[0]
            work = [(chunk.workload.target, chunk.items) for chunk in chunks]
            self._tasks[self.pool.submit(work)] = chunks

    def _split_by_folds_if_over(self, seconds: float) -> None:
        """An evaluation that outlasts a worker's share of the queue would leave others idle."""
        chunk = self.queue[0]
        if chunk.whole or chunk.workload.separate_folds == 1 or (chunk.cost or math.inf) <= seconds:
            return
        first = chunk.split(1) if len(chunk.items) > 1 else self.queue.popleft()
        self.queue.appendleft(SplitItem(first).folds())

    def _take(self, seconds: float, idle_workers: int) -> list[Chunk]:
        """About this much work. An item of unknown cost, or one that has failed, goes alone."""
        chunks: list[Chunk] = []
        while self.queue:
            chunk = self.queue[0]
            cost = math.inf if chunk.failures else chunk.cost or math.inf
            count = round(seconds / cost)
            if count < 1 and chunks:
                break
            count = min(max(count, 1), len(chunk.items))
            if chunk.workload.batch_size > 1 and cost < math.inf:
                count = self._in_batches(count, idle_workers)
            chunks.append(chunk.split(count) if count < len(chunk.items) else self.queue.popleft())
            seconds -= count * cost
            if seconds <= 0:
                break
        return chunks

    def _in_batches(self, count: int, idle_workers: int) -> int:
        """How many of the first chunk's items to take in place of `count`, if they go in batches.

        With batches of 16, two workers get 15 each of 30 items, and 16 and 17 of 33. Pieces are
        smaller only where a worker would otherwise have none.
        """
        length, size = len(self.queue[0].items), self.queue[0].workload.batch_size
        n_pieces = max(round(length / (size * math.ceil(count / size))), 1)
        share = sum(len(chunk.items) for chunk in self.queue) // max(idle_workers, 1)
        return min(length // n_pieces, max(share, count))
