"""Times the first items of a stage in this process, so that `auto` can choose its back end."""

import time
from contextlib import closing
from typing import Any

from swarm_ray.engine.cache import as_record, keys_of
from swarm_ray.engine.driver import Snapshot
from swarm_ray.engine.jobs import SearchJob
from swarm_ray.engine.placement import Placement
from swarm_ray.engine.scheduler import TICK, Chunk, Scheduler
from swarm_ray.engine.supervisor import Supervisor
from swarm_ray.engine.tasks import Failure, Packed, Requirements, Scorer, Target

SLOW_SECONDS = 2.0  # an item that runs this long is known to be slow, and is left running


def time_first_items(
    placement: Placement, here: Scheduler, target: Target, items: Any, planned: int
) -> tuple[float, int, list[tuple[Chunk, Any]]]:
    """The seconds that an item takes, how many items were given to `here`, and their results.

    The first item also pays for imports, so a second is timed if the first speaks for Ray.
    """
    workload, finished = placement.inline.workloads.of(target), []
    if workload.cost:
        return workload.cost, 0, []
    for position in range(min(len(items), 2)):
        here.add(workload, items[position : position + 1], position)
        started, cost = time.monotonic(), 0.0
        while here.is_busy and cost < SLOW_SECONDS:
            finished += here.poll(TICK)
            cost = time.monotonic() - started
        if here.is_busy or not placement.pays_for_ray(placement.saving(cost, planned)):
            break
    return cost, position + 1, finished


def time_searches(
    placement: Placement, jobs: list[SearchJob], requirements: Requirements, supervisor: Supervisor
) -> float:
    """The seconds that Ray would save, judged by the first search's first candidates.

    The supervisor keeps their scores, so they are not computed again.
    """
    job = jobs[0]
    try:
        with closing(job.make_search()) as search:
            candidates = Packed.of(search.ask()[:2])
    except Exception:
        return 0  # the driver will meet the same error, and report it
    limits = filter(None, (search.planned_evaluations, job.max_evaluations))
    planned = len(jobs) * min(limits, default=0) - supervisor.known_scores
    if planned < 2 or not len(candidates):
        return 0
    here = Scheduler(placement.inline.pool(requirements))
    try:
        cost, _, finished = time_first_items(
            placement, here, Scorer(job.objective), candidates, planned
        )
        while here.is_busy:
            finished += here.poll(TICK)
    finally:
        here.cancel()
    for chunk, values in finished:
        if isinstance(values, Failure):
            raise values.during("an evaluation").error()
        supervisor.record(Snapshot(scores={0: as_record(keys_of(chunk.items.rows), values)}))
    return placement.saving(cost, planned)
