"""Finished work, kept on disk so that a resumed run does not repeat it.

The folder holds numbered segments, each written once and in one step. A segment is an `.npz` file
of plain arrays, and its name ends in the checksum of its bytes.
"""

import hashlib
import io
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.files.atomic import write_atomically

FORMAT = 1
SAVE_EVERY_SECONDS = 4.0

Record = dict[str, np.ndarray]


class Checkpoint:
    """An append-only store of records, each a few named arrays, filed under keys.

    `scope` stands for all that the records depend on. Those of another scope are never restored.
    """

    def __init__(self, folder: Path, scope: str = "") -> None:
        self.folder, self._scope = folder, scope
        self._restored: dict[str, list[Record]] = defaultdict(list)
        self._unsaved: list[tuple[str, Record]] = []
        self._saved_at = time.monotonic()
        self._next_number = 0
        for segment in sorted(folder.glob("[0-9]" * 6 + "-*.npz")):
            for key, record in _read_segment(segment):
                self._restored[key].append(record)
            self._next_number = int(segment.name[:6]) + 1  # a damaged one may have been deleted

    def restored(self, key: str) -> list[Record]:
        """What earlier runs filed under `key`, oldest first."""
        return self._restored.get(self._scope + key, [])

    def add(self, key: str, record: Record) -> None:
        self._unsaved.append((self._scope + key, record))

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            content = _pack(self._unsaved)
            name = f"{self._next_number:06}-{_checksum(content)}.npz"
            write_atomically(self.folder / name, content)
            self._unsaved = []
            self._next_number += 1
        self._saved_at = time.monotonic()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _pack(entries: list[tuple[str, Record]]) -> bytes:
    index = {"format": FORMAT, "records": [[key, list(record)] for key, record in entries]}
    arrays = [array for _, record in entries for array in record.values()]
    content = io.BytesIO()
    np.savez(content, *arrays, index=np.array(json.dumps(index).encode()), allow_pickle=False)
    return content.getvalue()


def _read_segment(segment: Path) -> list[tuple[str, Record]]:
    content = segment.read_bytes()
    if not segment.stem.endswith(_checksum(content)):
        raise InputError(
            f"the checkpoint file {segment} is damaged; "
            "delete it, and resume will redo the work that it held"
        )
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        index = json.loads(stored["index"].item())
        if index["format"] != FORMAT:
            raise InputError(
                f"the checkpoint file {segment} has format {index['format']}, and this version "
                f"reads format {FORMAT}; resume with the swarm-ray that wrote it"
            )
        arrays = (stored[f"arr_{position}"] for position in range(len(stored) - 1))
        return [(key, {name: next(arrays) for name in names}) for key, names in index["records"]]
