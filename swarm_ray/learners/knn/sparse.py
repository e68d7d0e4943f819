"""Neighbours among sparse rows, which come in tie order, the training rows first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.postings import Postings
from swarm_ray.kernels.simd import LANES, aligned_empty
from swarm_ray.learners.base import FoldScaling
from swarm_ray.learners.knn.keys import CLOSED, blank_keys, is_one_fold, pad, padded
from swarm_ray.learners.knn.parents import Parent
from swarm_ray.learners.knn.sparse_batch import search_batch
from swarm_ray.learners.knn.sweep import (
    AHEAD,
    CHUNK,
    COSINE,
    ENTRY,
    EUCLIDEAN,
    MANHATTAN,
    POSTING,
    MaskIndex,
    build_index,
    start_from_parent,
    sweep,
)

FREQUENT_SHARE = 1 / 16  # of the rows: from here on, whole vectors beat postings in `sweep`
COMMON_SHARE = 0.3  # and from here on, in `search_batch`
PANEL_BYTES = 128 << 20
TOUCHED_SHARE = 0.4  # of the rows: a mask that changes more is searched without its parent
LONG_ROW = 16  # entries under a mask, on average
BATCH_OVERLAP = 4  # a batch pays if so many of its masks share each entry, on average
BATCH_BYTES = 256 << 20


class SparseSpace:
    """Searches masks one at a time (`sweep`), from a parent, or together (`sparse_batch`).

    For the cosine, rows are scaled to length 1 before they are multiplied, so that short rows which
    point the same way tie exactly. Under a mask that leaves the rows long, the sums are scaled
    instead: the products are then the same for all such masks, and a batch can share them.
    """

    shares_parents = True

    def __init__(self, values: Any, n_training: int, metric: int, unit_rows: bool) -> None:
        self.postings = Postings.of(values)
        self.n_training, self.metric, self.unit_rows = n_training, metric, unit_rows
        self.n_slots = padded(values.shape[0], CHUNK)
        n_entries = values.indptr[n_training]
        self.counts = counts = np.bincount(values.indices[:n_entries], minlength=values.shape[1])
        self.frequent = counts > FREQUENT_SHARE * n_training
        candidates = np.flatnonzero(self.frequent)
        room = PANEL_BYTES // (4 * n_training)
        self.frequent[candidates[np.argsort(-counts[candidates], kind="stable")[room:]]] = False

        self.batch_bytes = 48 * int(n_entries) + 2048 * n_training
        self.may_be_long = (
            (metric == COSINE or (metric == EUCLIDEAN and not unit_rows))
            and n_entries >= LONG_ROW * n_training
            and self.batch_bytes <= BATCH_BYTES
            # Unscaled products must fit in float32.
            and np.abs(np.log10(np.abs(values.data[:n_entries]))).max() < 9
        )
        self.batch_size = LANES if self.may_be_long else 1
        common = self.frequent & (counts > COMMON_SHARE * n_training)
        self.tiers = (~self.frequent, self.frequent & ~common, common)

    @property
    def memory_bytes(self) -> int:
        panel = 4 * self.n_slots * int(self.frequent.sum())
        entries = max(24 * len(self.postings.rows), self.batch_bytes if self.may_be_long else 0)
        return panel + entries + 16 * len(self.frequent) + 80 * self.n_slots

    def is_long(self, mask: np.ndarray) -> bool:
        return bool(self.may_be_long and self._entries(mask) >= LONG_ROW * self.n_training)

    def _entries(self, mask: np.ndarray) -> int:
        return int(self.counts.take(mask.nonzero()[0]).sum())

    def by_tier(self, mask: np.ndarray) -> list[np.ndarray]:
        """The rare, frequent and common columns. Long rows sum them in this order."""
        return [(mask & tier).nonzero()[0] for tier in self.tiers]

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        keys = np.empty((len(masks), k, self.n_slots), np.int64)
        is_left = np.ones(len(masks), bool)
        may_batch = self.may_be_long and len(masks) >= BATCH_OVERLAP
        long = [at for at, mask in enumerate(masks) if may_batch and self.is_long(mask)]
        twins = {} if is_one_fold(roles) else self._spare_twins(masks, long, k)
        for batch in self._batches(masks, [at for at in long if at not in twins]):
            keys[batch, :, : len(roles)] = self._search_batch(masks[batch], roles, k, scaling)
            keys[batch, :, len(roles) :], is_left[batch] = CLOSED, False
        if is_left.any():
            searcher = _Searcher(self, roles, scaling)
            for at in np.flatnonzero(is_left).tolist():
                if at in twins:
                    twin = Parent(masks[twins[at]], keys[twins[at]])
                    searcher.search_near(masks[at], twin, True, keys[at])
                else:
                    searcher.search(masks[at], keys[at])
        return keys

    def _spare_twins(self, masks: np.ndarray, long: list[int], k: int) -> dict[int, int]:
        """If the long masks overflow the batches by a few, those to leave out are the ones that
        nearly equal an earlier mask, as `pso-la`'s trials do. Gives each with that earlier one."""
        twins: dict[int, int] = {}
        for place in range(len(long) - 1, 0, -1):
            if not len(twins) < len(long) % LANES < BATCH_OVERLAP:
                break
            mask = masks[long[place]]
            nearest = min(long[:place], key=lambda at: np.count_nonzero(masks[at] != mask))
            # A row that the change touches is searched again, as are some k whose neighbour it is.
            if self._entries(masks[nearest] != mask) * (k + 1) < TOUCHED_SHARE * self.n_training:
                twins[long[place]] = nearest
        return twins

    def _batches(self, masks: np.ndarray, long: list[int]) -> Iterator[list[int]]:
        for start in range(0, len(long), LANES):
            batch = long[start : start + LANES]
            users = masks[batch].sum(axis=0, dtype=np.uint8)
            if self.counts @ users >= BATCH_OVERLAP * (self.counts @ (users > 0)):
                yield batch

    def _search_batch(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        from scipy.sparse import csc_array

        starts, rows, data = self.postings
        layout = (rows.view(np.int32), starts.astype(np.int32))
        tiers = self.by_tier(masks.max(axis=0))
        used = np.concatenate(tiers)
        values = csc_array((data, *layout), (len(roles), len(self.counts)))[:, used].tocsr()
        if scaling is not None:
            values.data *= scaling.scale[used][values.indices]
        sizes = (len(tiers[0]), len(tiers[2]))
        return search_batch(values, *sizes, masks.take(used, 1), self.metric == COSINE, roles, k)

    def is_near(self, masks: np.ndarray, parent: np.ndarray) -> np.ndarray:
        near, least = np.zeros(len(masks), bool), LONG_ROW * self.n_training
        size = self._entries(parent)
        for child, mask in enumerate(masks):
            changed = (mask != parent).nonzero()[0]
            counts = self.counts.take(changed)
            near[child] = (touched := counts.sum()) < TOUCHED_SHARE * self.n_training
            if near[child] and self.may_be_long:  # both must round their distances the same way
                child_size = size - touched + 2 * counts[mask[changed]].sum()
                near[child] = (child_size >= least) == (size >= least)
        return near

    def search_near(
        self, masks: np.ndarray, roles: np.ndarray, k: int, parent: Parent
    ) -> np.ndarray:
        searcher, is_long = _Searcher(self, roles, None), self.is_long(parent.mask)
        keys = np.empty((len(masks), k, self.n_slots), np.int64)
        for mask, mask_keys in zip(masks, keys, strict=True):
            searcher.search_near(mask, parent, is_long, mask_keys)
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
        self.queries = np.flatnonzero(roles >= 0)
        self.one_fold = is_one_fold(roles)
        self.reference_norms, self.radius, self.strip = aligned_empty((3, n_slots))
        self.strip[:] = 0
        self.scales_sums = False  # under the mask that is indexed
        n_entries = len(space.postings.rows)
        self.index = MaskIndex(
            np.empty(n_slots, np.float32),
            aligned_empty((n_slots,)),
            np.empty(n_entries, POSTING),
            aligned_empty((n_slots * int(np.count_nonzero(space.frequent)),)),
            np.empty(n_entries + AHEAD, ENTRY),
            np.empty(2 * n_slots + 2, np.int64),
        )

    def search(self, mask: np.ndarray, keys: np.ndarray) -> None:
        self._index(mask, self.space.is_long(mask))
        keys[:] = self.blank_keys
        self.radius[:] = -1
        if self.one_fold:
            self._sweep(self.queries, self.space.n_training, keys)
        else:
            self.reference_norms[:] = np.inf
            self._sweep(np.flatnonzero(self.roles != UNUSED), 0, keys)

    def search_near(
        self, mask: np.ndarray, parent: Parent, is_long: bool, keys: np.ndarray
    ) -> None:
        self._index(mask, is_long)
        keys[:] = self.blank_keys
        touched, incomplete = np.zeros((2, len(self.roles)), bool)
        changed = np.flatnonzero(mask != parent.mask)
        start_from_parent(
            *self.postings[:2], changed, parent.keys, touched, incomplete, self.radius, keys
        )
        self._sweep(np.flatnonzero(touched & (self.roles != UNUSED)), self.space.n_training, keys)
        self.radius[:] = -1
        self._sweep(np.flatnonzero(incomplete), self.space.n_training, keys)

    def _index(self, mask: np.ndarray, is_long: bool) -> None:
        space = self.space
        chosen = np.concatenate(space.by_tier(mask)) if is_long else mask.nonzero()[0]
        self.scales_sums = is_long and space.metric == COSINE
        weighting = (self.scale, space.metric, space.unit_rows, self.scales_sums)
        frequent = readonly(space.frequent)
        build_index(*self.postings, frequent, *weighting, chosen, self.index)
        self.reference_norms[:] = np.where(self.roles == UNUSED, np.inf, self.index.norms)

    def _sweep(self, queries: np.ndarray, extent: int, keys: np.ndarray) -> None:
        shared = (self.space.metric == MANHATTAN, self.scales_sums, self.index, self.roles)
        sweep(*shared, self.reference_norms, queries, extent, self.radius, self.strip, keys)
