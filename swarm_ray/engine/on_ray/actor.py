"""The driver as a Ray actor, and the launcher's handle on it."""

import pickle
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray
from ray import cloudpickle, exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from swarm_ray.engine.driver import Assignment, Driver, Snapshot
from swarm_ray.engine.jobs import Stop
from swarm_ray.engine.on_ray.pool import PoolOptions, RayPool, as_failure
from swarm_ray.engine.on_ray.session import Session, has_died, require_alive
from swarm_ray.errors import RunError

MAX_RESTARTS = 3  # in a row, with no new score between them
PATIENCE_SECONDS = 0.1
TICKS_A_SNAPSHOT = 2  # workers go unfed for some milliseconds while the actor sends a snapshot


@ray.remote(num_cpus=0)  # with a CPU, it would starve a one-core machine
class SearchDriver:
    """Hosts one `Driver` after another."""

    def load(self, make_search: Any) -> None:
        """Returns once the process is up and has imported what `make_search` needs."""

    def start(self, assignments: list[Assignment], options: PoolOptions) -> None:
        self._driver = Driver(assignments, RayPool(options))

    def advance(self, seconds: float, stop: Stop | None) -> bytes:
        return cloudpickle.dumps(self._driver.advance(seconds, stop))

    def abort(self) -> bytes:
        return cloudpickle.dumps(self._driver.abort())

    def close(self) -> None:
        self._driver.close()
        del self._driver


def take_actor(session: Session) -> Any:
    require_alive()
    with suppress(IndexError):
        return session.idle_drivers.pop()
    # On the launcher's node, which the run cannot outlive anyway.
    here = NodeAffinitySchedulingStrategy(session.identity[0], soft=False)
    return SearchDriver.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]


class RemoteDriver:
    """Acts as a `Driver`. When the actor dies, a new one goes on from the last snapshot."""

    def __init__(
        self, session: Session, assignments: Callable[[], list[Assignment]], options: PoolOptions
    ) -> None:
        self._session, self._assignments, self._options = session, assignments, options
        self._restarts = 0
        self._start()

    def _start(self) -> None:
        self._actor = take_actor(self._session)
        self._calls = deque([self._actor.start.remote(self._assignments(), self._options)])

    def advance(self, seconds: float, stop: Stop | None = None) -> Snapshot:
        seconds *= TICKS_A_SNAPSHOT
        # One call is always waiting, so the actor works on while the launcher saves and reports.
        while len(self._calls) < 2:
            self._calls.append(self._actor.advance.remote(seconds, stop))
        return self._next_snapshot(seconds)

    def abort(self) -> Snapshot:
        self._calls.append(self._actor.abort.remote())
        return self._next_snapshot(0)

    def _next_snapshot(self, seconds: float) -> Snapshot:
        try:
            reply = ray.get(self._calls[0], timeout=seconds + PATIENCE_SECONDS)
        except exceptions.GetTimeoutError:
            return Snapshot()
        except exceptions.RayError as error:
            require_alive()
            if isinstance(error, exceptions.RayActorError):
                self._restart(error)
                return Snapshot()
            raise as_failure(error).during("the search").error() from None
        self._calls.popleft()
        snapshot: Snapshot = pickle.loads(reply) if reply else Snapshot()
        if snapshot.scores or snapshot.ended:
            self._restarts = 0
        return snapshot

    def close(self) -> None:
        if has_died():
            return
        try:
            ray.get(self._actor.close.remote(), timeout=1)
            self._session.idle_drivers.append(self._actor)
        except exceptions.RayError:
            ray.kill(self._actor)

    def _restart(self, error: Exception) -> None:
        self._restarts += 1
        if self._restarts > MAX_RESTARTS:
            raise RunError("the search's process keeps dying: a crash, or out of memory") from error
        ray.kill(self._actor)
        self._start()
