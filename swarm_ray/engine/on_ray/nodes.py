"""The cluster's nodes that have CPUs, read once a second, and how tasks are laid over them."""

import math
import time
from functools import cache, lru_cache
from typing import Any, NamedTuple

import ray

from swarm_ray.engine.on_ray.session import is_local, require_alive
from swarm_ray.engine.scheduler import PoolShape

TASK_SECONDS = 0.003  # of CPU time for one task, in the driver, the raylets and the worker
FEWEST_WIDE_SLOTS = 4
CHEAPEST_THREADED = 0.005  # seconds; in cheaper evaluations too much is Python, under the GIL
REMOVED_AS_IDLE = 4  # the `DeathReason` of a node that the autoscaler took away


class _Nodes(NamedTuple):
    cpus: dict[str, int]
    largest_memory: int
    removed_as_idle: set[str]


def node_cpus() -> dict[str, int]:
    return _read_nodes(int(time.monotonic())).cpus


def is_any_lost(gone: set[str]) -> bool:
    """Whether any of these nodes, which have left the cluster, may have taken work with it."""
    return bool(gone and gone - _read_nodes(int(time.monotonic())).removed_as_idle)


def largest_memory() -> int:
    """0 while there is no node."""
    return _read_nodes(int(time.monotonic())).largest_memory


def forget_nodes() -> None:
    _read_nodes.cache_clear()
    _local_nodes.cache_clear()


@cache
def _local_nodes() -> Any:
    """They never change, and a question that meets Ray's server as it dies is never answered."""
    return ray.nodes()


@lru_cache(maxsize=1)
def _read_nodes(second: int) -> _Nodes:
    require_alive()
    nodes = _local_nodes() if is_local() else ray.nodes()
    alive = {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}
    working = {name: has for name, has in alive.items() if has.get("CPU", 0) >= 1}
    memory = max((has.get("memory", 0) for has in working.values()), default=0)
    idle = {node["NodeID"] for node in nodes if node.get("DeathReason") == REMOVED_AS_IDLE}
    return _Nodes({name: int(has["CPU"]) for name, has in working.items()}, int(memory), idle)


def choose_layout(
    node_cpus: list[int],
    limit: int | None,
    cost: float | None,
    was_wide: bool,
    can_grow: bool = False,
) -> PoolShape:
    """`cost` is an item's seconds: None if unknown, infinite if it needs a process.

    One driver can send only a few hundred tasks a second. Longer tasks help only while there are
    candidates to fill them, so on a large cluster a task takes several CPUs of one node.
    """
    cpus = max(sum(node_cpus), 1)
    workers = min(limit or cpus, cpus)
    worth_a_task = TASK_SECONDS * max(workers, 4)
    width, margin = 1, 1.5 if was_wide else 1  # against switching back and forth
    if cost is None or CHEAPEST_THREADED / margin <= cost < worth_a_task * margin:
        whole = math.gcd(workers, *node_cpus)
        fitting = range(1, workers // FEWEST_WIDE_SLOTS + 1)
        width = max((count for count in fitting if whole % count == 0), default=1)
    slots = workers // width
    # Spare tasks wait in Ray, which hands one to a worker without waking the driver.
    spare = (slots if width > 1 else max(2, slots // 2)) if workers == cpus and cost else 0
    if can_grow and limit and width == 1:  # an autoscaler would add CPUs for those past the limit
        spare = min(spare, limit - slots)
    return PoolShape(workers, width, slots + spare, worth_a_task / width, can_grow)
