"""The inline back end's one worker.

It is a thread, so that the caller's thread stays free for Ctrl-C, the time limit and progress
while native code runs. The two take turns: only one core is busy.
"""

import ctypes
import math
import threading
import time
from queue import Empty, SimpleQueue
from typing import Any

from swarm_ray.engine.tasks import Failure, Reply, run_part
from swarm_ray.engine.threads import SingleThreaded


class _Abandoned(BaseException):
    """Raised in a worker whose task nobody waits for any more."""


class _Worker(threading.Thread):
    def __init__(self, limits: SingleThreaded) -> None:
        super().__init__(name="swarm-ray worker", daemon=True)
        self.tasks: SimpleQueue[list[tuple[Any, Any]] | None] = SimpleQueue()
        self.replies: SimpleQueue[list[Reply] | BaseException] = SimpleQueue()
        self._limits = limits
        self.start()

    def run(self) -> None:
        try:
            while parts := self.tasks.get():
                self._limits.apply()
                self.replies.put([run_part(*part) for part in parts])
        except BaseException as error:
            self.replies.put(error)

    def abandon(self) -> None:
        """End the task as soon as it is back in Python; a native call cannot be cut short."""
        identity, error = ctypes.c_ulong(self.ident or 0), ctypes.py_object(_Abandoned)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, error)


class InlinePool:
    workers = depth = 1
    shortest_task = 0.0

    def __init__(self, timeout: float = math.inf) -> None:
        self._timeout = timeout
        self._limits = SingleThreaded()
        self._worker: _Worker | None = None
        self._busy_since: float | None = None

    def submit(self, parts: list[tuple[Any, Any]]) -> int:
        self._worker = self._worker or _Worker(self._limits)
        self._busy_since = time.monotonic()
        self._worker.tasks.put(parts)
        return 0

    def wait(self, seconds: float) -> list[tuple[int, list[Reply] | Failure]]:
        if self._worker is None or self._busy_since is None:
            return []
        try:
            replies = self._worker.replies.get(timeout=seconds)
        except Empty:
            if time.monotonic() - self._busy_since < self._timeout:
                return []
            self.cancel()
            return [(0, Failure.hung(self._timeout, attempts=1))]
        self._busy_since = None
        if isinstance(replies, BaseException):
            self._worker = None
            raise replies
        return [(0, replies)]

    def cancel(self) -> None:
        if self._worker is not None:
            if self._busy_since is not None:
                self._worker.abandon()
            self._worker.tasks.put(None)
        self._worker = self._busy_since = None
        self._limits.restore()
