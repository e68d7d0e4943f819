"""Folders as ZIP archives, on their way to and from a cluster."""

import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from swarm_ray.cluster.ticket import Command
from swarm_ray.errors import RunError
from swarm_ray.files.atomic import write_atomically
from swarm_ray.files.storage import files_under
from swarm_ray.store.folder import locked, refuse_taken
from swarm_ray.study.folder import refuse_foreign

_COMPRESSION = 1  # the quickest level
_BYTES_PER_ENTRY = 160  # at most what an archive adds to each file, beside its name twice


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_under(path, "").values())


def zipped_size(files: Mapping[str, Path], limit: int) -> int:
    """What the files add to an archive, at most. Counting stops once it is over `limit`."""
    total = sum(_BYTES_PER_ENTRY + 2 * len(name.encode()) for name in files)
    plain = sum(file.stat().st_size for file in files.values())
    if total + plain < limit / 2:  # not worth compressing twice
        return total + plain + plain // 1000
    for file in files.values():
        compressor = zlib.compressobj(_COMPRESSION)
        with file.open("rb") as content:
            while total <= limit and (block := content.read(2**20)):
                total += len(compressor.compress(block))
        total += len(compressor.flush())
        if total > limit:
            break
    return total


def pack(members: Mapping[str, Path | str], archive: IO[bytes]) -> None:
    """Write each file, or each text, under its name."""
    with zipfile.ZipFile(
        archive, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION, strict_timestamps=False
    ) as writer:
        for name, content in members.items():
            if isinstance(content, Path):
                writer.write(content, name)
            else:
                writer.writestr(name, content)


def refuse_destination(folder: Path, command: Command) -> None:
    refuse = refuse_foreign if command == "compare" else refuse_taken
    refuse(folder)


def unpack(archive: IO[bytes], folder: Path, command: Command) -> None:
    """`zipfile` checks each file's sum, makes no link, and writes only inside the given folder."""
    refuse_destination(folder, command)
    with locked(folder), tempfile.TemporaryDirectory() as scratch:
        refuse_destination(folder, command)  # another process may have used it meanwhile
        try:
            with zipfile.ZipFile(archive) as reader:
                reader.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise RunError(f"the download is damaged ({error}); fetch it again") from None
        for name, file in files_under(Path(scratch), "").items():
            write_atomically(folder / name, file.read_bytes())
