"""`predict` and `transform`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarm_ray.cli.options import Data, RunFolder
from swarm_ray.cli.terminal import print_note
from swarm_ray.errors import InputError

if TYPE_CHECKING:
    from swarm_ray.store.saved import SavedRun, Table

_Out = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="A .csv or .tsv file; by default, stdout.")
]
_Size = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Use the largest saved subset of at most N features."),
]
_Scores = Annotated[bool, typer.Option("--scores", help="Add a score for each class.")]


def predict(
    folder: RunFolder, data: Data, out: _Out = None, size: _Size = None, scores: _Scores = False
) -> None:
    """Predict a label for each row of new data."""
    _check_destination(out, folder, data)
    _write(folder, size, lambda run: run.prediction_table(data, scores), out)


def transform(folder: RunFolder, data: Data, out: _Out = None, size: _Size = None) -> None:
    """Cut data down to the selected features."""
    _check_destination(out, folder, data)
    _write(folder, size, lambda run: run.feature_table(data), out)


def _check_destination(out: Path | None, folder: str, data: str) -> None:
    from swarm_ray.store.folder import own_files

    if out is None:
        return
    if out.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--out {out}: the output is CSV, so its name must end in .csv or .tsv")
    if not out.parent.is_dir():
        raise InputError(f"--out {out}: there is no folder {out.parent}")
    if out.resolve() in {path.resolve() for path in (Path(data), *own_files(Path(folder)))}:
        raise InputError(f"--out {out} would overwrite the data or a file of the run")


def _write(
    folder: str, size: int | None, make_table: Callable[["SavedRun"], "Table"], out: Path | None
) -> None:
    from swarm_ray.cli.compiling import announcing_compilation
    from swarm_ray.store.saved import load_run
    from swarm_ray.store.spreadsheet import write_csv, write_rows

    with announcing_compilation(print_note):
        run = load_run(folder, size)
        table = make_table(run)
    if size and len(run.selected) != size:
        print_note(f"No saved subset has size {size}; this is the one of {len(run.selected)}.")
    for note in run.notes:
        print_note(note)
    if out is None:
        write_rows(sys.stdout, *table)
    else:
        write_csv(out, *table)
