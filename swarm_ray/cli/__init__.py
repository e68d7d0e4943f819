"""The command line. Commands import their machinery when they run, so that --help is quick."""

import signal
import sys
from typing import Annotated, NoReturn

import typer

from swarm_ray import __version__
from swarm_ray.cli import apply, compare, describe, jobs, run
from swarm_ray.cli.terminal import printable
from swarm_ray.errors import InputError, RunError

app = typer.Typer(
    name="swarm-ray",
    help="Find the few features that a classifier needs, and a score that holds on new rows.",
    epilog="Try it: swarm-ray run example:digits",
    invoke_without_command=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.command(epilog=run.RUN_EXAMPLES, rich_help_panel="Select")(run.run)
app.command(epilog=run.RESUME_EXAMPLES, rich_help_panel="Select")(run.resume)
app.command(rich_help_panel="Select")(describe.inspect)
app.command(rich_help_panel="Select")(describe.config)
app.command(epilog=apply.PREDICT_EXAMPLES, rich_help_panel="Apply a run")(apply.predict)
app.command(rich_help_panel="Apply a run")(apply.transform)
app.command(rich_help_panel="Studies and clusters")(compare.compare)
app.command(rich_help_panel="Studies and clusters")(jobs.submit)
app.add_typer(jobs.jobs_app, name="jobs", rich_help_panel="Studies and clusters")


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
