"""Rows arranged in blocks for the dense kernels."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.knn.keys import CLOSED, VACANT


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


def pad(array: np.ndarray, length: int, filler: float, dtype: type) -> np.ndarray:
    longer: np.ndarray = np.full(length, filler, dtype)
    longer[: len(array)] = array
    return longer


def is_one_fold(roles: np.ndarray) -> bool:
    return not ((roles >= 0) & (roles != roles.max())).any()


def blank_keys(roles: np.ndarray) -> np.ndarray:
    return np.where(roles >= 0, VACANT, CLOSED)


def _whole_blocks(rows: np.ndarray) -> np.ndarray:
    """Padded with the last row again, which changes no box and finds the same neighbours."""
    return pad(rows, padded(len(rows)), rows[-1], np.int64) if len(rows) else rows


class Slots(NamedTuple):
    """First the hosts, which may be neighbours. They ask for neighbours too, so that each distance
    serves both of its rows, unless only one fold asks: then its rows follow as guests."""

    rows: np.ndarray  # int32 per slot: the row, or -1 if it may not be a neighbour
    roles: np.ndarray  # float32 per slot
    gathered: np.ndarray  # the row in each of the last slots; any before them are in place
    n_hosts: int  # blocks

    @classmethod
    def in_place(cls, roles: np.ndarray) -> "Slots":
        hosts, guests = roles, np.empty(0, np.int64)
        if is_one_fold(roles):
            hosts = roles[: np.flatnonzero(roles == TRAIN_ONLY)[-1] + 1]
            guests = _whole_blocks(np.flatnonzero(roles >= 0))
        first_guest = padded(len(hosts))
        slot_roles = pad(hosts, first_guest + len(guests), UNUSED, np.float32)
        rows = np.where(slot_roles == UNUSED, -1, np.arange(len(slot_roles))).astype(np.int32)
        slot_roles[first_guest:] = roles[guests]
        return cls(rows, slot_roles, guests, first_guest // LANES)

    @classmethod
    def ordered(cls, roles: np.ndarray, hosts: np.ndarray, guests: np.ndarray) -> "Slots":
        gathered = np.concatenate([_whole_blocks(hosts), _whole_blocks(guests)])
        rows = pad(hosts, len(gathered), -1, np.int32)
        return cls(rows, roles[gathered].astype(np.float32), gathered, padded(len(hosts)) // LANES)

    def by_row(self, keys: np.ndarray, out: np.ndarray) -> None:
        """Move keys (k, slots) of gathered rows that asked to their places in `out`."""
        asked = (len(self.rows) - self.n_hosts * LANES) or len(self.rows)
        for source, target in zip(keys, out, strict=True):
            target[self.gathered[-asked:]] = source[-asked:]
