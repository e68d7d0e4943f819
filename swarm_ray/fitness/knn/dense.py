"""Neighbours among dense rows. Both spaces take rows in tie order, the training rows first."""

import numpy as np

from swarm_ray.fitness.family import FoldScaling
from swarm_ray.fitness.jit import readonly
from swarm_ray.fitness.knn.all_pairs import search_all_pairs
from swarm_ray.fitness.knn.far_rows import FAR, middle_and_spread, search_far_rows
from swarm_ray.fitness.knn.slots import Slots, padded
from swarm_ray.fitness.simd import LANES, aligned_empty

_LARGEST = 1e30  # differences stay finite in float32


def _search(
    columns: np.ndarray,
    scale: np.ndarray,
    manhattan: bool,
    masks: np.ndarray,
    slots: Slots,
    k: int,
) -> np.ndarray:
    """Keys (masks, k, rows and padding), from float32 `columns` (columns, padded rows)."""
    keys = aligned_empty((len(masks), k, len(slots.rows)), np.int64)
    keys[:] = slots.blank_keys
    chosen = [mask.nonzero()[0] for mask in masks]
    scratch = aligned_empty((LANES * LANES + max(map(len, chosen)) * len(slots.rows),))
    tile, blocks = scratch[: LANES * LANES], scratch[LANES * LANES :]
    shared = (readonly(columns), scale, manhattan, slots.rows, slots.roles, slots.guests)
    for mask_columns, mask_keys in zip(chosen, keys, strict=True):
        search_all_pairs(*shared, mask_columns, blocks, tile, mask_keys)
    if len(slots.guests):
        first_guest = len(slots.rows) - padded(len(slots.guests))
        in_place = np.empty((len(masks), k, columns.shape[1]), np.int64)
        in_place[..., slots.guests] = keys[..., first_guest:][..., : len(slots.guests)]
        return in_place
    return keys


def _as_columns(values: np.ndarray) -> np.ndarray:
    columns = np.zeros((values.shape[1], padded(len(values))), np.float32)
    columns[:, : len(values)] = values.T
    return columns


class DenseSpace:
    """Squared Euclidean or Manhattan distances."""

    def __init__(self, values: np.ndarray, n_training: int, manhattan: bool) -> None:
        self.manhattan = manhattan
        middle, self.spread = middle_and_spread(values[:n_training])
        centered = values - middle
        self.columns = _as_columns(centered.clip(-_LARGEST, _LARGEST, out=centered))
        far = np.abs(centered, out=centered) > FAR * self.spread
        self.far_rows, self.far_columns = far.nonzero()
        self.exact = np.ascontiguousarray(values.T) if len(self.far_rows) else None

    @property
    def memory_bytes(self) -> int:
        return 2 * self.columns.nbytes

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        scale = np.ones(len(self.columns)) if scaling is None else np.array(scaling.scale)
        keys = _search(
            self.columns, scale.astype(np.float32), self.manhattan, masks, Slots.of(roles), k
        )
        if self.exact is not None:
            shared = (readonly(self.exact), scale, self.manhattan, readonly(roles))
            for mask, mask_keys in zip(masks, keys, strict=True):
                far_rows = np.unique(self.far_rows[mask[self.far_columns]])
                search_far_rows(
                    *shared, mask.nonzero()[0], far_rows[roles[far_rows] >= 0], mask_keys
                )
        return keys


class UnitSpace:
    """Distances between rows that are scaled to length 1 after masking.

    The squared Euclidean distance is then twice the cosine distance.
    """

    def __init__(self, values: np.ndarray, n_training: int) -> None:
        self.columns, self.n_training = np.ascontiguousarray(values.T), n_training

    @property
    def memory_bytes(self) -> int:
        return 4 * self.columns.nbytes

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        slots = Slots.of(roles)
        found = []
        for mask in masks:
            columns = self._directions(mask, scaling)
            ones = np.ones((1, len(columns)), np.float32)
            found.append(_search(columns, ones[0], False, ones > 0, slots, k))
        return np.concatenate(found)

    def _directions(self, mask: np.ndarray, scaling: FoldScaling | None) -> np.ndarray:
        columns = self.columns[mask]
        if scaling is not None:
            columns = (columns - scaling.center[mask, None]) * scaling.scale[mask, None]
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        # A zero row points along an axis of its own: at right angles to the rest.
        units = np.vstack([columns / np.where(lengths > 0, lengths, 1), lengths == 0])
        units -= units[:, : self.n_training].mean(axis=1, keepdims=True)
        return _as_columns(units.T)
