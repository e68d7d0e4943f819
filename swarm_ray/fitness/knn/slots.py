"""Rows arranged in blocks for the dense kernels."""

from typing import NamedTuple

import numpy as np

from swarm_ray.fitness.folds import UNUSED
from swarm_ray.fitness.knn.keys import CLOSED, VACANT
from swarm_ray.fitness.simd import LANES


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


def pad(array: np.ndarray, length: int, filler: float, dtype: type) -> np.ndarray:
    longer = np.full(length, filler, dtype)
    longer[: len(array)] = array
    return longer


class Slots(NamedTuple):
    """First the rows that may be neighbours, in place. They ask for neighbours too, so that each
    distance serves both of its rows, unless only one fold asks: then its rows follow as guests."""

    rows: np.ndarray  # int32 per slot: the row, or -1 if it may not be a neighbour
    roles: np.ndarray  # float32 per slot
    blank_keys: np.ndarray  # int64 per slot
    guests: np.ndarray  # the row in each slot after the first part

    @classmethod
    def of(cls, roles: np.ndarray) -> "Slots":
        asking = np.flatnonzero(roles >= 0)
        if roles[asking].min() < roles.max():
            hosts, guests = roles, asking[:0]
        else:
            hosts, guests = roles[: np.flatnonzero((roles < 0) & (roles != UNUSED))[-1] + 1], asking
        first_guest = padded(len(hosts))
        slot_roles = pad(hosts, first_guest + padded(len(guests)), UNUSED, np.float32)
        rows = np.where(slot_roles == UNUSED, -1, np.arange(len(slot_roles))).astype(np.int32)
        slot_roles[first_guest:][: len(guests)] = roles[guests]
        return cls(rows, slot_roles, np.where(slot_roles >= 0, VACANT, CLOSED), guests)
