"""A study's folder, as far as `jobs` must know it too."""

from pathlib import Path

from swarm_ray.errors import InputError
from swarm_ray.store.folder import refuse_taken

CELLS = "cells"
SUMMARY = "study.json"


def refuse_foreign(folder: Path) -> None:
    """A study goes in a new folder, or adds to a study's."""
    if (folder / CELLS).is_dir():
        return
    try:
        refuse_taken(folder)
    except InputError:
        advice = "choose another --out"
        raise InputError(f"{folder} exists and is not a study's folder: {advice}") from None
