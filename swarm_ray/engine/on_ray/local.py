"""A private Ray on this machine: on loopback only, behind a token, in a folder of its own."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from swarm_ray.errors import RunError

LONGEST_TEMP_FOLDER = 20  # characters; Ray's socket paths below it must fit in about 104

SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback, on every system
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",  # by default any other program would starve the workers
    "RAY_worker_lease_timeout_milliseconds": "10000",  # a worker idles while its lease is renewed
    "RAY_enable_worker_prestart": "1",
    "RAY_prestart_worker_first_driver": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class LocalRay:
    def __init__(self, cpus: int) -> None:
        self.cpus = cpus
        self._address = ""
        _ensure_token()
        parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
        if len(parent) > LONGEST_TEMP_FOLDER and os.name == "posix":
            parent = "/tmp"
        own = {
            "RAY_TMPDIR": tempfile.mkdtemp(prefix="sw", dir=parent),
            # Workers must find the modules that this process finds.
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("local_process.py")), str(cpus)],
            env=os.environ | SETTINGS | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C is for the launcher, which still needs Ray to save
        )

    @property
    def has_started(self) -> bool:
        return bool(self._address)

    def address(self) -> str:
        """Waits until Ray has started."""
        assert self._process.stdout
        while not self._address:
            line = self._process.stdout.readline() or "failed its process ended"
            word, _, rest = line.strip().partition(" ")
            if word == "failed" or self._process.poll() is not None:
                raise RunError(f"Ray did not start: {rest}; try --backend inline")
            if word == "ready":
                # ray.init would swap a plain 127.0.0.1 for the machine's public address.
                self._address = rest.replace("127.0.0.1", "[::ffff:127.0.0.1]")
        return self._address

    def stop(self) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError), self._process.stdin as pipe:
            pipe.write("stop")  # closing is not enough while a forked child holds the pipe too
        self._process.wait()


def _ensure_token() -> None:
    """Without a token of the user's, Ray would write a new one into their home folder."""
    given = os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")
    if not given and not os.access(Path.home() / ".ray" / "auth_token", os.R_OK):
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
