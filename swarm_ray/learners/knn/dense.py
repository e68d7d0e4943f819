"""Neighbours among dense rows, which come in tie order, the training rows first."""

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.simd import LANES, aligned_empty
from swarm_ray.learners.base import FoldScaling
from swarm_ray.learners.knn.all_pairs import Slots, search_all_pairs
from swarm_ray.learners.knn.dense_near import search_children
from swarm_ray.learners.knn.keys import CLOSED, blank_keys, padded
from swarm_ray.learners.knn.outliers import OUTLIER_SPREADS, middle_and_spread, search_outliers
from swarm_ray.learners.knn.parents import Parent
from swarm_ray.learners.knn.tree import TRIAL_BLOCKS, search_tree, sort_into_leaves

# With fewer of any of these, screening by a parent's distances costs more than it saves.
NEAR_ROWS, NEAR_COLUMNS, NEAR_MASKS = 800, 10, 4
TREE_ROWS_A_COLUMN = 600  # with more rows than this for each column, the tree is likely quicker
NEAR_BYTES = 64 << 20
_LARGEST, _SQUARABLE = 1e30, 1e15  # in float32, differences stay finite, and so do their squares
TREE_ROWS, TREE_COLUMNS = 1500, 40  # a tree is tried on at least these rows, at most these columns
TREE_SHARE = 0.35  # of the leaves: a tree that visits more is slower than all pairs


@jit(_nrt=False)
def _transpose(values: np.ndarray, middle: np.ndarray, columns: np.ndarray) -> None:
    """Fill `columns` with the centred values, in tiles that stay in the cache."""
    n_rows, n_columns = values.shape
    for first_column in range(0, n_columns, LANES):
        for first_row in range(0, n_rows, LANES):
            for column in range(first_column, min(first_column + LANES, n_columns)):
                for row in range(first_row, min(first_row + LANES, n_rows)):
                    centred = values[row, column] - middle[column]
                    columns[column, row] = min(max(centred, -_LARGEST), _LARGEST)


class DenseSpace:
    """Squared Euclidean or Manhattan distances."""

    def __init__(
        self, values: np.ndarray, n_training: int, manhattan: bool, use_tree: bool
    ) -> None:
        self.use_tree = use_tree
        self.manhattan, self.shares_parents = manhattan, len(values) >= NEAR_ROWS
        middle, spread = middle_and_spread(values[:n_training])
        self.columns = np.zeros((values.shape[1], padded(len(values))), np.float32)
        _transpose(readonly(np.ascontiguousarray(values)), middle, self.columns)
        extent = np.maximum(self.columns.max(axis=1), -self.columns.min(axis=1))
        limit = np.minimum(OUTLIER_SPREADS * spread, _SQUARABLE)
        self.outlier_columns = wild = np.flatnonzero(extent > limit)
        self.is_outlier = np.abs(self.columns[wild, : len(values)]) > limit[wild, None]
        self.exact = np.ascontiguousarray(values.T) if len(wild) else None

    @property
    def memory_bytes(self) -> int:
        copies = 3 * min(self.columns.nbytes, NEAR_BYTES) * self.shares_parents
        return max(self.columns.nbytes, copies) + 256 * self.columns.shape[1]

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        scale = np.ones(len(self.columns)) if scaling is None else np.array(scaling.scale)
        chosen, single = [mask.nonzero()[0] for mask in masks], scale.astype(np.float32)
        searcher = _Searcher(self.manhattan, roles, k, max(map(len, chosen)), self.use_tree)
        keys = searcher.allocate(len(masks))
        for mask_columns, mask_keys in zip(chosen, keys, strict=True):
            searcher.search(self.columns, single, mask_columns, mask_keys)
        if self.exact is not None:
            shared = (readonly(self.exact), scale, self.manhattan, readonly(roles))
            for mask, mask_keys in zip(masks, keys, strict=True):
                outliers = np.flatnonzero(self.is_outlier[mask[self.outlier_columns]].any(axis=0))
                search_outliers(
                    *shared, mask.nonzero()[0], outliers[roles[outliers] >= 0], mask_keys
                )
        return keys

    def is_near(self, masks: np.ndarray, parent: np.ndarray) -> np.ndarray:
        width = np.count_nonzero(parent)
        if width < max(NEAR_COLUMNS, self.columns.shape[1] / TREE_ROWS_A_COLUMN):
            return np.zeros(len(masks), bool)
        changes = np.count_nonzero(masks != parent, axis=1)
        near = (changes > 0) & (changes <= max(2, width // 8))
        near &= ~(masks | parent)[:, self.outlier_columns].any(axis=1)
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

    def __init__(self, values: np.ndarray, n_training: int, use_tree: bool) -> None:
        self.use_tree = use_tree
        self.columns, self.n_training = np.ascontiguousarray(values.T), n_training

    @property
    def memory_bytes(self) -> int:
        return 4 * self.columns.nbytes

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        searcher = _Searcher(False, roles, k, masks.sum(axis=1).max() + 1, self.use_tree)
        keys = searcher.allocate(len(masks))
        for mask, mask_keys in zip(masks, keys, strict=True):
            columns = self._directions(mask, scaling)
            width = len(columns)
            searcher.search(columns, np.ones(width, np.float32), np.arange(width), mask_keys)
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


class _Searcher:
    """Searches float32 columns by a tree or by all pairs, which find the same keys."""

    def __init__(
        self, manhattan: bool, roles: np.ndarray, k: int, widest: int, use_tree: bool
    ) -> None:
        self.manhattan, self.roles, self.k = manhattan, roles, k
        self.slots = Slots.in_place(roles)
        self.blank_keys = blank_keys(self.slots.roles)
        scratch = aligned_empty((LANES * LANES + widest * (len(self.slots.rows) + LANES),))
        self.tile, self.blocks = scratch[: LANES * LANES], scratch[LANES * LANES :]
        self.radius = np.empty(len(self.slots.rows), np.float32)
        self.tree_columns = TREE_COLUMNS if use_tree and len(roles) >= TREE_ROWS else 0

    def allocate(self, n_masks: int) -> np.ndarray:
        keys = aligned_empty((n_masks, self.k, padded(len(self.roles))), np.int64)
        keys[:] = CLOSED
        return keys

    def search(
        self, columns: np.ndarray, scale: np.ndarray, chosen: np.ndarray, out: np.ndarray
    ) -> None:
        table = (readonly(columns), scale, self.manhattan)
        if len(chosen) <= self.tree_columns:
            if self._by_tree(table, chosen, out):
                return
            self.tree_columns = len(chosen) * 3 // 4  # wider masks would fail as this did
        keys = self._keys(self.slots) if len(self.slots.gathered) else out
        keys[:] = self.blank_keys
        search_all_pairs(*table, *self.slots, chosen, self.blocks, self.tile, self.radius, keys)
        if keys is not out:
            self.slots.by_row(keys, out)

    def _keys(self, slots: Slots) -> np.ndarray:
        return aligned_empty((self.k, len(slots.rows)), np.int64)

    def _by_tree(self, table: tuple, chosen: np.ndarray, out: np.ndarray) -> bool:
        """False, with `out` unchanged, if the tree skips too little to be worth finishing."""
        symmetric = not len(self.slots.gathered)
        references = np.flatnonzero(self.roles != UNUSED if symmetric else self.roles == TRAIN_ONLY)
        queries = references[:0] if symmetric else np.flatnonzero(self.roles >= 0)
        for members in references, queries:
            sort_into_leaves(*table[:2], chosen, members)
        slots = Slots.ordered(self.roles, references, queries)
        keys = self._keys(slots)
        keys[:] = blank_keys(slots.roles)
        blocks = np.arange(0 if symmetric else slots.n_references, len(slots.rows) // LANES)
        # The first blocks decide whether the tree pays, so they are drawn from all over it.
        step = max(1, len(blocks) // TRIAL_BLOCKS)
        blocks = blocks[np.argsort(blocks % step != step // 2, kind="stable")]
        most_leaves = TREE_SHARE * slots.n_references * (1 if symmetric else 2)
        scratch = (self.blocks, self.tile)
        found = search_tree(*table, *slots, chosen, *scratch, keys, blocks, most_leaves)
        if found:
            slots.by_row(keys, out)
        return found
