"""Tells Ray's autoscaler how many more CPUs a stage could keep busy.

The request is one empty task for each CPU, which may run only on a node that has not joined yet.
Such tasks take nothing from the real ones, add up over jobs, and vanish with the process that sent
them. Ray's `request_resources` is one value for the whole cluster, which outlives a killed job, and
a value beyond the cluster's largest size starts no node at all.
"""

import math
import time
from collections.abc import Iterable

import ray

from swarm_ray.engine.on_ray.nodes import TASK_SECONDS
from swarm_ray.engine.scheduler import Chunk

REVIEW_SECONDS = 2
MOST_AT_ONCE = 256  # each costs the driver a task; more are asked for as nodes join


def usable_cpus(work: Iterable[Chunk], width: int, unknown_cost: float) -> int:
    """One for each piece of the work, but no more than one driver can feed.

    A round of tasks for n CPUs takes the driver n / width * TASK_SECONDS, and the CPUs seconds / n.
    """
    pieces = seconds = 0.0
    for chunk in work:
        folds = chunk.workload.separate_folds / chunk.parts
        pieces += len(chunk.items) * folds / chunk.workload.batch_size
        seconds += len(chunk.items) * (chunk.cost or unknown_cost)
    return math.ceil(min(pieces, math.sqrt(seconds * width / TASK_SECONDS)))


@ray.remote(num_cpus=1, max_retries=0)
def _placeholder() -> None:
    pass


class Demand:
    def __init__(self, memory: int, nodes: dict[str, int]) -> None:
        self._memory = memory  # bytes for each CPU
        self._placeholders: list[ray.ObjectRef] = []
        self._nodes = set(nodes)  # where they may not run
        # The need falls during each batch, so a review takes its peak since the last review.
        self._wanted = self._peak = 0
        self._reviewed_at = time.monotonic()

    def update(self, usable: int, nodes: dict[str, int], real_tasks: int) -> None:
        self._peak = max(self._peak, usable)
        has_changed = self._nodes != nodes.keys()
        is_review = has_changed or time.monotonic() - self._reviewed_at > REVIEW_SECONDS
        if is_review:
            self._wanted, self._peak = self._peak, 0
            self._nodes, self._reviewed_at = set(nodes), time.monotonic()
        # The autoscaler also counts the real tasks that wait for a CPU.
        missing = min(self._wanted - max(sum(nodes.values()), real_tasks), MOST_AT_ONCE)
        self.withdraw(keep=0 if has_changed else max(missing, 0))
        if is_review:
            elsewhere = {"ray.io/node-id": f"!in({','.join(nodes) or 'none'})"}
            task = _placeholder.options(memory=self._memory, label_selector=elsewhere)
            self._placeholders += [task.remote() for _ in range(missing - len(self._placeholders))]

    def withdraw(self, keep: int = 0) -> None:
        while len(self._placeholders) > keep:
            ray.cancel(self._placeholders.pop())
