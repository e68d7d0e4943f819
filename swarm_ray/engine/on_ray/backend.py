"""One engine's use of a Ray session."""

import pickle
import secrets
import time
from collections.abc import Callable
from typing import Any

import ray
from ray import exceptions

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine.driver import Assignment
from swarm_ray.engine.on_ray import nodes
from swarm_ray.engine.on_ray.actor import RemoteDriver, take_actor
from swarm_ray.engine.on_ray.pool import PoolOptions, RayPool, as_failure
from swarm_ray.engine.on_ray.session import Session, has_died, is_local, require_alive, stop_ray
from swarm_ray.engine.scheduler import TICK, Workload, Workloads
from swarm_ray.engine.tasks import Failure, Requirements, Target
from swarm_ray.errors import InputError, RunError

MAX_WARMED_WORKERS = 16  # more would only delay the real tasks
QUIET_WAIT_SECONDS = 2
NODE_LOST = "A node of the cluster was lost; its work is being done again."
WAITING = "Waiting for a free CPU on the Ray cluster."


class RayBackend:
    def __init__(
        self, session: Session, options: EngineOptions, notify: Callable[[str], None]
    ) -> None:
        self._session, self._options, self._notify = session, options, notify
        self._owner = secrets.token_hex(4)
        self._nodes: set[str] = set()
        self._said_waiting = False
        self.is_warm = False
        # The launcher puts the objectives, because an object dies with the process that put it.
        self.workloads = Workloads(_put)
        session.users.add(self)
        nodes.forget_nodes()  # they may be an earlier session's

    def release(self) -> None:
        self.workloads.clear()
        self._owner = secrets.token_hex(4)

    def close(self) -> None:
        self.release()
        self._session.users.discard(self)
        if has_died() and not self._session.users:
            stop_ray()  # Ray ends a process that stays connected to dead servers for a minute

    def pool(self, requirements: Requirements) -> RayPool:
        return RayPool(self._pool_options(requirements))

    def driver(
        self, assignments: Callable[[], list[Assignment]], requirements: Requirements
    ) -> RemoteDriver:
        return RemoteDriver(self._session, assignments, self._pool_options(requirements))

    def largest_memory(self) -> int:
        return nodes.largest_memory()

    def check_nodes(self) -> None:
        """Give notice of a node that was lost since the last call, or that none is left."""
        before, self._nodes = self._nodes, set(nodes.node_cpus())
        if nodes.is_any_lost(before - self._nodes):
            self._notify(NODE_LOST)
        self._say_waiting(not self._nodes)

    def warm_up(self, workload: Workload, is_objective: bool, make_search: Any) -> None:
        """Wait until the workers have loaded the workload's target, and an actor `make_search`."""
        is_full = not self.is_warm and ray.available_resources().get("CPU", 0) < 1
        loading = []
        if make_search:
            actor = take_actor(self._session)
            loading.append(actor.load.remote(make_search))
            self._session.idle_drivers.append(actor)
        pool = self.pool(Requirements(is_objective=is_objective))
        count = min(pool.layout(None).workers, MAX_WARMED_WORKERS)
        for _ in range(count):
            pool.submit([(workload.target, [])])
        started, answers = time.monotonic(), pool.wait(0)
        needed = count if is_local() else 1  # a cluster's other CPUs may be taken
        try:
            while len(answers) < needed:
                answers += pool.wait(TICK)
                if time.monotonic() - started > QUIET_WAIT_SECONDS:
                    self._say_waiting(is_full or not nodes.node_cpus())
        except BaseException:
            pool.cancel()  # or an autoscaler would start nodes for these tasks
            raise
        for _, reply in answers:
            # A worker's death is left for the scheduler, which retries.
            if isinstance(reply, Failure) and reply.kind is InputError:
                raise reply.during("starting a worker").error()
        try:
            ray.get(loading)
        except exceptions.RayActorError:
            pass  # the remote driver makes a new one
        except exceptions.RayError as error:
            raise as_failure(error).during("starting the search").error() from None
        self.is_warm = True

    def _pool_options(self, requirements: Requirements) -> PoolOptions:
        # A new owner makes the workers let go of the last stage's data.
        owner = self._owner if requirements.is_objective else secrets.token_hex(4)
        return PoolOptions(owner, self._options.workers, requirements, can_grow=not is_local())

    def _say_waiting(self, is_waiting: bool) -> None:
        if is_waiting and not self._said_waiting:
            self._notify(WAITING)
        self._said_waiting = is_waiting


def _put(target: Target) -> ray.ObjectRef:
    require_alive()
    try:
        return ray.put(target)
    except (exceptions.ObjectStoreFullError, exceptions.OutOfDiskError) as error:
        raise RunError("the data do not fit in Ray's object store; use --backend inline") from error
    except (TypeError, pickle.PicklingError) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise InputError(
            f"cannot send the work to Ray ({cause}); use one worker, inline"
        ) from error
