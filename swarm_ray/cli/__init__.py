"""The command line. Commands import their machinery when they run, so that --help is quick."""

import signal
import sys
from typing import Annotated, NoReturn

import typer

from swarm_ray import __version__
from swarm_ray.cli import apply, compare, describe, export, jobs, run, score
from swarm_ray.cli.help import SectionedCommand
from swarm_ray.cli.options import Command
from swarm_ray.errors import InputError, RunError
from swarm_ray.progress.display import printable

app = typer.Typer(
    name="swarm-ray",
    help="Find the few features that a classifier needs, and a score that holds on new rows.",
    epilog="Try it: swarm-ray run example:digits",
    invoke_without_command=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
_EXAMPLES: dict[Command, list[str]] = {
    run.run: [
        "example:digits",
        "genes.csv --target diagnosis --max-features 10 --out panel",
        "train.tsv --test test.tsv --algorithm pso-la --backend ray",
    ],
    run.resume: ["panel", "panel --evaluations 20000"],
    apply.predict: ["panel new.csv --out calls.csv", "panel new.csv --size 5 --scores"],
    score.score: ["panel march.csv", "panel march.csv --by site --out march.html"],
    apply.transform: ["panel genes.csv --out reduced.csv"],
    export.export: ["panel --out model.onnx", "panel --size 5 --out small.onnx"],
    describe.inspect: ["patients.xlsx --target outcome"],
    describe.config: ["--algorithm iagm > settings.toml"],
    compare.compare: ["study.toml --out study"],
    jobs.submit: [
        "genes.csv --address http://HEAD:8265 --wait --out panel",
        "study.toml --address http://HEAD:8265",
    ],
}
for _command, _examples in _EXAMPLES.items():
    _epilog = "\n".join(f"swarm-ray {_command.__name__} {example}" for example in _examples)
    app.command(cls=SectionedCommand, epilog=_epilog)(_command)
app.add_typer(jobs.jobs_app, name="jobs")


@app.callback()
def _without_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        typer.echo(f"swarm-ray {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> NoReturn:
    """Exit status: 0 done, 2 bad input or settings, 130 interrupted, 1 anything else."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(app(prog_name="swarm-ray", standalone_mode=False))
    except InputError as error:
        _fail(str(error), 2)
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except MemoryError:
        _fail("out of memory: try fewer --workers, a --prefilter or fewer rows", 1)
    except (RunError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
