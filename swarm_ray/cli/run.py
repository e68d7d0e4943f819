"""`run` and `resume`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm_ray.cli.options import AsJson, Data, Quiet, RunFolder, with_flags, with_settings
from swarm_ray.cli.summary import print_summary
from swarm_ray.config import GROUPS, Settings
from swarm_ray.errors import RayDied
from swarm_ray.progress.display import print_stopped, showing_work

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
    from swarm_ray.store.folder import default_folder

    out = out or default_folder(data)
    with _offering_resume(out), showing_work(quiet) as listener:
        from swarm_ray.api import runs  # slow to import, so after the display is up

        result = runs.run(data, settings, out, listener)
    print_summary(result, out, as_json, quiet)


@with_flags(
    *GROUPS,
    only=(
        "backend",
        "workers",
        "address",
        "evaluations",
        "time_limit",
        "test",
        "permutations",
        "relevant",
        "false_discovery_rate",
    ),
)
def resume(
    folder: RunFolder,
    overrides: dict[str, Any],
    data: _MovedData = None,
    algorithm: _Plugin = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Go on with a stopped run, or extend a finished one."""
    with _offering_resume(folder), showing_work(quiet) as listener:
        from swarm_ray.api import runs

        result = runs.resume(folder, overrides, listener, data, algorithm)
    print_summary(result, folder, as_json, quiet)


@contextmanager
def _offering_resume(folder: str) -> Iterator[None]:
    from swarm_ray.store.folder import RECORD

    way_on = f"To go on: swarm-ray resume {shlex.quote(folder)}"
    try:
        with redirect_stdout(sys.stderr):  # Ray and plug-ins may print, and --json must stay JSON
            yield
    except KeyboardInterrupt:
        if "://" in folder or (Path(folder) / RECORD).exists():
            print_stopped(way_on)
        raise
    except RayDied as error:
        raise RayDied(f"{error}. {way_on}") from None
