"""What the submitting machine and the head agree on. Holds no secret: Ray shows it to all users."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

Command = Literal["run", "resume", "compare"]

# In the folder that is uploaded with a job.
TICKET_FILE = "ticket.json"
CONFIG_FILE = "config.toml"
UPLOADS_FOLDER = "uploads"
RUN_FOLDER = "run"
UPLOAD_LIMIT = 99 * 2**20  # bytes of zipped input files; Ray takes archives of up to 100 MiB

# In Ray's log folder on the head: the only place that a cluster serves files from.
JOBS_FOLDER = "swarm-ray"

STARTED = "Started on the cluster"  # begins a job's log line once the head's checks have passed


@dataclass(frozen=True)
class Ticket:
    id: str
    first_id: str  # of the job that this one resumes, whose folder it shares; else its own id
    command: Command
    source: str  # the data or study, as the submitting machine calls it
    out: str | None = None  # the run folder's address; None keeps it on the head
    options: list[str] = field(default_factory=list)
    # Inputs that were not uploaded, with their size where they were too large.
    shared: dict[str, int | None] = field(default_factory=dict)
    requirements: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def archive_name(job_id: str) -> str:
    return f"{JOBS_FOLDER}/{job_id}.zip"
