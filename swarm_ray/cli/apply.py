"""`predict` and `transform`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarm_ray.cli.options import Data, RunFolder
from swarm_ray.errors import InputError, listed
from swarm_ray.progress.display import print_note, printable

if TYPE_CHECKING:
    from swarm_ray.api.run import Run, Table

_Out = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="A .csv or .tsv file; by default, stdout.")
]
Size = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Use the largest saved subset of at most N features."),
]
Budget = Annotated[
    float | None,
    typer.Option(min=0, metavar="AMOUNT", help="Use the best saved subset that costs no more."),
]
_Scores = Annotated[bool, typer.Option("--scores", help="Add a score for each class.")]
_Explain = Annotated[
    bool, typer.Option("--explain", help="Add each feature's effect, and the leading reasons.")
]
_Horizon = Annotated[
    float | None, typer.Option(metavar="T", help="Add the chance of surviving to this time.")
]


def predict(
    folder: RunFolder,
    data: Data,
    out: _Out = None,
    size: Size = None,
    budget: Budget = None,
    scores: _Scores = False,
    horizon: _Horizon = None,
    explain: _Explain = False,
) -> None:
    """Predict a label, a number or a risk for each row of new data."""
    _write(
        folder,
        data,
        size,
        budget,
        lambda run: run.prediction_table(data, scores, horizon, explain),
        out,
    )


def transform(
    folder: RunFolder, data: Data, out: _Out = None, size: Size = None, budget: Budget = None
) -> None:
    """Cut data down to the selected features."""
    _write(folder, data, size, budget, lambda run: run.feature_table(data), out)


def _check_destination(out: Path, folder: Path, *data: str) -> None:
    from swarm_ray.store.folder import CONFIG, RECORD, recorded_inputs
    from swarm_ray.study.folder import SUMMARY

    if not out.parent.is_dir():
        raise InputError(f"--out {out}: there is no folder {out.parent}")
    if not out.exists():
        return
    for home in (out.parent, out.resolve().parent):
        if (home / SUMMARY).exists() or ((home / RECORD).exists() and (home / CONFIG).exists()):
            raise InputError(f"--out {out} would overwrite a file of a run; choose another name")
    inputs = [*data, *(recorded_inputs(folder) if (folder / RECORD).exists() else [])]
    if any(_holds(source, out) for source in inputs):
        raise InputError(f"--out {out} would overwrite the data; choose another name")


def _holds(source: str, file: Path) -> bool:
    """Whether `source` is that file, under any name, or a folder that has it."""
    from swarm_ray.files.storage import local_path

    path = local_path(source)
    places = (file, *file.resolve().parents)
    return path is not None and path.exists() and any(map(path.samefile, places))


def open_run(
    folder: str, size: int | None, budget: float | None, out: Path | None, *data: str
) -> "Run":
    """The run within those limits, once it is clear that writing `out` would destroy nothing."""
    from swarm_ray.api.run import load_run
    from swarm_ray.files.storage import local_copy

    with local_copy(folder) as local:
        if out:
            _check_destination(out, Path(local), *data)
        run = load_run(local, size, budget)
    if budget is not None:
        cost = next(
            each["cost"] for each in run.result["curve"] if each["selected"] == run.selected
        )
        print_note(f"This is the saved subset that costs {cost:g}: {listed(run.selected)}.")
    elif size and len(run.selected) != size:
        print_note(f"No saved subset has size {size}; this is the one of {len(run.selected)}.")
    return run


def _write(
    folder: str,
    data: str,
    size: int | None,
    budget: float | None,
    make_table: Callable[["Run"], "Table"],
    out: Path | None,
) -> None:
    from swarm_ray.files.spreadsheet import write_csv, write_rows
    from swarm_ray.files.storage import local_copy
    from swarm_ray.progress.compiling import announcing_compilation

    if out and out.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--out {out}: the output is CSV, so its name must end in .csv or .tsv")
    with announcing_compilation(print_note), local_copy(folder) as local:
        run = open_run(local, size, budget, out, data)
        table = make_table(run)
    if out:
        write_csv(out, *table)
    elif sys.stdout.isatty():
        write_rows(lambda line: print(printable(line)), *table)
    else:  # another program reads it, and needs the text exactly
        write_rows(print, *table)
    for note in run.notes:  # complete only now that every row has been read
        print_note(note)
