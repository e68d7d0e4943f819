"""Searches float32 columns by the quickest kernel for each mask. All find the same keys."""

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED
from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.simd import LANES, aligned_empty
from swarm_ray.learners.knn.all_pairs import search_all_pairs
from swarm_ray.learners.knn.keys import CLOSED
from swarm_ray.learners.knn.leaves import sort_into_leaves
from swarm_ray.learners.knn.near_dense import search_near
from swarm_ray.learners.knn.parents import Parent
from swarm_ray.learners.knn.slots import Slots, blank_keys, padded
from swarm_ray.learners.knn.tree import TRIAL_BLOCKS, search_tree

TREE_ROWS = 1500
TREE_COLUMNS = 40
TREE_SHARE = 0.35  # of the leaves: a tree that visits more is slower than all pairs


class TableSearch:
    """The working arrays of one call."""

    def __init__(self, manhattan: bool, roles: np.ndarray, k: int, widest: int) -> None:
        self.manhattan, self.roles, self.k = manhattan, roles, k
        self.slots = Slots.in_place(roles)
        self.blank_keys = blank_keys(self.slots.roles)
        scratch = aligned_empty((LANES * LANES + widest * (len(self.slots.rows) + LANES),))
        self.tile, self.blocks = scratch[: LANES * LANES], scratch[LANES * LANES :]
        self.tree_columns = TREE_COLUMNS if len(roles) >= TREE_ROWS else 0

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
            self.tree_columns = len(chosen) * 3 // 4  # the rest of the batch will be much the same
        keys = self._keys(self.slots) if len(self.slots.gathered) else out
        keys[:] = self.blank_keys
        search_all_pairs(*table, *self.slots, chosen, self.blocks, self.tile, keys)
        if keys is not out:
            self.slots.by_row(keys, out)

    def _keys(self, slots: Slots) -> np.ndarray:
        return aligned_empty((self.k, len(slots.rows)), np.int64)

    def _by_tree(self, table: tuple, chosen: np.ndarray, out: np.ndarray) -> bool:
        mutual = not len(self.slots.gathered)
        hosts = np.flatnonzero(self.roles != UNUSED if mutual else self.roles == TRAIN_ONLY)
        guests = hosts[:0] if mutual else np.flatnonzero(self.roles >= 0)
        for members in hosts, guests:
            sort_into_leaves(*table[:2], chosen, members)
        slots = Slots.ordered(self.roles, hosts, guests)
        keys = self._keys(slots)
        keys[:] = blank_keys(slots.roles)
        queries = np.arange(0 if mutual else slots.n_hosts, len(slots.rows) // LANES)
        step = max(1, len(queries) // TRIAL_BLOCKS)  # a spread of blocks goes first, as the trial
        queries = queries[np.argsort(queries % step != step // 2, kind="stable")]
        most_leaves = TREE_SHARE * slots.n_hosts * (1 if mutual else 2)
        scratch = (self.blocks, self.tile)
        found = search_tree(*table, *slots, chosen, *scratch, keys, queries, most_leaves)
        if found:
            slots.by_row(keys, out)
        return found


def search_children(
    columns: np.ndarray,
    manhattan: bool,
    masks: np.ndarray,
    roles: np.ndarray,
    k: int,
    parent: Parent,
) -> tuple[np.ndarray, np.ndarray]:
    """Keys for masks near a parent, and for which masks they were found."""
    used = masks.any(axis=0) | parent.mask
    columns, masks, inherited = columns[used], masks[:, used], parent.mask[used]
    slots = Slots.in_place(roles)
    changed = masks != inherited
    keys = aligned_empty((len(masks), k, len(slots.rows)), np.int64)
    keys[:] = blank_keys(slots.roles)
    passed = np.zeros(len(masks), np.int64)
    search_near(
        readonly(columns),
        np.ascontiguousarray(columns.T),
        manhattan,
        slots.rows,
        slots.roles,
        np.flatnonzero(inherited),
        parent.keys,
        *_listed(masks),
        *_listed(changed),
        np.where(masks[changed], np.float32(1), np.float32(-1)),
        aligned_empty(((2 * len(slots.rows) + LANES) * LANES,)),
        keys,
        passed,
    )
    return keys, passed >= 0


def _listed(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each mask's columns start, and all their columns in one list."""
    return np.append(0, masks.sum(axis=1).cumsum()), np.flatnonzero(masks) % masks.shape[1]
