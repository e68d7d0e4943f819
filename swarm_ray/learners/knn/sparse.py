"""Neighbours among sparse rows, which come in tie order, the training rows first."""

from typing import Any

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.postings import Postings
from swarm_ray.kernels.simd import aligned_empty
from swarm_ray.learners.base import FoldScaling
from swarm_ray.learners.knn.parents import Parent
from swarm_ray.learners.knn.slots import blank_keys, is_one_fold, pad, padded
from swarm_ray.learners.knn.sparse_index import ENTRY, MANHATTAN, POSTING, MaskIndex, build_index
from swarm_ray.learners.knn.sweep import AHEAD, CHUNK, inherit, sweep

FREQUENT_SHARE = 1 / 16  # of the rows: from here on, whole vectors beat postings
PANEL_BYTES = 128 << 20
TOUCHED_SHARE = 0.4  # of the rows: a mask that changes more is searched afresh


class SparseSpace:
    shares_parents = True

    def __init__(self, values: Any, n_training: int, metric: int, unit_rows: bool) -> None:
        self.postings = Postings.of(values)
        self.n_training, self.metric, self.unit_rows = n_training, metric, unit_rows
        self.n_slots = padded(values.shape[0], CHUNK)
        counts = np.bincount(values.indices[: values.indptr[n_training]], minlength=values.shape[1])
        self.frequent = counts > FREQUENT_SHARE * n_training
        candidates = np.flatnonzero(self.frequent)
        room = PANEL_BYTES // (4 * n_training)
        self.frequent[candidates[np.argsort(-counts[candidates], kind="stable")[room:]]] = False

    @property
    def memory_bytes(self) -> int:
        panel = 4 * self.n_slots * int(self.frequent.sum())
        return panel + 24 * len(self.postings.rows) + 16 * len(self.frequent) + 80 * self.n_slots

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        searcher = _Searcher(self, roles, scaling)
        keys = np.empty((len(masks), k, self.n_slots), np.int64)
        for mask, mask_keys in zip(masks, keys, strict=True):
            searcher.search(mask, mask_keys)
        return keys

    def is_near(self, masks: np.ndarray, parent: np.ndarray) -> np.ndarray:
        children, columns = np.divmod(np.flatnonzero(masks != parent), len(parent))
        counts = self.postings.starts[columns + 1] - self.postings.starts[columns]
        return np.bincount(children, counts, len(masks)) < TOUCHED_SHARE * self.n_training

    def search_near(
        self, masks: np.ndarray, roles: np.ndarray, k: int, parent: Parent
    ) -> np.ndarray:
        searcher = _Searcher(self, roles, None)
        keys = np.empty((len(masks), k, self.n_slots), np.int64)
        for mask, mask_keys in zip(masks, keys, strict=True):
            searcher.search_near(mask, parent, mask_keys)
        return keys


class _Searcher:
    """The working arrays of one call."""

    def __init__(self, space: SparseSpace, roles: np.ndarray, scaling: FoldScaling | None) -> None:
        self.space, n_slots = space, space.n_slots
        self.postings = space.postings.arrays()
        self.scale = np.ones(len(space.frequent)) if scaling is None else np.array(scaling.scale)
        self.roles = aligned_empty((n_slots,))
        self.roles[:] = pad(roles, n_slots, UNUSED, np.float32)
        self.blank_keys = blank_keys(self.roles)
        self.asking = np.flatnonzero(roles >= 0)
        self.one_fold = is_one_fold(roles)
        self.offered, self.reach, self.strip = aligned_empty((3, n_slots))
        self.strip[:] = 0
        n_entries = len(space.postings.rows)
        self.index = MaskIndex(
            np.empty(n_slots, np.float32),
            np.empty(n_entries, POSTING),
            aligned_empty((n_slots * int(np.count_nonzero(space.frequent)),)),
            np.empty(n_entries + AHEAD, ENTRY),
            np.empty(2 * n_slots + 2, np.int64),
        )

    def search(self, mask: np.ndarray, keys: np.ndarray) -> None:
        self._index(mask)
        keys[:] = self.blank_keys
        self.reach[:] = -1
        if self.one_fold:
            self._sweep(self.asking, self.space.n_training, keys)
        else:
            self.offered[:] = np.inf
            self._sweep(np.flatnonzero(self.roles != UNUSED), 0, keys)

    def search_near(self, mask: np.ndarray, parent: Parent, keys: np.ndarray) -> None:
        self._index(mask)
        keys[:] = self.blank_keys
        touched, short = np.zeros((2, len(self.roles)), bool)
        changed = np.flatnonzero(mask != parent.mask)
        inherit(*self.postings[:2], changed, parent.keys, touched, short, self.reach, keys)
        self._sweep(np.flatnonzero(touched & (self.roles != UNUSED)), self.space.n_training, keys)
        self.reach[:] = -1
        self._sweep(np.flatnonzero(short), self.space.n_training, keys)

    def _index(self, mask: np.ndarray) -> None:
        space = self.space
        weighting = (self.scale, space.metric, space.unit_rows)
        frequent = readonly(space.frequent)
        build_index(*self.postings, frequent, *weighting, mask.nonzero()[0], self.index)
        self.offered[:] = np.where(self.roles == UNUSED, np.inf, self.index.own)

    def _sweep(self, queries: np.ndarray, extent: int, keys: np.ndarray) -> None:
        shared = (self.space.metric == MANHATTAN, self.index, self.roles)
        sweep(*shared, self.offered, queries, extent, self.reach, self.strip, keys)
