"""Says why the first run of an installation is slow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import Lock

from numba.core import event

NOTE = "Compiling kernels for this processor. That can take tens of seconds; later runs reuse them."


class _Announcer(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._once = say, Lock()

    def on_start(self, _: event.Event) -> None:
        if self._once.acquire(blocking=False):
            self._say(NOTE)

    def on_end(self, _: event.Event) -> None:
        pass


def announcing_compilation(say: Callable[[str], None]) -> AbstractContextManager[object]:
    """numba sends this event only for a kernel that is not in its cache."""
    return event.install_listener("numba:compile", _Announcer(say))
