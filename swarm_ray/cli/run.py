"""`run` and `resume`."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm_ray.cli.options import AsJson, Data, Quiet, RunFolder, with_flags, with_settings
from swarm_ray.cli.summary import print_summary
from swarm_ray.cli.terminal import showing_progress
from swarm_ray.config import GROUPS, Settings

_Out = Annotated[
    str | None,
    typer.Option(
        metavar="DIR", help="A new run folder; by default in swarm-runs/.", rich_help_panel="Output"
    ),
]
_MovedData = Annotated[
    str | None, typer.Option(metavar="DATA", help="Where the data is now, if it has moved.")
]
_Plugin = Annotated[
    str | None, typer.Option(metavar="FILE.py:NAME", help="The run's plug-in, to let it run again.")
]


@with_settings
def run(
    data: Data, settings: Settings, out: _Out = None, as_json: AsJson = False, quiet: Quiet = False
) -> None:
    """Select features, score them on unseen rows, and save a model."""
    from swarm_ray.runs.folder import default_folder

    out = out or default_folder(data)
    with _offering_resume(out), showing_progress(quiet) as listener:
        from swarm_ray.workflow import launch  # slow to import, so after the display is up

        result = launch.run(data, settings, out, listener)
    print_summary(result, out, as_json, quiet)


@with_flags(*GROUPS, only=("backend", "workers", "address", "evaluations", "time_limit", "test"))
def resume(
    folder: RunFolder,
    overrides: dict[str, Any],
    data: _MovedData = None,
    algorithm: _Plugin = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Go on with a stopped run, or extend a finished one."""
    with _offering_resume(folder), showing_progress(quiet) as listener:
        from swarm_ray.workflow import launch

        result = launch.resume(folder, overrides, listener, data, algorithm)
    print_summary(result, folder, as_json, quiet)


@contextmanager
def _offering_resume(folder: str) -> Iterator[None]:
    from swarm_ray.jobs.storage import UPLOADS_VARIABLE
    from swarm_ray.runs.folder import RECORD

    try:
        yield
    except KeyboardInterrupt:
        is_job = UPLOADS_VARIABLE in os.environ  # its folder is on the head; `jobs` gives the hint
        if not is_job and ("://" in folder or (Path(folder) / RECORD).exists()):
            print(f"Stopped. To go on: swarm-ray resume {shlex.quote(folder)}", file=sys.stderr)
        raise
