"""Keeps back the messages of Ray's that the engine's own notices and errors replace."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

STDERR = 2

_REPLACED_WARNINGS = (
    "A worker died or was killed",
    "has been marked dead",
    "Raylet is terminated",
    "killed due to memory pressure",
    "worker processes have been started",
)


def skip_replaced_warnings() -> None:
    """Ray would print them on standard output. It reads the variable as it is imported."""
    os.environ.setdefault("RAY_DEDUP_LOGS_SKIP_REGEX", "|".join(_REPLACED_WARNINGS))


@contextmanager
def native_log_hidden() -> Iterator[None]:
    """Until it has connected, Ray's native code logs to standard error."""
    original = os.dup(STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), STDERR)
        yield
    finally:
        os.dup2(original, STDERR)
        os.close(original)
