"""The events of a job, and the time that each stage takes."""

import time
from collections.abc import Callable, Iterator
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

    def __init__(
        self, listener: Listener, callback: Callable[["Progress"], bool | None] | None = None
    ) -> None:
        self.listener, self._callback = listener, callback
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

    def progress(self, progress: "Progress") -> bool:
        """True if the callback asks for the searches to end."""
        self.listener.progress(progress)
        return bool(self._callback and self._callback(progress))

    def note(self, notes: list[str]) -> None:
        for note in [note for note in notes if note not in self.notes]:
            self.notes.append(note)
            self.listener.notice(note)
