"""The events of a job, and the time that each stage takes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarm_ray.engine import Engine, Progress


class Listener:
    """Hears nothing. The terminal overrides what it shows."""

    def __init__(self) -> None:
        self.started = time.monotonic()  # a time limit counts from here

    def stage(self, name: str) -> None:
        """A stage has begun."""

    def progress(self, progress: "Progress") -> None:
        """The searches have moved on."""

    def counted(self, done: int, total: int, seconds: float) -> None:
        """So many of a stage's tasks are done, after so many seconds."""

    def notice(self, text: str) -> None:
        """Something that the user should know now."""


class Stages:
    """Announces each stage, and keeps its time and the notices for the result."""

    def __init__(
        self, listener: Listener, callback: Callable[["Progress"], bool | None] | None = None
    ) -> None:
        self.listener, self._callback = listener, callback
        self.started = listener.started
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

    def imap(
        self,
        engine: "Engine",
        function: Callable[..., Any],
        items: Sequence[Any],
        *rest: Any,
        threads: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """`engine.imap`, with its progress shown."""
        start = time.monotonic()
        for done, each in enumerate(engine.imap(function, items, *rest, threads=threads), start=1):  # type: ignore[misc]
            self.listener.counted(done, len(items), time.monotonic() - start)
            yield each

    def map(self, *arguments: Any, threads: bool = False) -> list[Any]:
        results = dict(self.imap(*arguments, threads=threads))
        return [results[index] for index in range(len(results))]

    def note(self, notes: list[str]) -> None:
        for note in [note for note in notes if note not in self.notes]:
            self.notes.append(note)
            self.listener.notice(note)
