"""The inline back end.

Its one worker is a thread, so that the caller's thread stays free for Ctrl-C, the time limit and
progress while native code runs. The two take turns: only one core is busy.
"""

import sys
import threading
import time
import traceback
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from swarm_ray.engine.driver import Driver
from swarm_ray.engine.lanes import Lanes
from swarm_ray.engine.ledger import Ledger
from swarm_ray.engine.machine import total_memory
from swarm_ray.engine.scheduler import Layout
from swarm_ray.engine.tasks import Failure, Needs, Reply, run_part
from swarm_ray.engine.threads import ThreadLimit, raise_in


class _Abandoned(BaseException):
    """Raised in a worker whose task nobody waits for any more."""


class _Worker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="swarm-ray worker", daemon=True)
        self.tasks: SimpleQueue[list[tuple[Any, Any]]] = SimpleQueue()
        self.replies: SimpleQueue[list[Reply] | BaseException] = SimpleQueue()
        self._limit = ThreadLimit(per_thread=True)
        self.start()

    def run(self) -> None:
        try:
            while True:
                self.replies.put(self._run_task(self.tasks.get()))
        except BaseException as error:
            self.replies.put(error)

    def _run_task(self, parts: list[tuple[Any, Any]]) -> list[Reply]:
        if not parts:
            raise _Abandoned
        self._limit.apply()
        return [run_part(*part) for part in parts]

    def abandon(self) -> None:
        raise_in(self, _Abandoned)
        self.tasks.put([])


_idle_workers: list[_Worker] = []  # starting a thread costs more than a small evaluation


def _take_worker() -> _Worker:
    with suppress(IndexError):
        while True:
            if (worker := _idle_workers.pop()).is_alive():  # none is, after a fork
                return worker
    return _Worker()


class InlinePool:
    def __init__(self, timeout: float | None) -> None:
        self.tasks = 0
        self.busy_seconds = 0.0
        self._timeout = timeout
        self._limit = ThreadLimit(per_thread=False)
        self._worker: _Worker | None = None
        self._busy_since: float | None = None

    def layout(self, cost: float | None) -> Layout:
        return Layout()

    def submit(self, parts: list[tuple[Any, Any]]) -> int:
        self._limit.apply()
        self._worker = self._worker or _take_worker()
        self._busy_since = time.monotonic()
        self._worker.tasks.put(parts)
        self.tasks += 1
        return 0

    def wait(self, seconds: float) -> list[tuple[int, list[Reply] | Failure]]:
        if self._worker is None or self._busy_since is None:
            return []
        since = time.monotonic()
        try:
            replies = self._worker.replies.get(timeout=seconds)
        except Empty:
            if not self._timeout or time.monotonic() - self._busy_since < self._timeout:
                return []
            self.cancel()
            return [(0, Failure.hung(self._timeout, attempts=1))]
        finally:
            self.busy_seconds += time.monotonic() - since
        if isinstance(replies, BaseException):
            raise replies
        self._busy_since = None
        return [(0, replies)]

    def cancel(self) -> None:
        worker, is_busy = self._worker, self._busy_since is not None
        self._worker = self._busy_since = None
        self._limit.lift()
        if worker:
            if is_busy:
                worker.abandon()
            else:
                _idle_workers.append(worker)

    def is_warming_up(self) -> bool:
        """Whether the worker is importing or compiling, which says nothing of the work's cost."""
        frame = sys._current_frames().get(self._worker.ident or 0) if self._worker else None
        stack = traceback.walk_stack(frame) if frame else []
        modules = (frame.f_globals.get("__name__", "") for frame, _ in stack)
        return any(module.startswith(("numba.", "importlib.")) for module in modules)


class InlineBackend:
    name = "inline"

    def __init__(self) -> None:
        self.lane = Lanes(lambda target: target)

    def pool(self, needs: Needs) -> InlinePool:
        return InlinePool(needs.timeout)

    def driver(self, ledger: Ledger) -> Driver:
        return Driver(ledger.assignments(self.lane), self.pool(ledger.needs))

    def largest_memory(self) -> int:
        return total_memory()
