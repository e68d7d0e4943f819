"""Which back end an engine's work goes to, and when it moves."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine.forecast import Forecast
from swarm_ray.engine.inline import InlineBackend, InlinePool
from swarm_ray.engine.on_ray import chatter, session
from swarm_ray.engine.scheduler import Scheduler
from swarm_ray.engine.tasks import Target
from swarm_ray.errors import InputError, RunError

if TYPE_CHECKING:
    from swarm_ray.engine.on_ray.backend import RayBackend

GIB = 2**30
TICK = 0.1  # seconds between looks at the clock, the checkpoint and the back end
CONNECT_SECONDS = 30
START_SECONDS = 120
QUIET_WAIT_SECONDS = 2
NODE_LOST = "A node of the cluster was lost; its work is being done again."
WAITING = "Waiting for a free CPU on the Ray cluster."


class Placement:
    def __init__(self, options: EngineOptions, notify: Callable[[str], None]) -> None:
        if options.address and options.backend == "inline":
            raise InputError("--address needs Ray, but --backend is inline; leave one of them out")
        self._options, self._notify = options, notify
        self.inline = InlineBackend()
        self.backend: InlineBackend | RayBackend = self.inline
        self._needs_ray = options.backend == "ray" or bool(options.address)
        may_move = options.backend == "auto" and not self._needs_ray and options.workers != 1
        self._forecast = Forecast(options.workers) if may_move else None
        self._connection: Future[session.Session] | None = None
        self._ray: RayBackend | None = None
        self._is_warm: Callable[[float], bool] | None = None
        self._cargo: tuple[Any, Any] = (None, None)
        self._nodes: set[str] = set()
        self._said_waiting = False

    def close(self) -> None:
        if self._ray:
            self._ray.close()

    def release(self) -> None:
        self._cargo, self._is_warm = (None, None), None
        self.inline.lane.clear()
        if self._ray:
            self._ray.release()

    def begin(self, memory: int, target: Target, make_search: Any = None) -> None:
        """Get ready for a stage of work, whose tasks need `memory` bytes each."""
        self._cargo, self._is_warm = (target, make_search), None
        if self._needs_ray and (make_search or self.backend is self.inline):
            self._wait_for_ray()
        if memory > GIB // 4 and 0 < (largest := self.backend.largest_memory()) < memory:
            raise InputError(
                f"one evaluation needs {memory / GIB:.1f} GiB and no machine has over "
                f"{largest / GIB:.1f} GiB; lower --worker-memory, or use fewer rows or features"
            )
        if self._forecast:
            self._forecast.begin()

    def review(self, scheduler: Scheduler | None, done: int, planned: int) -> bool:
        """Called now and then during a stage. True: `backend` has just become Ray."""
        if self._ray is self.backend:
            nodes, before = self._ray.nodes(), self._nodes
            if before - nodes:
                self._notify(NODE_LOST)
            self._nodes = nodes
            self._say_waiting(not nodes)
        if not (self._forecast and scheduler and isinstance(scheduler.pool, InlinePool)):
            return False
        self._forecast.observe(scheduler.pool, done, planned, scheduler.unfinished)
        return self._move(self._forecast)

    def _wait_for_ray(self) -> None:
        ray = self._connect(CONNECT_SECONDS if self._options.address else START_SECONDS)
        is_taken = ray is not self.backend and not ray.has_free_cpu()
        is_warm, since = ray.warm_up(*self._cargo), time.monotonic()
        while not is_warm(TICK):
            if time.monotonic() - since > QUIET_WAIT_SECONDS:
                self._say_waiting(is_taken or not ray.nodes())
        self.backend = ray

    def _move(self, forecast: Forecast) -> bool:
        """One step of `auto`: start Ray once it would pay, and switch when it is ready."""
        if not forecast.pays(bool(self._connection) or session.is_connected()):
            return False
        self._connection = self._connection or session.connect(None, self._options.workers)
        if not self._connection.done():
            return False
        try:
            ray = self._connect(0)
            self._is_warm = self._is_warm or ray.warm_up(*self._cargo)
            if not self._is_warm(0):
                return False
        except Exception as error:
            self._notify(f"Staying on one core: {error}")
            self._forecast = None
            return False
        self.backend, self._forecast = ray, None
        return True

    def _connect(self, seconds: float) -> "RayBackend":
        if self._ray is None:
            address = self._options.address
            self._connection = self._connection or session.connect(address, self._options.workers)
            with chatter.native_log_hidden() if address else nullcontext():
                wait([self._connection], seconds)
            if not self._connection.done():
                if address:
                    raise InputError(f"the Ray cluster at {address} did not answer in {seconds} s")
                raise RunError(f"Ray did not start in {seconds} s; try --backend inline")
            connected = self._connection.result()
            from swarm_ray.engine.on_ray.backend import RayBackend

            self._ray = RayBackend(connected, self._options)
        return self._ray

    def _say_waiting(self, is_waiting: bool) -> None:
        if is_waiting and not self._said_waiting:
            self._notify(WAITING)
        self._said_waiting = is_waiting
