"""Which back end a stage of work runs on. That is decided before the stage starts."""

from collections.abc import Callable
from concurrent.futures import wait
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias

from swarm_ray.config.engine import EngineOptions
from swarm_ray.core.machine import spare_cpus
from swarm_ray.engine.inline import InlineBackend
from swarm_ray.engine.on_ray import log_suppression, session
from swarm_ray.engine.scheduler import Workload
from swarm_ray.engine.tasks import Requirements, Target
from swarm_ray.errors import InputError, RunError

if TYPE_CHECKING:
    from swarm_ray.engine.on_ray.backend import RayBackend

Backend: TypeAlias = "InlineBackend | RayBackend"

GIB = 2**30
CONNECT_TIMEOUT = 30  # seconds, as are the figures below
START_TIMEOUT = 120
RAY_START = 6.0  # for a new Ray and its workers' imports
WORKER_LOAD = 0.6  # for the workers of a running Ray to load the work
CHEAPEST_ON_RAY = 0.001  # an item; Ray's round trips would eat the gain on cheaper ones


class Placement:
    def __init__(self, options: EngineOptions, notify: Callable[[str], None]) -> None:
        if options.address and options.backend == "inline":
            raise InputError("--address needs Ray, but --backend is inline; leave one of them out")
        self._options, self._notify = options, notify
        self._mode = "ray" if options.address else options.backend
        self.inline = InlineBackend(self._local_workers)
        self._ray: RayBackend | None = None
        self._ray_failed = False
        self._earlier_saving = 0.0  # summed over stages, so that many short ones also start Ray

    @property
    def has_used_ray(self) -> bool:
        return bool(self._ray and self._ray.is_warm)

    def close(self) -> None:
        if self._ray:
            self._ray.close()

    def release(self) -> None:
        self.inline.workloads.clear()
        if self._ray:
            self._ray.release()

    def depends_on_cost(self, requirements: Requirements) -> bool:
        """Whether `choose` needs the cost: only `auto` does, for work that threads cannot share."""
        if self._mode != "auto" or requirements.releases_gil or self._ray_failed:
            return False
        _require_memory(self.inline, requirements.memory)  # the work will be timed here
        return not session.is_inherited() and self._local_workers() > 1

    def saving(self, cost: float, count: float) -> float:
        """The seconds that a running Ray would save on `count` items of `cost` seconds each."""
        workers = min(self._local_workers(), spare_cpus(), count)
        return cost * (count - count / workers) if cost >= CHEAPEST_ON_RAY and count > 1 else 0

    def pays_for_ray(self, saving: float) -> bool:
        if not saving:
            return False
        start = WORKER_LOAD if session.is_connected() else RAY_START
        return self._earlier_saving + saving > start

    def choose(
        self, target: Target, requirements: Requirements, saving: float, make_search: Any = None
    ) -> tuple[Backend, Workload]:
        """The back end for a stage, ready to work, and the target as that back end shares it."""
        chosen = None
        if self._mode == "ray":
            if self._options.address or not session.is_inherited():
                chosen = self._on_ray(target, requirements, make_search)
        elif self.pays_for_ray(saving):
            try:
                chosen = self._on_ray(target, requirements, make_search)
            except Exception as error:
                self._notify(f"Staying on one core: {error}")
                self._ray_failed = True
        self._earlier_saving += saving
        backend, workload = chosen or (self.inline, self.inline.workloads.of(target))
        _require_memory(backend, requirements.memory)
        return backend, workload

    def _local_workers(self) -> int:
        if self._mode == "inline":
            return self._options.workers or 1
        cpus = spare_cpus()
        return 1 if cpus == 1 else self._options.workers or cpus

    def _on_ray(
        self, target: Target, requirements: Requirements, make_search: Any
    ) -> tuple[Backend, Workload]:
        if session.is_inherited():
            raise InputError(
                "a process forked after its parent used Ray cannot join a cluster; "
                "start it with multiprocessing's 'spawn' method"
            )
        ray = self._ray = self._ray or self._connect()
        workload = ray.workloads.of(target)
        if make_search or not ray.is_warm:
            ray.warm_up(workload, requirements.is_objective, make_search)
        return ray, workload

    def _connect(self) -> "RayBackend":
        address = self._options.address
        seconds = CONNECT_TIMEOUT if address else START_TIMEOUT
        connection = session.connect(address, self._options.workers)
        with log_suppression.native_log_hidden() if address else nullcontext():
            wait([connection], seconds)
        if not connection.done():
            if address:
                raise InputError(f"the Ray cluster at {address} did not answer in {seconds} s")
            raise RunError(f"Ray did not start in {seconds} s; try --backend inline")
        connected = connection.result()
        from swarm_ray.engine.on_ray.backend import RayBackend

        return RayBackend(connected, self._options, self._notify)


def _require_memory(backend: Backend, needed: int) -> None:
    if needed > GIB // 4 and 0 < (largest := backend.largest_memory()) < needed:
        raise InputError(
            f"one evaluation needs {needed / GIB:.1f} GiB and no machine has over "
            f"{largest / GIB:.1f} GiB; lower --worker-memory, or use fewer rows or features"
        )
