"""The inline back end: workers are threads of this process.

Even a single worker is a thread of its own, so that the caller's thread stays free for Ctrl-C, the
time limit and progress while native code runs.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from swarm_ray.core.machine import total_memory
from swarm_ray.engine.driver import Assignment, Driver
from swarm_ray.engine.scheduler import PoolShape, Workloads
from swarm_ray.engine.tasks import Failure, Reply, Requirements, reuse_freed_memory, run_chunk
from swarm_ray.engine.threads import ThreadLimit, raise_in

SHORTEST_TASK = 0.001  # seconds; below it, handing work to another thread costs what it saves


class _Abandoned(BaseException):
    """Raised in a thread whose task nobody waits for any more."""


@dataclass(eq=False, slots=True)
class _Task:
    chunks: list[tuple[Any, Any]]
    sklearn_config: dict[str, Any]
    started_at: float = math.inf


class _Workers:
    """Threads that serve one queue. Unlike an executor's, they do not delay the process's exit."""

    def __init__(self) -> None:
        self.tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self.replies: SimpleQueue[tuple[_Task, list[Reply]] | BaseException] = SimpleQueue()
        self.threads: list[threading.Thread] = []

    def grow_to(self, count: int) -> None:
        while len(self.threads) < count:
            self.threads.append(threading.Thread(None, self._serve, "swarm-ray", daemon=True))
            self.threads[-1].start()

    def abandon(self) -> None:
        for thread in filter(threading.Thread.is_alive, self.threads):
            raise_in(thread, _Abandoned)
        for _ in self.threads:
            self.tasks.put(None)  # wakes a thread that waits for a task

    def _serve(self) -> None:
        try:
            limit = ThreadLimit(per_thread=True)
            while True:
                self._run(self.tasks.get(), limit)
        except BaseException as error:
            self.replies.put(error)

    def _run(self, task: _Task | None, limit: ThreadLimit) -> None:
        if task is None:
            raise _Abandoned
        limit.apply()
        task.started_at = time.monotonic()
        self.replies.put((task, [run_chunk(*chunk, task.sklearn_config) for chunk in task.chunks]))


# Kept for reuse, by their limit on threads: starting one costs more than a small evaluation.
_idle: dict[int, list[_Workers]] = defaultdict(list)


def _take_workers(threads: int) -> _Workers:
    with suppress(IndexError):
        while True:
            if (workers := _idle[threads].pop()).threads[0].is_alive():  # none is, after a fork
                return workers
    return _Workers()


class InlinePool:
    def __init__(self, threads: int, requirements: Requirements) -> None:
        reuse_freed_memory()
        self._threads, self._requirements = threads, requirements
        # Spare tasks keep the threads working while the caller's thread steps a search.
        self._layout = (
            PoolShape(threads, 1, 2 * threads, SHORTEST_TASK) if threads > 1 else PoolShape()
        )
        self._limit = ThreadLimit(per_thread=False)
        self._workers: _Workers | None = None
        self._unfinished: set[_Task] = set()

    def layout(self, cost: float | None) -> PoolShape:
        return self._layout

    def submit(self, chunks: list[tuple[Any, Any]]) -> _Task:
        self._limit.apply()
        task = _Task(chunks, self._requirements.sklearn_config)
        self._unfinished.add(task)
        self._workers = self._workers or _take_workers(self._threads)
        self._workers.grow_to(min(len(self._unfinished), self._threads))
        self._workers.tasks.put(task)
        return task

    def wait(self, seconds: float) -> list[tuple[Any, list[Reply] | Failure]]:
        if not (self._workers and self._unfinished):
            return []
        try:
            reply = self._workers.replies.get(timeout=seconds)
        except Empty:
            return self._give_up_if_hung()
        if isinstance(reply, BaseException):
            raise reply
        self._unfinished.remove(reply[0])
        return [reply]

    def cancel(self) -> None:
        workers, self._workers = self._workers, None
        if workers and self._unfinished:
            workers.abandon()
        elif workers:
            _idle[self._threads].append(workers)
        self._unfinished = set()
        self._limit.lift()

    def _give_up_if_hung(self) -> list[tuple[Any, list[Reply] | Failure]]:
        """Abandon the threads if a task is past the timeout. The other tasks may be tried again."""
        timeout, tasks = self._requirements.timeout or math.inf, self._unfinished
        hung = {task for task in tasks if time.monotonic() - task.started_at >= timeout}
        if not hung:
            return []
        self.cancel()
        return [(task, Failure.hung(timeout, 1 if task in hung else 4)) for task in tasks]


class InlineBackend:
    def __init__(self, count_threads: Callable[[], int]) -> None:
        self._count_threads = count_threads
        self.workloads = Workloads(lambda target: target)

    def pool(self, requirements: Requirements) -> InlinePool:
        threads = self._count_threads() if requirements.releases_gil else 1
        if threads > 1 and requirements.memory:
            # Half of the memory is left for the data and for other programs.
            threads = max(1, min(threads, total_memory() // 2 // requirements.memory))
        return InlinePool(threads, requirements)

    def driver(
        self, assignments: Callable[[], list[Assignment]], requirements: Requirements
    ) -> Driver:
        return Driver(assignments(), self.pool(requirements))

    def largest_memory(self) -> int:
        return total_memory()

    def check_nodes(self) -> None:
        """There are none to lose."""
