"""What `submit` and `jobs` print, and how a job's end becomes an exit status."""

import json
import shlex
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from swarm_ray.cli.compare import print_study
from swarm_ray.cli.summary import print_summary
from swarm_ray.cluster import following
from swarm_ray.cluster.client import Job, JobsClient
from swarm_ray.errors import RunError
from swarm_ray.progress.display import printable
from swarm_ray.store.folder import default_folder, read_json, read_result
from swarm_ray.study.folder import SUMMARY


def describe(job: Job) -> dict[str, Any]:
    started = datetime.fromtimestamp(job.started).astimezone()
    return {
        "id": job.id,
        "state": job.state,
        "started": started.isoformat(timespec="seconds"),
        "seconds": round((job.ended or time.time()) - job.started),
        "data": job.ticket.source,
        "out": job.ticket.out,
    }


def jobs_command(client: JobsClient, *words: str) -> str:
    return shlex.join(["swarm-ray", "jobs", *words, "--address", client.address])


@dataclass(frozen=True)
class JobOutput:
    client: JobsClient
    job_id: str
    out: str | None  # on this machine
    as_json: bool
    quiet: bool

    def submitted(self, wait: bool) -> None:
        """Without `wait`, standard output holds the id and nothing else."""
        if wait:
            self._say(f"Job {self.job_id}")
            self.wait()
        else:
            print(json.dumps({"id": self.job_id}) if self.as_json else self.job_id)
            self._say(f"To follow it and get its results: {self._fetch_command()}")

    def wait(self) -> None:
        """End as the job's own command did."""
        try:
            job = following.follow(self.client, self.job_id, self._say)
        except KeyboardInterrupt:
            stop = jobs_command(self.client, "stop", self.job_id)
            self._say(f"The job goes on. To follow it again: {self._fetch_command()}")
            self._say(f"To stop it: {stop}")
            raise
        except RunError as error:
            raise RunError(f"{error}; the job may be going on: {self._fetch_command()}") from None
        if job.ticket.out and not self.out:
            with tempfile.TemporaryDirectory() as scratch:
                self._fetch(job, Path(scratch, "run"), job.ticket.out)
        else:
            self.fetch(job)
        if job.state == "failed":
            raise following.failure(self.client, job)
        if job.state == "stopped":
            raise KeyboardInterrupt

    def fetch(self, job: Job) -> bool:
        folder = self.out or default_folder(job.ticket.source)
        return self._fetch(job, Path(folder).expanduser(), folder)

    def _fetch(self, job: Job, folder: Path, name: str) -> bool:
        if not following.fetch(self.client, job, folder):
            return False
        if job.state != "succeeded":
            self._say(f"The job has {job.state}; what it saved is in {name}")
            self._say(f"To go on: {jobs_command(self.client, 'resume', job.id)}")
        elif job.ticket.command == "compare":
            print_study(read_json(folder / SUMMARY), name, self.as_json, self.quiet)
        else:
            print_summary(read_result(folder), name, self.as_json, self.quiet)
        return True

    def _fetch_command(self) -> str:
        out = ["--out", self.out] if self.out else []
        return jobs_command(self.client, "fetch", self.job_id, "--wait", *out)

    def _say(self, line: str) -> None:
        if not self.quiet:
            print(printable(line), file=sys.stderr)
