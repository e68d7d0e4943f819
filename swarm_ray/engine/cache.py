"""Scores by candidate. A search's cache is also its snapshot and its checkpoint."""

from hashlib import sha256

import numpy as np

from swarm_ray.engine.jobs import Record

KEY_BYTES = 16
KEY_TYPE = f"V{KEY_BYTES}"


def keys_of(rows: np.ndarray) -> list[bytes]:
    """A key for each packed candidate: a digest, or the bytes themselves where those are fewer."""
    raw = rows.view(np.uint8)
    if raw.shape[1] > KEY_BYTES:
        return [sha256(row).digest()[:KEY_BYTES] for row in raw]
    padded = np.zeros((len(raw), KEY_BYTES), np.uint8)
    padded[:, : raw.shape[1]] = raw
    return padded.view(KEY_TYPE).ravel().tolist()


def as_record(keys: list[bytes], values: np.ndarray) -> Record:
    return {"keys": np.frombuffer(b"".join(keys), KEY_TYPE), "values": values}


def merged(records: list[Record]) -> Record:
    return {name: np.concatenate([record[name] for record in records]) for name in records[0]}


class ScoreCache:
    """Rows of `Scores.values` in one growing array, and the row of each key."""

    def __init__(self, restored: list[Record]) -> None:
        self._rows: dict[bytes, int] = {}
        self._keys: list[bytes] = []
        self._values: np.ndarray = np.empty(0)
        for record in restored:
            self.add(record["keys"].tolist(), record["values"])
        self._reported = len(self._keys)
        # Scores that were restored, or computed ahead. The first request for one is no hit.
        self.unrequested = set(self._rows)
        self.hits = 0

    def __contains__(self, key: bytes) -> bool:
        return key in self._rows

    def request(self, keys: list[bytes]) -> dict[bytes, int]:
        """The keys that need scoring, each once, with a position in `keys`."""
        known = self._rows
        missing = {key: position for position, key in enumerate(keys) if key not in known}
        unrequested = len(self.unrequested)
        if unrequested:
            self.unrequested.difference_update(keys)
        self.hits += len(keys) - len(missing) - (unrequested - len(self.unrequested))
        return missing

    def add(self, keys: list[bytes], values: np.ndarray) -> None:
        start, stop = len(self._keys), len(self._keys) + len(keys)
        if stop > len(self._values):
            grown = np.empty((2 * stop, *values.shape[1:]))
            if start:
                grown[:start] = self._values[:start]
            self._values = grown
        # In this order, Ctrl-C between two lines leaves no key without its score.
        self._values[start:stop] = values
        self._keys += keys
        self._rows.update(zip(keys, range(start, stop), strict=True))

    def values_of(self, keys: list[bytes]) -> np.ndarray:
        return self._values.take([self._rows[key] for key in keys], axis=0)

    def take_new(self) -> Record | None:
        """The scores added since the last call."""
        start, stop = self._reported, len(self._keys)
        if start == stop:
            return None
        self._reported = stop
        return as_record(self._keys[start:], self._values[start:stop].copy())
