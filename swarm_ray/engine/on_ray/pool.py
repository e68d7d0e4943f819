"""Ray's workers as a pool."""

import math
import os
import pickle
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray import cloudpickle, exceptions

import swarm_ray
from swarm_ray.engine.on_ray.worker import work
from swarm_ray.engine.tasks import Failure, Reply
from swarm_ray.errors import InputError

TASK_SECONDS = 0.0015  # of the driver's time for a task, with room to spare
CENSUS_SECONDS = 1.0
CANCEL_GRACE_SECONDS = 0.3


@dataclass(frozen=True)
class PoolPlan:
    owner: str  # workers keep one owner's targets at a time
    workers: int | None
    memory: int  # bytes that each task reserves
    timeout: float | None


@cache
def _task(memory: int) -> Any:
    # Ray throttles a resource shape whose tasks a dead driver left behind: vary it by process.
    memory += os.getpid() % 1024 * 1024
    # The scheduler retries. Ray would retry for ever a task that runs out of memory.
    return ray.remote(num_cpus=1, memory=memory, max_retries=0, enable_task_events=False)(work)


_census = (-math.inf, 0)


def cluster_cpus() -> int:
    """As of a moment ago: nodes come and go."""
    global _census
    if time.monotonic() - _census[0] > CENSUS_SECONDS:
        _census = time.monotonic(), int(ray.cluster_resources().get("CPU", 0))
    return _census[1]


class RayPool:
    def __init__(self, plan: PoolPlan) -> None:
        self._plan = plan
        self._out: dict[Future[bytes], tuple[ray.ObjectRef, float]] = {}
        self._ended: SimpleQueue[Future[bytes]] = SimpleQueue()
        self._resize()

    def _resize(self) -> None:
        cpus = max(cluster_cpus(), 1)
        self.workers = min(self._plan.workers or cpus, cpus)
        # Spare tasks wait in Ray, which hands one to a worker without waking this process.
        spare = max(2, cpus // 4) if self.workers == cpus else 0
        self.depth = self.workers + spare
        self.shortest_task = TASK_SECONDS * max(self.workers, 4)

    def submit(self, parts: list[tuple[Any, Any]]) -> Future[bytes]:
        plan = self._plan
        request = swarm_ray.__version__, plan.owner, plan.timeout, [items for _, items in parts]
        references = [reference for reference, _ in parts]
        result = _task(plan.memory).remote(references, cloudpickle.dumps(request))
        future = result.future()
        self._out[future] = result, time.monotonic()
        future.add_done_callback(self._ended.put)
        return future

    def wait(self, seconds: float) -> list[tuple[Any, list[Reply] | Failure]]:
        self._resize()
        try:
            ended = [self._ended.get(timeout=seconds if self._out else 0)]
        except Empty:
            return []
        ended += [self._ended.get() for _ in range(self._ended.qsize())]
        return [(future, self._replies(future)) for future in ended if future in self._out]

    def cancel(self) -> None:
        # Only killing a worker stops native code, and a new one takes a second to start.
        out, self._out = self._out, {}
        for future in wait(out, CANCEL_GRACE_SECONDS).not_done:
            ray.cancel(out[future][0], force=True)

    def _replies(self, future: Future[bytes]) -> list[Reply] | Failure:
        seconds = time.monotonic() - self._out.pop(future)[1]
        error = future.exception()
        if error is None:
            return pickle.loads(future.result())
        if isinstance(error, exceptions.OutOfMemoryError):
            return Failure("its machine ran out of memory; use fewer --workers", attempts=3)
        if isinstance(error, exceptions.RayTaskError | exceptions.RaySystemError):
            return unloadable(error)
        if self._plan.timeout and seconds >= self._plan.timeout:
            return Failure.hung(self._plan.timeout, attempts=2)
        reason = f"its worker died each time ({type(error).__name__}): a crash, or out of memory"
        return Failure(reason, attempts=4)


def unloadable(error: Exception) -> Failure:
    """An error around our own code in a Ray process: it could not import or unpickle something."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if missing := [line for line in lines if line.startswith("ModuleNotFoundError")]:
        reason = f"a Ray worker lacks a module ({missing[-1]}); install it on every node"
        return Failure(reason, kind=InputError)
    return Failure(lines[-1], attempts=2, trace=str(error))
