"""Ray prints two kinds of message that no setting turns off. The engine's errors say the same."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from swarm_ray.engine.threads import raise_in

STDERR = 2


def end_cluster_warnings() -> None:
    """Ray relays warnings, such as a node's death, to standard output, where `--json` goes."""
    for thread in threading.enumerate():
        if thread.name == "ray_listen_error_messages":
            raise_in(thread, ConnectionError)  # which it takes for the end of the session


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
