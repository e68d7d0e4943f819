"""The cluster's nodes that can work, as of a second ago: they come and go."""

import time
from functools import lru_cache

import ray


def node_cpus() -> dict[str, int]:
    return _census(int(time.monotonic()))[0]


def largest_memory() -> int:
    """0 while there is no node."""
    return _census(int(time.monotonic()))[1]


def forget_nodes() -> None:
    _census.cache_clear()


@lru_cache(maxsize=1)
def _census(second: int) -> tuple[dict[str, int], int]:
    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    working = {name: has for name, has in alive.items() if has.get("CPU", 0) >= 1}
    memory = max((has.get("memory", 0) for has in working.values()), default=0)
    return {name: int(has["CPU"]) for name, has in working.items()}, int(memory)
