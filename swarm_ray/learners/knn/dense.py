"""Neighbours among dense rows. Both spaces take rows in tie order, the training rows first."""

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.base import FoldScaling
from swarm_ray.learners.knn.far_rows import FAR, middle_and_spread, search_far_rows
from swarm_ray.learners.knn.parents import Parent
from swarm_ray.learners.knn.slots import padded
from swarm_ray.learners.knn.table import TableSearch, search_children

# With fewer of any of these, screening by a parent's distances costs more than it saves.
NEAR_ROWS, NEAR_COLUMNS, NEAR_MASKS = 800, 10, 4
TREE_ROWS_A_COLUMN = 600  # with more rows than this for each column, the tree is likely quicker
NEAR_BYTES = 64 << 20
_LARGEST, _SQUARABLE = 1e30, 1e15  # in float32, differences stay finite, and so do their squares


@jit(_nrt=False)
def _transpose(values: np.ndarray, middle: np.ndarray, columns: np.ndarray) -> None:
    """Centred, and in tiles that stay in the cache."""
    n_rows, n_columns = values.shape
    for first_column in range(0, n_columns, LANES):
        for first_row in range(0, n_rows, LANES):
            for column in range(first_column, min(first_column + LANES, n_columns)):
                for row in range(first_row, min(first_row + LANES, n_rows)):
                    centred = values[row, column] - middle[column]
                    columns[column, row] = min(max(centred, -_LARGEST), _LARGEST)


class DenseSpace:
    """Squared Euclidean or Manhattan distances."""

    def __init__(self, values: np.ndarray, n_training: int, manhattan: bool) -> None:
        self.manhattan, self.shares_parents = manhattan, len(values) >= NEAR_ROWS
        middle, spread = middle_and_spread(values[:n_training])
        self.columns = np.zeros((values.shape[1], padded(len(values))), np.float32)
        _transpose(readonly(np.ascontiguousarray(values)), middle, self.columns)
        extent = np.maximum(self.columns.max(axis=1), -self.columns.min(axis=1))
        limit = np.minimum(FAR * spread, _SQUARABLE)
        self.far_columns = far = np.flatnonzero(extent > limit)
        self.is_far = np.abs(self.columns[far, : len(values)]) > limit[far, None]
        self.exact = np.ascontiguousarray(values.T) if len(far) else None

    @property
    def memory_bytes(self) -> int:
        copies = 3 * min(self.columns.nbytes, NEAR_BYTES) * self.shares_parents
        return max(self.columns.nbytes, copies) + 256 * self.columns.shape[1]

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
                far_rows = np.flatnonzero(self.is_far[mask[self.far_columns]].any(axis=0))
                search_far_rows(
                    *shared, mask.nonzero()[0], far_rows[roles[far_rows] >= 0], mask_keys
                )
        return keys

    def is_near(self, masks: np.ndarray, parent: np.ndarray) -> np.ndarray:
        width = np.count_nonzero(parent)
        if width < max(NEAR_COLUMNS, self.columns.shape[1] / TREE_ROWS_A_COLUMN):
            return np.zeros(len(masks), bool)
        changes = np.count_nonzero(masks != parent, axis=1)
        near = (changes > 0) & (changes <= max(2, width // 8))
        near &= ~(masks | parent)[:, self.far_columns].any(axis=1)
        copied = (width + changes[near].sum()) * self.columns[0].nbytes
        return near & (near.sum() >= NEAR_MASKS and copied <= NEAR_BYTES)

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
        directions = np.zeros((len(units), padded(units.shape[1])), np.float32)
        directions[:, : units.shape[1]] = units
        return directions
