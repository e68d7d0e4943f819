"""How tasks are laid over a cluster's CPUs, so that Ray's cost for each task stays small."""

import math

from swarm_ray.engine.scheduler import Layout

TASK_SECONDS = 0.003  # of CPU time for one task, in the driver, the raylets and the worker
FEWEST_WIDE_SLOTS = 4
CHEAPEST_THREADED = 0.005  # seconds; in cheaper evaluations too much is Python, under the GIL


def lay_out(node_cpus: list[int], limit: int | None, cost: float | None, was_wide: bool) -> Layout:
    """`cost` is the seconds that an item takes: None if unknown, infinite if it needs a process.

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
    return Layout(workers, width, slots + spare, worth_a_task / width)
