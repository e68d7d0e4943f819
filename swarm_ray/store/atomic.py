"""Writing a file so that it is whole or absent, whenever the process dies."""

import os
from contextlib import suppress
from pathlib import Path

from swarm_ray.errors import RunError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step. If the disk is full, what was there stays."""
    partial = path.with_name(f".{path.name}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()
