"""Ray's workers as a pool."""

import math
import os
import pickle
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import ray
from ray import cloudpickle, exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import swarm_ray
from swarm_ray.engine.on_ray.demand import Demand, usable_cpus
from swarm_ray.engine.on_ray.nodes import choose_layout, is_any_lost, node_cpus
from swarm_ray.engine.on_ray.session import has_died, require_alive
from swarm_ray.engine.on_ray.worker import Request, work
from swarm_ray.engine.scheduler import Chunk, PoolShape
from swarm_ray.engine.tasks import Failure, Reply, Requirements
from swarm_ray.errors import InputError

CANCEL_GRACE_SECONDS = 0.3
WIDE_TASK_PATIENCE = 10  # seconds that a task of several CPUs may wait for them


class PoolOptions(NamedTuple):
    owner: str  # workers drop the targets that they hold when this changes
    workers: int | None
    requirements: Requirements
    can_grow: bool  # False on the local Ray


@cache
def _remote(cpus: int, memory: int, node: str | None, lost_nodes: int) -> Any:
    # Ray queues tasks by their resources, and a queue stays slow after its driver or one of its
    # nodes has died. Asking for a few more KiB of memory makes Ray start a new queue.
    memory += (os.getpid() + lost_nodes) % 1024 * 1024
    # The scheduler retries. Ray would retry for ever a task that runs out of memory.
    options: dict[str, Any] = {"max_retries": 0, "enable_task_events": False}
    if node:  # soft: if that node is lost, the task goes elsewhere
        options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(node, soft=True)
    return ray.remote(num_cpus=cpus, memory=memory, **options)(work)


@dataclass(eq=False)
class _Task:
    request: bytes
    width: int
    is_open: bool = True


@dataclass(frozen=True)
class _Attempt:
    task: _Task
    node: str | None
    result: ray.ObjectRef
    sent_at: float
    references_sent: int


class RayPool:
    def __init__(self, options: PoolOptions) -> None:
        self._owner, self._workers, self._requirements, self._can_grow = options
        self._layout = PoolShape()
        self._running: dict[Future[bytes], _Attempt] = {}
        self._ended: SimpleQueue[Future[bytes]] = SimpleQueue()
        self._references: dict[bytes, ray.ObjectRef] = {}
        self._informed: set[bytes] = set()  # the workers that have received every reference
        self._informed_in_a_row = 0  # successive replies from such workers
        self._nodes = node_cpus()
        self._lost_nodes = 0
        self._demand = Demand(self._requirements.memory, self._nodes)
        # Only quick evaluations gain from wide tasks, which take several CPUs each.
        self._is_narrow = not (self._requirements.releases_gil and self._requirements.is_objective)

    def layout(self, cost: float | None) -> PoolShape:
        cost = math.inf if self._is_narrow else cost
        cpus, was_wide = list(self._nodes.values()), self._layout.width > 1
        self._layout = choose_layout(cpus, self._workers, cost, was_wide, self._can_grow)
        return self._layout

    def grow_for(self, work: Iterable[Chunk]) -> None:
        # Work that has not answered yet is slow, unless it may be compiling its kernels.
        unknown_cost = 0 if self._requirements.releases_gil else math.inf
        usable = usable_cpus(work, self._layout.width, unknown_cost)
        self._demand.update(min(usable, self._workers or usable), self._nodes, len(self._running))

    def submit(self, chunks: list[tuple[Any, Any]]) -> _Task:
        for reference, _ in chunks:
            if reference.binary() not in self._references:
                self._references[reference.binary()] = reference
                self._informed, self._informed_in_a_row = set(), 0
        named = [(reference.binary(), items) for reference, items in chunks]
        request = Request(self._owner, self._requirements, self._layout.width, named)
        task = _Task(cloudpickle.dumps(request), request.threads)
        self._send(task)
        return task

    def wait(self, seconds: float) -> list[tuple[Any, list[Reply] | Failure]]:
        before, self._nodes = self._nodes, node_cpus()
        if before is not self._nodes:  # once a second
            if is_any_lost(before.keys() - self._nodes.keys()):
                self._send_all_again()
            if overdue := self._give_up_wide_tasks():
                return overdue
        try:
            ended = [self._ended.get(timeout=seconds if self._running else 0)]
        except Empty:
            return []
        ended += [self._ended.get() for _ in range(self._ended.qsize())]
        done = []
        for future in ended:
            attempt = self._running.pop(future, None)
            if attempt and attempt.task.is_open and (replies := self._replies(attempt, future)):
                attempt.task.is_open = False
                done.append((attempt.task, replies))
        return done

    def cancel(self) -> None:
        # Only killing a worker stops native code, and a new one takes a second to start.
        running, self._running = self._running, {}
        if has_died():
            return
        self._demand.withdraw()
        for future in wait(running, CANCEL_GRACE_SECONDS).not_done:
            ray.cancel(running[future].result, force=True)

    def _send_all_again(self) -> None:
        """Ray never fails the tasks of a node that went silent. A task's first answer counts."""
        self._lost_nodes += 1
        for task in {each.task for each in self._running.values() if each.task.is_open}:
            self._send(task)

    def _give_up_wide_tasks(self) -> list[tuple[Any, list[Reply] | Failure]]:
        """On a shared cluster, the node that one was sent to may never have enough free CPUs."""
        long_ago = time.monotonic() - WIDE_TASK_PATIENCE
        overdue: list[tuple[Any, list[Reply] | Failure]] = []
        for attempt in self._running.values():
            if attempt.task.is_open and attempt.task.width > 1 and attempt.sent_at < long_ago:
                self._is_narrow, attempt.task.is_open = True, False
                ray.cancel(attempt.result, force=True)
                overdue.append((attempt.task, Failure("it found no free CPUs", attempts=4)))
        return overdue

    def _send(self, task: _Task) -> None:
        everyone_knows = self._informed_in_a_row >= self._layout.depth
        references = [] if everyone_knows else list(self._references.values())
        node = self._least_busy_node() if task.width > 1 else None
        remote = _remote(task.width, task.width * self._requirements.memory, node, self._lost_nodes)
        result = remote.remote(swarm_ray.__version__, task.request, references or None)
        future = result.future()
        self._running[future] = _Attempt(task, node, result, time.monotonic(), len(references))
        future.add_done_callback(self._ended.put)

    def _least_busy_node(self) -> str | None:
        """Ray places tasks from one node's view of the others, which lags too much for quick ones.

        A task waits for the node that it names, so only wide tasks name one: they can give up.
        Naming even a cluster's only node keeps an autoscaler from adding nodes for spare tasks.
        """
        if not (self._can_grow and self._nodes):
            return None
        load = Counter(each.node for each in self._running.values() if each.task.is_open)
        return min(self._nodes, key=lambda node: (load[node] + 1) / self._nodes[node])

    def _replies(self, attempt: _Attempt, future: Future[bytes]) -> list[Reply] | Failure | None:
        """None if the worker lacked a reference, and the task has been sent again."""
        if error := future.exception():
            require_alive()
            timeout = self._requirements.timeout
            overdue = timeout and time.monotonic() - attempt.sent_at >= timeout
            return as_failure(error, timeout if overdue else None)
        worker, replies = pickle.loads(future.result())
        is_known = replies is not None and worker in self._informed
        self._informed_in_a_row = self._informed_in_a_row + 1 if is_known else 0
        if attempt.references_sent == len(self._references):
            self._informed.add(worker)
        if replies is None:
            self._send(attempt.task)
        return replies


def as_failure(error: BaseException, passed_timeout: float | None = None) -> Failure:
    """One of Ray's errors in the user's terms."""
    if isinstance(error, exceptions.OutOfMemoryError):
        return Failure("its machine ran out of memory; use fewer --workers", attempts=3)
    if isinstance(error, exceptions.RayTaskError | exceptions.RaySystemError):
        # The work's own errors come back as results, so this one is from importing or unpickling.
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        if missing := [line for line in lines if line.startswith("ModuleNotFoundError")]:
            reason = f"a Ray worker lacks a module ({missing[-1]}); install it on every node"
            return Failure(reason, kind=InputError)
        return Failure(lines[-1], attempts=2, trace=str(error))
    if passed_timeout:
        return Failure.hung(passed_timeout, attempts=2)
    reason = f"its worker died each time ({type(error).__name__}): a crash, or out of memory"
    return Failure(reason, attempts=4)
