"""How tasks are laid over a cluster's CPUs, so that Ray's cost for each task stays small."""

import math

from swarm_ray.engine.scheduler import Layout

TASK_SECONDS = 0.003  # of CPU time for one task, in the driver, the raylets and the worker
FEWEST_WIDE_SLOTS = 8
CHEAPEST_THREADED = 0.005  # seconds; in cheaper evaluations too much is Python, under the GIL


def lay_out(node_cpus: list[int], limit: int | None, cost: float | None, was_wide: bool) -> Layout:
    """`cost`: the seconds that an item takes, if items can run on threads side by side.

    One driver can send only a few hundred tasks a second. Longer tasks help only while there are
    candidates to fill them, so on a large cluster a task takes several CPUs of one node.
    """
    cpus = max(sum(node_cpus), 1)
    workers = min(limit or cpus, cpus)
    worth_a_task = TASK_SECONDS * max(workers, 4)
    width = 1
    # The margin keeps a cost near the threshold from switching back and forth.
    if cost and CHEAPEST_THREADED / (1 + was_wide) <= cost < worth_a_task * (1 + was_wide):
        whole = math.gcd(workers, *node_cpus)
        fitting = range(1, workers // FEWEST_WIDE_SLOTS + 1)
        width = max((count for count in fitting if whole % count == 0), default=1)
    slots = workers // width
    # Spare tasks wait in Ray, which hands one to a worker without waking the driver.
    spare = max(2, slots // 2) if workers == cpus else 0
    return Layout(workers, width, slots + spare, worth_a_task / width)
