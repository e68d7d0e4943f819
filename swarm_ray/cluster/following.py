"""Watch a job from the submitting machine, and bring its run folder back."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from swarm_ray.cluster.archive import unpack
from swarm_ray.cluster.client import Job, JobsClient
from swarm_ray.cluster.ticket import STARTED, archive_name
from swarm_ray.errors import InputError, RunError

_POLL_SECONDS = 0.5
_START_SECONDS = 60
_OUTAGE_SECONDS = 30


def wait_for_start(client: JobsClient, job_id: str) -> None:
    """Raise what the head's checks found. A head that is slow to start is not waited for."""
    deadline = time.monotonic() + _START_SECONDS
    try:
        for job, lines in _watch(client, job_id):
            if _since_start(lines) or time.monotonic() > deadline:
                return
            if job.state == "failed":
                raise failure(client, job)
    except KeyboardInterrupt:
        client.stop(client.job(job_id))  # the user has not been told of it yet
        raise


def follow(client: JobsClient, job_id: str, show: Callable[[str], None]) -> Job:
    """Show each line that the job's command prints, until the job ends."""
    shown = 0
    for job, lines in _watch(client, job_id):  # noqa: B007
        new = _since_start(lines)[shown:]
        shown += len(new)
        for line in new:
            show(line)
    return job


def last_words(client: JobsClient, job: Job) -> str:
    """The job's latest progress line or its error; Ray's message if it never got to print."""
    said = client.log(job) if job.is_active or job.exit_status is not None else job.message
    return said.strip().rpartition("\n")[2].removeprefix("error: ")


def failure(client: JobsClient, job: Job) -> Exception:
    kind = InputError if job.exit_status == 2 else RunError
    return kind(f"job {job.id} failed: {last_words(client, job)}")


def fetch(client: JobsClient, job: Job, folder: Path) -> bool:
    """Write an ended job's run folder. False if it left none."""
    with tempfile.TemporaryFile() as archive:
        found = job.node_id is not None and client.download(job, archive_name(job.id), archive)
        if found:
            unpack(archive, folder, job.ticket.command)
    if job.state == "succeeded" and not found:
        raise RunError(f"the head no longer has the run folder of job {job.id}")
    return found


def _watch(client: JobsClient, job_id: str) -> Iterator[tuple[Job, list[str]]]:
    """The job and the whole lines of its log, again and again until it has ended."""
    heard = time.monotonic()
    while True:
        try:
            job = client.job(job_id)
            lines = client.log(job).split("\n")[:-1]
        except RunError:
            if time.monotonic() - heard > _OUTAGE_SECONDS:
                raise
        else:
            yield job, lines
            if not job.is_active:
                return
            heard = time.monotonic()
        time.sleep(_POLL_SECONDS)


def _since_start(lines: list[str]) -> list[str]:
    """Without Ray's own preamble."""
    return next((lines[at:] for at, line in enumerate(lines) if line.startswith(STARTED)), [])
