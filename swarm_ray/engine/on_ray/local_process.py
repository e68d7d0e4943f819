"""A script that runs a one-machine Ray for as long as its standard input is open.

The pipe closes however the launching process ends, SIGKILL included. Then every process below
this one is killed and Ray's files are deleted. Usage: local_process.py CPUS
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

import psutil

_spawning = threading.Lock()


class CoreOnly(subprocess.Popen):
    """Starts Ray's native servers, and none of the Python services of a head node.

    One of those asks cloud metadata addresses where it runs, and no setting turns it off. The
    others, the autoscaler and the log relay, would only slow the start.
    """

    def __init__(self, args: Any, *more: Any, **options: Any) -> None:
        if args[0] == sys.executable:
            args = [sys.executable, "-S", "-c", ""]
        with _spawning:
            super().__init__(args, *more, **options)


def end_everything() -> NoReturn:
    _spawning.acquire()
    # Freeze them first, so that none starts a child that would escape.
    frozen: set[psutil.Process] = set()
    while running := set(psutil.Process().children(recursive=True)) - frozen:
        for process in running:
            with suppress(psutil.Error):
                process.suspend()
        frozen |= running
    for process in frozen:
        with suppress(psutil.Error):
            process.kill()
    for process in frozen:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.005)
    shutil.rmtree(os.environ["RAY_TMPDIR"], ignore_errors=True)
    os._exit(0)


def end_with_input(descriptor: int) -> None:
    os.read(descriptor, 1)
    end_everything()


def main() -> None:
    threading.Thread(target=end_with_input, args=[sys.stdin.fileno()]).start()
    subprocess.Popen = CoreOnly  # type: ignore[misc]
    # Without its web server Ray runs as a minimal install, whose agents start much sooner.
    sys.modules["aiohttp"] = None  # type: ignore[assignment]
    try:
        import ray

        ray.init(
            "local",
            num_cpus=int(sys.argv[1]),
            num_gpus=0,
            include_dashboard=False,
            log_to_driver=False,
        )
        print("\nready", ray.get_runtime_context().gcs_address, flush=True)
        threading.Event().wait()
    except BaseException as error:
        print("\nfailed", *str(error).split(), flush=True)
        end_everything()


if __name__ == "__main__":
    main()
