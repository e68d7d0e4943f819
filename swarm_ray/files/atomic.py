"""Writing one file, or several together, so that a reader finds the old or the new, never a mix.

Several files are first written in the hidden folder `STAGING`. One more file there, `COMMITTED`,
then makes them all count at once, and only after that are they moved into place.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from swarm_ray.errors import RunError

STAGING = ".staging"
COMMITTED = f"{STAGING}/.committed"


def write_atomically(path: Path, content: bytes) -> None:
    with writing(path) as file:
        file.write(content)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces `path` in one step when the block ends. On any error, the old stays."""
    path = current(path.parent, path.name)  # else an unfinished move would later undo this write
    partial = path.with_name(f".{path.name}.tmp")
    try:
        with _naming_failures(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files replace their namesakes in `folder` when the block ends.

    Other files of `folder` stay. The caller must be its only writer, and readers use `current`.
    """
    staging = folder / STAGING
    with _naming_failures(folder):
        _settle(folder)  # an earlier writer may have been killed
        staging.mkdir(parents=True)
        try:
            yield staging
            for path in staging.iterdir():
                with path.open("ab") as file:
                    os.fsync(file.fileno())
            (folder / COMMITTED).touch()
        finally:
            _settle(folder)


def current(folder: Path, name: str) -> Path:
    """Where to read a file of `folder`, also if its writer was killed. It changes nothing."""
    return unmoved(folder).get(name, folder / name)


def unmoved(folder: Path) -> dict[str, Path]:
    """The files that are committed but not yet in their place, by name."""
    if not (folder / COMMITTED).exists():
        return {}
    return {path.name: path for path in (folder / STAGING).glob("[!.]*")}


def _settle(folder: Path) -> None:
    """Move what was committed into place, and drop what was not."""
    for name, path in unmoved(folder).items():
        path.replace(folder / name)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / STAGING)


@contextmanager
def _naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from error
