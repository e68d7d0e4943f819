"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from swarm_ray.cli.apply import Budget, Size, open_run
from swarm_ray.cli.options import RunFolder
from swarm_ray.progress.display import print_note

_Out = Annotated[Path, typer.Option(metavar="FILE", help="The .onnx or .sql file to write.")]


def export(folder: RunFolder, out: _Out, size: Size = None, budget: Budget = None) -> None:
    """Write the model as ONNX or SQL, to predict without swarm-ray."""
    from swarm_ray.progress.compiling import announcing_compilation

    with announcing_compilation(print_note):
        run = open_run(folder, size, budget, out)
    run.export(out)
    for note in run.notes:
        print_note(note)
