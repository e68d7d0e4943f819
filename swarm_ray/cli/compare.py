"""`compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm_ray.cli.options import AsJson, Quiet, with_flags
from swarm_ray.config.engine import EngineOptions
from swarm_ray.errors import RunError
from swarm_ray.progress.display import print_stopped, printable, showing_work

_Study = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="What to compare.")]
_Out = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The study's folder; by default in swarm-runs/. Its finished cells are kept.",
        rich_help_panel="Output",
    ),
]


@with_flags(EngineOptions, only=("backend", "workers", "address"))
def compare(
    study: _Study,
    overrides: dict[str, Any],
    out: _Out = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Compare algorithms over data sets, models and seeds."""
    out = out or str(Path("swarm-runs", study.stem))
    try:
        with showing_work(quiet) as listener:
            from swarm_ray.files.mirror import writable_folder
            from swarm_ray.study.runner import run_study

            with writable_folder(out, new=False) as folder:
                summary = run_study(study, folder, overrides, listener)
    except KeyboardInterrupt:
        print_stopped("The same command goes on from the finished cells.")
        raise
    print_study(summary, out, as_json, quiet)
    if failures := summary["failures"]:
        raise RunError(f"{len(failures)} of {summary['cells']} cells failed; {failures[0]}")


def print_study(summary: dict[str, Any], folder: str, as_json: bool, quiet: bool) -> None:
    """`summary` is what the folder's study.json holds."""
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    elif not quiet:
        folder = folder.rstrip("/")
        lines = [
            *summary["verdicts"],
            "",
            f"  Cells    {summary['cells']:,}, of which {summary['reused']:,} were done before",
            f"  Results  {folder}/results.csv, tables.md, tables.tex",
            f"  Report   {folder}/report.html",
        ]
        typer.echo("\n".join(map(printable, lines)))
