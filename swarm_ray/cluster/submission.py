"""Check a job, and send it with its files and with this very swarm-ray."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import swarm_ray
from swarm_ray.cluster.archive import size_of, zipped_size
from swarm_ray.cluster.client import Job, JobsClient
from swarm_ray.cluster.ticket import (
    CONFIG_FILE,
    RUN_FOLDER,
    TICKET_FILE,
    UPLOAD_LIMIT,
    UPLOADS_FOLDER,
    Command,
    Ticket,
)
from swarm_ray.cluster.versions import check_versions, own_requirements
from swarm_ray.config import Settings
from swarm_ray.config.algorithms import plugin_file
from swarm_ray.config.loading import input_files, locate, with_absolute_paths
from swarm_ray.config.writing import to_toml
from swarm_ray.errors import InputError
from swarm_ray.files import storage
from swarm_ray.files.storage import files_under
from swarm_ray.store.folder import read_record, resumed_settings
from swarm_ray.study.folder import CELLS

# Without `exec`, a stop kills Ray's shell first. Where nothing reaps orphans, as in a container,
# Ray then waits out its whole time limit for a process that has long ended.
_ENTRYPOINT = "exec python -m swarm_ray.cluster.entry"
_STOP_SECONDS = 120  # for a stopped job to save and pack; Ray's default is 3


class Upload:
    """The files that go with a job. An input that does not fit is left for the cluster to find."""

    def __init__(self, sources: Iterable[str], members: Mapping[str, Path] | None = None) -> None:
        self.members: dict[str, Path | str] = dict(members or {})
        self.shared: dict[str, int | None] = {}
        room = UPLOAD_LIMIT - zipped_size(members or {}, UPLOAD_LIMIT)
        if room < 0:
            raise InputError("the run folder is too large to upload; give its s3:// address")
        for source in dict.fromkeys(sources):
            if storage.is_url(source):
                storage.refuse_credentials(source)
                self.shared[source] = None
            elif not source.startswith("example:"):
                if not Path(source).exists():
                    raise InputError(
                        f"{source}: no such file; for a path on the cluster, write file://{source}"
                    )
                files = files_under(Path(source), f"{UPLOADS_FOLDER}/{storage.upload_name(source)}")
                if (packed := zipped_size(files, room)) <= room:
                    self.members |= files
                    room -= packed
                else:
                    self.shared[source] = size_of(Path(source))


def check_ray(client: JobsClient) -> None:
    """The one version that a cluster tells. The head checks the others when the job starts."""
    check_versions(own_requirements(), {"ray": client.ray_version})


def submit_run(client: JobsClient, data: str, settings: Settings, out: str | None) -> str:
    """Like those below, returns the new job's id. `out` is an address, or None for the head."""
    from swarm_ray.api.runs import check

    data, settings = locate(data), with_absolute_paths(settings)
    settings = settings.model_copy(update={"address": None})
    upload = Upload([*input_files(settings), data])  # the small files first
    if not upload.shared:  # else the data is large or far away, and the head reads it first
        check(data, settings)
    upload.members[CONFIG_FILE] = to_toml(settings)
    return _send(client, _first_ticket("run", data, out, _plugin(settings), upload), upload)


def submit_study(
    client: JobsClient, study: str, settings: Settings, out: str | None, earlier: Path | None
) -> str:
    """The cells that the folder `earlier` holds go along, and are not run again."""
    from swarm_ray.study.plan import files_needed

    given = settings.model_dump(include=settings.model_fields_set - {"address", "backend"})
    _refuse_for_study(given)
    files = files_needed(Path(study))
    cells = files_under(earlier / CELLS, f"{RUN_FOLDER}/{CELLS}") if earlier else None
    upload = Upload(files, cells)
    return _send(client, _first_ticket("compare", files[0], out, given, upload), upload)


def resume_folder(
    client: JobsClient, folder: str, overrides: Mapping[str, Any], plugin: str | None
) -> str:
    """A folder at an address goes on where it is; one on this machine goes on as a copy."""
    from swarm_ray.api.runs import reading

    with storage.local_copy(folder) as local:
        record = read_record(Path(local))
        settings = resumed_settings(Path(local), {}, plugin)
    # The costs are saved in the folder, and travel with it.
    settings = settings.model_copy(update={"costs": None, "budget": None})
    record["fingerprints"].pop("costs", None)
    data, settings = record["data"], with_absolute_paths(settings)
    if "test" not in record["fingerprints"]:
        settings = settings.model_copy(update={"test": None})
    out = folder if storage.is_url(folder) else None
    members = None if out else files_under(Path(folder), RUN_FOLDER)
    upload = Upload([*input_files(settings), data], members)
    # The folder may be a stranger's: it must not get any file of ours uploaded by naming it.
    if upload.members.keys() - (members or {}).keys():
        with reading(data, settings) as inputs:
            if inputs.fingerprints() != record["fingerprints"]:
                raise InputError(f"the data is not what {folder} began with; start a new run")
    options = {**overrides, **_plugin(settings)}
    return _send(client, _first_ticket("resume", data, out, options, upload), upload)


def resume_job(client: JobsClient, job: Job, overrides: Mapping[str, Any]) -> str:
    """Go on from the files that the head has kept."""
    if job.ticket.command == "compare":
        _refuse_for_study(overrides)
    for other in client.jobs():
        if other.is_active and other.ticket.first_id == job.ticket.first_id:
            raise InputError(f"job {other.id} is still {other.state}")
    options = job.ticket.options + _as_flags(overrides)
    ticket = replace(job.ticket, id=_new_id(job.ticket.source), options=options)
    return _send(client, ticket, Upload([]))


def _refuse_for_study(given: Mapping[str, Any]) -> None:
    if misplaced := sorted(given.keys() - {"workers"}):
        raise InputError(f"a study takes {misplaced[0]!r} from its file, not from the command line")


def _plugin(settings: Settings) -> dict[str, str]:
    """`resume` runs a plug-in only when it is named again."""
    return {"algorithm": settings.algorithm} if plugin_file(settings.algorithm) else {}


def _first_ticket(
    command: Command, source: str, out: str | None, overrides: Mapping[str, Any], upload: Upload
) -> Ticket:
    job_id = _new_id(source)
    return Ticket(job_id, job_id, command, source, out, _as_flags(overrides), upload.shared)


def _new_id(source: str) -> str:
    name = re.search(r"[a-z0-9]+", Path(source.removeprefix("example:")).name.lower())
    return f"{name[0][:20] if name else 'job'}-{secrets.token_hex(3)}"


def _as_flags(overrides: Mapping[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in overrides.items()]


def _send(client: JobsClient, ticket: Ticket, upload: Upload) -> str:
    checked = replace(ticket, requirements=own_requirements())
    files = upload.members | {TICKET_FILE: checked.to_json()}
    runtime_env = {
        "py_modules": [client.upload(*_this_package())],
        "working_dir": client.upload(secrets.token_hex(8), files),
        "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_SECONDS)},
    }
    client.start(ticket, _ENTRYPOINT, runtime_env)
    return ticket.id


def _this_package() -> tuple[str, dict[str, Path]]:
    """Our own files and compiled kernels, which nodes with a processor like ours can use.

    The name follows the source alone, so that nodes keep what they compile from job to job.
    """
    files = files_under(Path(swarm_ray.__file__).parent, "swarm_ray")
    digest = hashlib.sha256()
    for name, file in files.items():
        if file.parent.name != "__pycache__":
            digest.update(name.encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16], {name: f for name, f in files.items() if f.suffix != ".pyc"}
