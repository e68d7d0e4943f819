"""Whether Ray would pay, judged from how the work goes inline."""

import os
import time

from swarm_ray.engine.inline import InlinePool
from swarm_ray.engine.machine import spare_cpus

# Seconds, measured on two cores.
ENOUGH_EVIDENCE = 0.6
ROUND_TRIP = 0.002  # Ray's delay for work that cannot overlap other work
COLD_START = 2.5  # until a new Ray works; the job goes on inline meanwhile
START_CPU = 6.4  # of processor time for that start, which the machine's cores share
MOVE_COST = 0.6  # for workers to load their kernels
EFFICIENCY = 0.8  # the share of their time that workers spend on a lone search


class Forecast:
    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        self._missed = 0.0  # seconds that Ray would have saved so far, over all stages
        self.begin()

    def begin(self) -> None:
        """A new stage, whose items have a cost of their own."""
        self._last: tuple[float, float, int, int | None] = (time.monotonic(), 0.0, 0, None)
        self._elapsed = self._busy = 0.0
        self._tasks = self._done = self._remaining = 0
        self._width = 1

    def observe(self, pool: InlinePool, done: int, planned: int, unfinished: int) -> None:
        """`unfinished` counts the items that could be running right now."""
        now = (time.monotonic(), pool.busy_seconds, pool.tasks, done)
        last, self._last = self._last, now
        if pool.is_warming_up():
            return
        self._elapsed += now[0] - last[0]
        self._busy += now[1] - last[1]
        self._tasks += now[2] - last[2]
        self._done += 0 if last[3] is None else done - last[3]  # the first count may be replayed
        self._remaining = planned - done
        self._width = max(self._width, unfinished)
        self._missed += (now[0] - last[0]) * self._saved_share(self._workers or os.cpu_count() or 1)

    def pays(self, is_started: bool) -> bool:
        # Counting the spare CPUs takes an import, which a short job never reaches.
        return self._pays(is_started, os.cpu_count() or 1) and self._pays(is_started, spare_cpus())

    def _pays(self, is_started: bool, cpus: int) -> bool:
        saved_share = self._saved_share(min(self._workers or cpus, cpus))
        delay, cost = (0, MOVE_COST) if is_started else (COLD_START, START_CPU / cpus + MOVE_COST)
        if saved_share < 0.1:
            return False
        if self._missed > delay + cost:  # many short stages, or more work than was planned
            return True
        seconds_left = self._elapsed * self._remaining / max(self._done, 1)
        return self._elapsed >= ENOUGH_EVIDENCE and (seconds_left - delay) * saved_share > cost

    def _saved_share(self, cpus: int) -> float:
        saved = (
            self._busy * (1 - 1 / (EFFICIENCY * min(cpus, self._width))) - self._tasks * ROUND_TRIP
        )
        return max(saved, 0) / self._elapsed if self._elapsed else 0
