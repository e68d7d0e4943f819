"""`submit` and `jobs`."""

import json
import os
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarm_ray.cli.options import AsJson, Quiet, with_flags, with_settings_of
from swarm_ray.config import GROUPS, Settings
from swarm_ray.config.loading import load_settings
from swarm_ray.errors import InputError, RunError
from swarm_ray.progress.display import printable, showing_progress

if TYPE_CHECKING:
    from swarm_ray.cluster.client import JobsClient
    from swarm_ray.cluster.ticket import Command

jobs_app = typer.Typer(
    help="Follow, stop, resume and fetch submitted jobs.", invoke_without_command=True
)

_ADDRESS_VARIABLE = "RAY_API_SERVER_ADDRESS"
_Address = Annotated[
    str | None,
    typer.Option(metavar="URL", help=f"Such as http://HEAD:8265. Default: ${_ADDRESS_VARIABLE}."),
]
_JobId = Annotated[str, typer.Argument(metavar="JOB", help="The id that `submit` printed.")]
_Wait = Annotated[
    bool, typer.Option("--wait", help="Follow the job to its end, and fetch its run folder.")
]
_Out = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="A new folder on this machine; by default in swarm-runs/."),
]


@with_settings_of(*GROUPS, without=("address",))
def submit(
    data: Annotated[str, typer.Argument(metavar="DATA", help="What `run` takes, or STUDY.toml.")],
    settings: Settings,
    address: _Address = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="A new folder here, or an s3:// or file:// one that the cluster writes.",
        ),
    ] = None,
    wait: _Wait = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Send a run or a study to a cluster, and print the job's id."""
    if settings.backend == "inline":
        raise InputError("a job runs on the cluster's workers, so its back end cannot be inline")
    with showing_progress(quiet) as listener:
        from swarm_ray.cli.job_output import JobOutput
        from swarm_ray.cluster import following, submission
        from swarm_ray.files import storage

        remote, local = (out, None) if out and storage.is_url(out) else (None, out)
        storage.refuse_credentials(remote or "")
        is_study = data.endswith(".toml")
        folder = _destination(local, "compare" if is_study else "run")
        client = _connect(address)
        submission.check_ray(client)
        listener.stage("Checking and uploading")
        if is_study:
            job_id = submission.submit_study(client, data, settings, remote, folder)
        else:
            job_id = submission.submit_run(client, data, settings, remote)
        following.wait_for_start(client, job_id)
    JobOutput(client, job_id, local, as_json, quiet).submitted(wait)


@jobs_app.callback()
def _without_command(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


@jobs_app.command("list")
def list_jobs(address: _Address = None, as_json: AsJson = False) -> None:
    """List the cluster's swarm-ray jobs, oldest first."""
    from swarm_ray.cli.job_output import describe

    jobs = [describe(job) for job in _connect(address).jobs()]
    if as_json:
        print(json.dumps(jobs, indent=2))
        return
    print(f"{'JOB':28}{'STATE':11}{'STARTED':21}{'TIME':10}DATA")
    for job in jobs:
        started, time = job["started"][:19], str(timedelta(seconds=job["seconds"]))
        print(printable(f"{job['id']:28}{job['state']:11}{started:21}{time:10}{job['data']}"))


@jobs_app.command()
def status(job_id: _JobId, address: _Address = None, as_json: AsJson = False) -> None:
    """Show a job's state and its latest progress."""
    from swarm_ray.cli.job_output import describe
    from swarm_ray.cluster.following import last_words

    client = _connect(address)
    job = client.job(job_id)
    facts = describe(job) | {"latest": last_words(client, job)}
    lines = (printable(f"{name:9}{value}") for name, value in facts.items() if value is not None)
    print(json.dumps(facts, indent=2) if as_json else "\n".join(lines))


@jobs_app.command()
def logs(
    job_id: _JobId,
    address: _Address = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it ends.")] = False,
) -> None:
    """Print what a job has printed."""
    from swarm_ray.cluster import following

    client = _connect(address)
    if follow:
        following.follow(client, job_id, lambda line: print(printable(line), flush=True))
    else:
        print("\n".join(map(printable, client.log(client.job(job_id)).splitlines())))


@jobs_app.command()
def stop(job_id: _JobId, address: _Address = None) -> None:
    """Stop a job. It saves its best subset so far, and can be fetched or resumed."""
    from swarm_ray.cli.job_output import jobs_command
    from swarm_ray.cluster.following import follow

    client = _connect(address)
    client.stop(client.job(job_id))
    job = follow(client, job_id, lambda _: None)
    print(f"Job {job.id} has {job.state}.")
    if job.state == "stopped":
        print(f"To go on: {jobs_command(client, 'resume', job.id)}")


@jobs_app.command()
def fetch(
    job_id: _JobId,
    address: _Address = None,
    out: _Out = None,
    wait: _Wait = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Copy a job's run folder to this machine."""
    from swarm_ray.cli.job_output import JobOutput
    from swarm_ray.cluster.following import last_words

    client = _connect(address)
    job = client.job(job_id)
    _destination(out, job.ticket.command)
    output = JobOutput(client, job.id, out, as_json, quiet)
    if wait:
        output.wait()
    elif job.is_active:
        raise InputError(f"job {job.id} is still {job.state}; add --wait, or stop it first")
    elif not output.fetch(job):
        raise RunError(f"job {job.id} left no run folder: {last_words(client, job)}")


@jobs_app.command()
@with_flags(*GROUPS, only=("workers", "evaluations", "time_limit"))
def resume(
    job_or_folder: Annotated[
        str, typer.Argument(metavar="JOB|DIR", help="A job, or a run folder here or at an address.")
    ],
    overrides: dict[str, Any],
    algorithm: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="Lets a folder's plug-in run again.")
    ] = None,
    address: _Address = None,
    out: _Out = None,
    wait: _Wait = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Go on with a stopped job or a run folder, as a new job."""
    with showing_progress(quiet) as listener:
        from swarm_ray.cli.job_output import JobOutput
        from swarm_ray.cluster import following, submission
        from swarm_ray.files import storage

        load_settings(None, overrides)
        client = _connect(address)
        submission.check_ray(client)
        listener.stage("Checking and uploading")
        if storage.is_url(job_or_folder) or Path(job_or_folder).is_dir():
            _destination(out, "resume")
            job_id = submission.resume_folder(client, job_or_folder, overrides, algorithm)
        elif algorithm:
            raise InputError("a job keeps its own algorithm; --algorithm is for a run folder")
        else:
            job = client.job(job_or_folder)
            _destination(out, job.ticket.command)
            job_id = submission.resume_job(client, job, overrides)
        following.wait_for_start(client, job_id)
    JobOutput(client, job_id, out, as_json, quiet).submitted(wait)


def _connect(address: str | None) -> "JobsClient":
    from swarm_ray.cluster.client import JobsClient

    if not (address := address or os.environ.get(_ADDRESS_VARIABLE)):
        raise InputError(
            f"give the cluster as --address http://HEAD:8265, or in {_ADDRESS_VARIABLE}"
        )
    return JobsClient(address)


def _destination(out: str | None, command: "Command") -> Path | None:
    """Refuse a folder now, and not after the job."""
    from swarm_ray.cluster.archive import refuse_destination

    if not out:
        return None
    if "://" in out:
        raise InputError("here, --out must be a folder on this machine")
    refuse_destination(folder := Path(out).expanduser(), command)
    return folder
