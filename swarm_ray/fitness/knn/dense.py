"""Neighbours among dense rows. Both spaces take rows in tie order, the training rows first."""

import numpy as np

from swarm_ray.fitness.family import FoldScaling
from swarm_ray.fitness.jit import readonly
from swarm_ray.fitness.knn.far_rows import FAR, middle_and_spread, search_far_rows
from swarm_ray.fitness.knn.parents import Parent
from swarm_ray.fitness.knn.table import TableSearch, as_columns, search_children

# With fewer of any of these, screening by a parent's distances costs more than it saves.
NEAR_ROWS, NEAR_COLUMNS, NEAR_MASKS = 800, 8, 4
_LARGEST = 1e30  # differences stay finite in float32


class DenseSpace:
    """Squared Euclidean or Manhattan distances."""

    def __init__(self, values: np.ndarray, n_training: int, manhattan: bool) -> None:
        self.manhattan, self.shares_parents = manhattan, len(values) >= NEAR_ROWS
        middle, self.spread = middle_and_spread(values[:n_training])
        centered = values - middle
        self.columns = as_columns(centered.clip(-_LARGEST, _LARGEST, out=centered))
        far = np.abs(centered, out=centered) > FAR * self.spread
        self.far_columns = np.flatnonzero(far.any(axis=0))
        self.far = far[:, self.far_columns]
        self.exact = np.ascontiguousarray(values.T) if len(self.far_columns) else None

    @property
    def memory_bytes(self) -> int:
        return 2 * self.columns.nbytes

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        scale = np.ones(len(self.columns)) if scaling is None else np.array(scaling.scale)
        chosen, single = [mask.nonzero()[0] for mask in masks], scale.astype(np.float32)
        table = TableSearch(self.manhattan, roles, k, max(map(len, chosen)))
        keys = table.allocate(len(masks))
        for mask_columns, mask_keys in zip(chosen, keys, strict=True):
            table.search(self.columns, single, mask_columns, mask_keys)
        if self.exact is not None:
            shared = (readonly(self.exact), scale, self.manhattan, readonly(roles))
            for mask, mask_keys in zip(masks, keys, strict=True):
                far_rows = np.flatnonzero(self.far[:, mask[self.far_columns]].any(axis=1))
                search_far_rows(
                    *shared, mask.nonzero()[0], far_rows[roles[far_rows] >= 0], mask_keys
                )
        return keys

    def is_near(self, masks: np.ndarray, parent: np.ndarray) -> np.ndarray:
        width = np.count_nonzero(parent)
        if width < NEAR_COLUMNS:
            return np.zeros(len(masks), bool)
        near = np.count_nonzero(masks != parent, axis=1) <= max(2, width // 8)
        near &= ~(masks | parent)[:, self.far_columns].any(axis=1)
        return near & (near.sum() >= NEAR_MASKS)

    def search_near(
        self, masks: np.ndarray, roles: np.ndarray, k: int, parent: Parent
    ) -> np.ndarray:
        keys, found = search_children(self.columns, self.manhattan, masks, roles, k, parent)
        if not found.all():
            keys[~found] = self.search(masks[~found], roles, k, None)
        return keys


class UnitSpace:
    """Distances between rows that are scaled to length 1 after masking.

    The squared Euclidean distance is then twice the cosine distance.
    """

    shares_parents = False

    def __init__(self, values: np.ndarray, n_training: int) -> None:
        self.columns, self.n_training = np.ascontiguousarray(values.T), n_training

    @property
    def memory_bytes(self) -> int:
        return 4 * self.columns.nbytes

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        table = TableSearch(False, roles, k, masks.sum(axis=1).max() + 1)
        keys = table.allocate(len(masks))
        for mask, mask_keys in zip(masks, keys, strict=True):
            columns = self._directions(mask, scaling)
            width = len(columns)
            table.search(columns, np.ones(width, np.float32), np.arange(width), mask_keys)
        return keys

    def _directions(self, mask: np.ndarray, scaling: FoldScaling | None) -> np.ndarray:
        columns = self.columns[mask]
        if scaling is not None:
            columns = (columns - scaling.center[mask, None]) * scaling.scale[mask, None]
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        # A zero row points along an axis of its own: at right angles to the rest.
        units = np.vstack([columns / np.where(lengths > 0, lengths, 1), lengths == 0])
        units -= units[:, : self.n_training].mean(axis=1, keepdims=True)
        return as_columns(units.T)
