"""A job on the head: the ordinary command, in a process of its own, and then the packing.

So the run folder can be fetched however the command ends.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from swarm_ray import __version__
from swarm_ray.cluster.archive import pack, size_of
from swarm_ray.cluster.ticket import (
    CONFIG_FILE,
    JOBS_FOLDER,
    RUN_FOLDER,
    STARTED,
    UPLOAD_LIMIT,
    UPLOADS_FOLDER,
    Ticket,
    archive_name,
)
from swarm_ray.errors import InputError, RunError
from swarm_ray.files import storage
from swarm_ray.files.mirror import writable_folder
from swarm_ray.files.storage import files_under
from swarm_ray.store.folder import RECORD, refuse_taken


def carry_out(ticket: Ticket, package: Path) -> int:
    """Returns the command's exit status."""
    logs = package.parents[2] / "logs"  # from SESSION/runtime_resources/working_dir_files/PACKAGE
    home = logs / JOBS_FOLDER / ticket.first_id
    is_first = ticket.id == ticket.first_id
    if not is_first and not home.exists():
        raise InputError(f"job {ticket.first_id} never started: submit it again")
    for source, size in ticket.shared.items():
        _check_shared(source, size)
    is_new = is_first and ticket.command == "run"
    with writable_folder(ticket.out or str(home / RUN_FOLDER), new=is_new) as folder:
        if is_new:
            refuse_taken(folder)
        if is_first:  # Ray deletes its own copy when the job ends, and a resume needs one
            shutil.copytree(package, home.with_suffix(".tmp")).rename(home)
        os.environ[storage.UPLOADS_VARIABLE] = str(home / UPLOADS_FOLDER)
        status = _run(_arguments(ticket, home, folder))
        if members := files_under(folder, ""):
            with (logs / archive_name(ticket.id)).open("wb") as archive:
                pack(members, archive)
    if status < 0:
        raise RunError(f"the run was killed by signal {-status}; 9 often means too little memory")
    return status


def _check_shared(source: str, size: int | None) -> None:
    if size is None:
        if not storage.Place(source).exists():
            raise InputError(f"the cluster does not find {source}")
    elif size_of(Path(source)) != size:
        raise InputError(
            f"{source} ({size / 2**20:,.0f} MiB) does not fit in an upload "
            f"({UPLOAD_LIMIT // 2**20} MiB in all, zipped), and the cluster does not have it at "
            "that path; put it on a shared disk or at an s3:// address"
        )


def _arguments(ticket: Ticket, home: Path, folder: Path) -> list[str]:
    if ticket.command == "compare":
        study = home / UPLOADS_FOLDER / storage.upload_name(ticket.source)
        command = ["compare", str(study), f"--out={folder}"]
    elif ticket.command == "resume" or (folder / RECORD).exists():
        command = ["resume", str(folder)]
    else:
        command = ["run", ticket.source, f"--config={home / CONFIG_FILE}", f"--out={folder}"]
    # A resumed folder or a study file may say `inline`, which an address contradicts.
    return [*command, *ticket.options, "--backend=auto", "--address=auto"]


def _run(arguments: list[str]) -> int:
    # Ray stops a job by SIGTERM to all its processes. The command saves; this one packs afterwards.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # The summary is left out, as its paths are the head's.
    command = subprocess.Popen(
        [sys.executable, "-m", "swarm_ray", *arguments], stdout=subprocess.DEVNULL
    )
    print(f"{STARTED}, with swarm-ray {__version__}", flush=True)
    try:
        while command.poll() is None:  # not `wait`, during which a mirror could not interrupt
            time.sleep(0.1)
    except KeyboardInterrupt:  # the bucket refuses writes, which is reported after the packing
        command.terminate()
    return command.wait()
