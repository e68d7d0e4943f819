"""Finding every process that a command started, orphans too, by a mark in their environment."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import psutil


class Marked:
    """`environment` carries the mark: a folder of its own for Ray's files."""

    def __init__(self, environment=os.environ):
        self.ray_folder = Path(tempfile.mkdtemp(prefix="m", dir="/tmp"))
        # Ray's process titles would otherwise overwrite the environment that we look at.
        own = {"RAY_TMPDIR": str(self.ray_folder), "SPT_NOENV": "1"}
        self.environment = dict(environment) | own

    def processes(self):
        return [
            process
            for process in psutil.process_iter(["environ"], ad_value={})
            if (process.info["environ"] or {})
            .get("RAY_TMPDIR", "")
            .startswith(str(self.ray_folder))
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(self.ray_folder, ignore_errors=True)
