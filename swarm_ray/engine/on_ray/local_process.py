"""A script that runs a one-machine Ray for as long as its standard input is open.

The pipe closes however the launching process ends, SIGKILL included. Then every process below
this one is killed and Ray's files are deleted. Usage: local_process.py CPUS
"""

import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

import psutil

STDIN = 0


def start_ray(cpus: int) -> None:
    try:
        import ray

        ray.init("local", num_cpus=cpus, num_gpus=0, include_dashboard=False, log_to_driver=False)
        print("\nready", ray.get_runtime_context().gcs_address, flush=True)
    except BaseException as error:
        print("\nfailed", *str(error).split(), flush=True)
    threading.Event().wait()  # on Linux, Ray's processes die with the thread that started them


def end_everything() -> NoReturn:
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


def main() -> None:
    # On Windows, a child that inherits a pipe on which a thread is waiting can hang as it starts.
    pipe = os.dup(STDIN)
    os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
    threading.Thread(target=start_ray, args=[int(sys.argv[1])]).start()
    os.read(pipe, 1)
    end_everything()


if __name__ == "__main__":
    main()
