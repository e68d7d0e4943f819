"""The launching process's side of a set of searches: snapshots, stops, and changes of driver."""

import time
from collections.abc import Callable
from typing import Protocol

from swarm_ray.engine.driver import Driver, Snapshot
from swarm_ray.engine.jobs import Interrupted, Progress, Stop
from swarm_ray.engine.ledger import Ledger
from swarm_ray.engine.placement import TICK, Placement
from swarm_ray.engine.tasks import Scorer

LAST_WORDS_SECONDS = 1.0  # for an actor to answer after Ctrl-C


class AnyDriver(Protocol):
    def advance(self, seconds: float, stop: Stop | None = None) -> Snapshot: ...
    def abort(self) -> Snapshot: ...
    def close(self) -> None: ...


class Supervisor:
    def __init__(self, ledger: Ledger, placement: Placement) -> None:
        self._ledger, self._placement = ledger, placement
        self._driver: AnyDriver | None = None
        self._cargo = Scorer(ledger.jobs[0].objective), ledger.jobs[0].make_search

    def run(self, seconds: float, on_progress: Callable[[Progress], bool | None]) -> None:
        """The `seconds` count from when the workers are ready."""
        try:
            self._placement.begin(self._ledger.needs.memory, *self._cargo)
            self._ledger.start_clock()
            self._follow(time.monotonic() + seconds, on_progress)
        except KeyboardInterrupt:
            self._wind_up()
            raise Interrupted(self._ledger.outcomes) from None
        finally:
            if self._driver:
                self._driver.close()
            self._ledger.save()

    def _follow(self, deadline: float, on_progress: Callable[[Progress], bool | None]) -> None:
        ledger, placement = self._ledger, self._placement
        self._driver = placement.backend.driver(ledger)
        stop: Stop | None = None
        while ledger.open_searches:
            left = deadline - time.monotonic()
            stop = stop or ("time-limit" if left <= 0 else None)
            ledger.enter(self._driver.advance(TICK if stop else min(TICK, left), stop))
            progress = ledger.progress()
            if on_progress(progress):
                stop = "interrupted"
            scheduler = self._driver.scheduler if isinstance(self._driver, Driver) else None
            if (
                placement.review(scheduler, progress.evaluations, progress.planned)
                and ledger.open_searches
            ):
                self._driver.close()
                self._driver = placement.backend.driver(ledger)

    def _wind_up(self) -> None:
        ledger = self._ledger
        ledger.save()  # first, because SIGKILL may follow
        patience = time.monotonic() + LAST_WORDS_SECONDS
        while self._driver and ledger.open_searches and time.monotonic() < patience:
            ledger.enter(self._driver.abort())
        if ledger.open_searches:
            ledger.enter(self._placement.inline.driver(ledger).abort())
