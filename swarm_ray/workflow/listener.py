"""How a run tells the outside what it is doing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from swarm_ray.engine import Progress


class Listener:
    """Hears nothing. The terminal overrides what it shows."""

    def stage(self, name: str) -> None:
        """A stage has begun."""

    def progress(self, progress: "Progress") -> None:
        """The searches have moved on."""

    def notice(self, text: str) -> None:
        """Something that the user should know now."""


class Stages:
    """Announces each stage, and keeps its time and the notices for the result."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.seconds: dict[str, float] = {}
        self.notes: list[str] = []

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        self.listener.stage(name)
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    def note(self, notes: list[str]) -> None:
        for note in [note for note in notes if note not in self.notes]:
            self.notes.append(note)
            self.listener.notice(note)
