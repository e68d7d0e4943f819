"""A private Ray on this machine: on loopback only, behind a token, in a folder of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from swarm_ray.engine.on_ray import tokens
from swarm_ray.errors import RunError

if TYPE_CHECKING:
    import psutil

LONGEST_TEMP_FOLDER = 20  # characters; Ray's socket paths below it must fit in about 104
CLOSED_PORT = "http://127.0.0.1:1"
SERVERS = ("gcs_server", "raylet")  # Ray cannot go on without either
USERS_VARIABLES = "SWARM_RAY_USERS_VARIABLES"

SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback, on every system
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # workers see the GPUs, on every version
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",  # by default any other program would starve the workers
    "RAY_worker_lease_timeout_milliseconds": "10000",  # a worker idles while its lease is renewed
    "RAY_max_direct_call_object_size": "1048576",  # a task's masks skip the object store
    "RAY_enable_worker_prestart": "1",
    "RAY_prestart_worker_first_driver": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class LocalRay:
    def __init__(self, cpus: int) -> None:
        self.cpus = cpus
        self._address = ""
        self._family: list[psutil.Process] = []
        self._vital: list[psutil.Process] = []
        self._users_mode = os.environ.get(tokens.MODE)
        tokens.require_token()
        parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
        if len(parent) > LONGEST_TEMP_FOLDER and os.name == "posix":
            parent = "/tmp"
        self._folder = tempfile.mkdtemp(prefix="sw", dir=parent)
        own = {
            "RAY_TMPDIR": self._folder,
            # Workers must find the modules that this process finds.
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("local_process.py")), str(cpus)],
            env=os.environ | SETTINGS | own | tokens.found_token() | _isolation(self._folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            # Ctrl-C is for the launcher, which still needs Ray to save. The flag is for Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    @property
    def has_started(self) -> bool:
        return bool(self._address)

    @property
    def has_died(self) -> bool:
        return not all(map(_is_alive, self._vital))

    def address(self) -> str:
        """Waits until Ray has started."""
        assert self._process.stdout
        while not self._address:
            line = self._process.stdout.readline() or "failed its process ended"
            word, _, rest = line.strip().partition(" ")
            if word == "failed" or self._process.poll() is not None:
                raise RunError(f"Ray did not start: {rest}; try --backend inline")
            if word == "ready":
                self._note_processes()
                # ray.init would swap a plain 127.0.0.1 for the machine's public address.
                self._address = rest.replace("127.0.0.1", "[::ffff:127.0.0.1]")
        return self._address

    def stop(self) -> None:
        import psutil

        assert self._process.stdin
        with suppress(OSError, ValueError), self._process.stdin as pipe:
            pipe.write("stop")  # closing is not enough while a forked child holds the pipe too
        self._process.wait()
        # That process clears up, unless it was killed, or a killed server left orphans.
        for process in self._family:
            with suppress(psutil.Error):
                process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)
        tokens.set_mode(self._users_mode)

    def _note_processes(self) -> None:
        import psutil

        root = psutil.Process(self._process.pid)
        self._family, self._vital = root.children(recursive=True), [root]
        for process in self._family:
            with suppress(psutil.Error):
                if Path(process.name()).stem in SERVERS:
                    self._vital.append(process)


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.NoSuchProcess):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False


def _isolation(folder: str) -> dict[str, str]:
    """Variables that keep Ray's own services from contacting anything.

    A head asks cloud metadata addresses where it runs, unless its home folder holds a cluster
    launcher's file. Should a version ask all the same, the proxy ends the request on this machine.
    """
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    variables = {"HOME": folder, "USERPROFILE": folder, "no_proxy": "127.0.0.1,localhost"}
    variables |= {"http_proxy": CLOSED_PORT, "https_proxy": CLOSED_PORT}
    users = {name: os.environ.get(name) for name in variables}
    return variables | {USERS_VARIABLES: json.dumps(users)}


def restore_users_variables() -> None:
    """Undo the isolation in a worker, whose estimator may need the user's home or network."""
    for name, value in json.loads(os.environ.pop(USERS_VARIABLES, "{}")).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
