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
from swarm_ray.engine.on_ray import chatter, nodes
from swarm_ray.engine.on_ray.actor import RemoteDriver, take_actor
from swarm_ray.engine.on_ray.failures import as_failure
from swarm_ray.engine.on_ray.pool import PoolPlan, RayPool
from swarm_ray.engine.on_ray.session import Session
from swarm_ray.engine.tasks import Failure, Needs, Scorer, Target
from swarm_ray.errors import InputError, RunError

MOST_WARMED = 16  # workers; more would only delay the real tasks


class RayBackend:
    name = "ray"

    def __init__(self, session: Session, options: EngineOptions) -> None:
        self._session, self._options = session, options
        self._owner = secrets.token_hex(4)
        # The launcher puts the objectives, because an object dies with the process that put it.
        self.lane = Lanes(_put)
        session.users.add(self)
        nodes.forget_nodes()  # they may be an earlier session's

    def release(self) -> None:
        self.lane.clear()
        self._owner = secrets.token_hex(4)

    def close(self) -> None:
        self.release()
        self._session.users.discard(self)

    def pool(self, needs: Needs) -> RayPool:
        return RayPool(self._plan(needs))

    def driver(self, ledger: Ledger) -> RemoteDriver:
        plan = self._plan(ledger.needs)
        return RemoteDriver(self._session, lambda: ledger.assignments(self.lane), plan)

    def largest_memory(self) -> int:
        return nodes.largest_memory()

    def nodes(self) -> set[str]:
        """Those that have CPUs."""
        return set(nodes.node_cpus())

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
        pool = self.pool(Needs(is_objective=isinstance(target, Scorer)))
        reference = self.lane(target).target
        for _ in range(min(pool.layout(None).workers, MOST_WARMED)):
            pool.submit([(reference, [])])
        answered = False

        def is_ready(seconds: float) -> bool:
            nonlocal answered
            for _, reply in pool.wait(0 if answered else seconds):
                # A worker's death is left for the scheduler, which retries.
                if isinstance(reply, Failure) and reply.kind is InputError:
                    raise reply.during("starting a worker").error()
                answered = True
            if answered and self._session.is_ours and not self._session.is_hushed:
                self._session.is_hushed = True
                chatter.end_cluster_warnings()
            try:
                ray.get(loading, timeout=seconds)
            except exceptions.GetTimeoutError:
                return False
            except exceptions.RayActorError:
                pass  # the remote driver makes a new one
            except exceptions.RayError as error:
                raise as_failure(error).during("starting the search").error() from None
            return answered

        return is_ready

    def _plan(self, needs: Needs) -> PoolPlan:
        # A new owner makes the workers let go of the last stage's data.
        return PoolPlan(
            self._owner if needs.is_objective else secrets.token_hex(4),
            self._options.workers,
            needs,
        )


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
