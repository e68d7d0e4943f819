"""One engine's use of a Ray session."""

import pickle
import secrets
from collections.abc import Callable
from typing import Any

import ray
from ray import exceptions

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine.lanes import Lanes
from swarm_ray.engine.ledger import Ledger
from swarm_ray.engine.on_ray.actor import RemoteDriver, take_actor
from swarm_ray.engine.on_ray.pool import PoolPlan, RayPool, cluster_cpus, unloadable
from swarm_ray.engine.on_ray.session import Session
from swarm_ray.engine.tasks import Failure, Target
from swarm_ray.errors import InputError, RunError


class RayBackend:
    name = "ray"

    def __init__(self, session: Session, options: EngineOptions) -> None:
        self._session, self._options = session, options
        self._owner = secrets.token_hex(4)
        # The launcher puts the objectives, because an object dies with the process that put it.
        self.lane = Lanes(_put)
        session.users.add(self)

    def close(self) -> None:
        self.lane.clear()
        self._session.users.discard(self)

    def pool(self, memory: int, timeout: float | None) -> RayPool:
        return RayPool(self._plan(memory, timeout))

    def driver(self, ledger: Ledger) -> RemoteDriver:
        plan = self._plan(ledger.memory_bytes, self._options.evaluation_timeout)
        return RemoteDriver(self._session, lambda: ledger.assignments(self.lane), plan)

    def largest_memory(self) -> int:
        """0 while the cluster has no node to work on."""
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return int(max((node.get("memory", 0) for node in nodes if node.get("CPU")), default=0))

    def has_cpus(self) -> bool:
        return cluster_cpus() > 0

    def has_free_cpu(self) -> bool:
        return ray.available_resources().get("CPU", 0) >= 1

    def warm_up(self, target: Target, make_search: Any = None) -> Callable[[float], bool]:
        """Have workers load `target`, and an actor `make_search`.

        Gives a function that waits at most so many seconds, and says whether they are ready.
        """
        loading = []
        if make_search:
            actor = take_actor(self._session)
            loading.append(actor.load.remote(make_search))
            self._session.idle_drivers.append(actor)
        pool, reference = self.pool(0, None), self.lane(target).target
        for _ in range(pool.workers):
            pool.submit([(reference, [])])
        answered = False

        def is_ready(seconds: float) -> bool:
            nonlocal answered
            for _, reply in pool.wait(0 if answered else seconds):
                # A worker's death is left for the scheduler, which retries.
                if isinstance(reply, Failure) and reply.kind is InputError:
                    raise reply.during("starting a worker").error()
                answered = True
            try:
                ray.get(loading, timeout=seconds)
            except exceptions.GetTimeoutError:
                return False
            except exceptions.RayActorError:
                pass  # the remote driver makes a new one
            except exceptions.RayError as error:
                raise unloadable(error).during("starting the search").error() from None
            return answered

        return is_ready

    def _plan(self, memory: int, timeout: float | None) -> PoolPlan:
        return PoolPlan(self._owner, self._options.workers, memory, timeout)


def _put(target: Target) -> ray.ObjectRef:
    try:
        return ray.put(target)
    except (exceptions.ObjectStoreFullError, exceptions.OutOfDiskError) as error:
        raise RunError("the data do not fit in Ray's object store; use --backend inline") from error
    except (TypeError, pickle.PicklingError) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise InputError(
            f"cannot send the work to Ray ({cause}); use one worker, inline"
        ) from error
