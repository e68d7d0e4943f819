"""Seeded, stratified splits that keep related rows on one side."""

import numpy as np

from swarm_ray.core.objective import Splits
from swarm_ray.errors import InputError


def stratified_folds(
    y: np.ndarray, n_folds: int, seed: int, groups: np.ndarray | None = None, repeats: int = 1
) -> Splits:
    """Shuffled folds, no more of them than groups. A class may have fewer rows than folds."""
    group_of_row, sizes, classes = _describe_groups(y, groups)
    n_folds = min(n_folds, len(sizes))
    rng = np.random.default_rng(seed)
    splits = []
    for _ in range(repeats):
        fold_of_row = _deal(classes, sizes, n_folds, rng)[group_of_row]
        for fold in range(n_folds):
            held_out = fold_of_row == fold
            splits.append((np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return splits


def holdout(y: np.ndarray, share: float, seed: int, groups: np.ndarray | None = None) -> Splits:
    """One split that holds out about `share` of each class, and never all of it."""
    group_of_row, sizes, classes = _describe_groups(y, groups)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), classes))
    held_out = np.zeros(len(sizes), dtype=bool)
    for members in _by_class(order, classes):
        taken = np.cumsum(sizes[members])
        if len(members) > 1:
            held_out[members[: np.abs(taken[:-1] - share * taken[-1]).argmin() + 1]] = True
    if not held_out.any():
        raise InputError("each class is a single row or group, so none can be held out")
    return [(np.flatnonzero(~held_out[group_of_row]), np.flatnonzero(held_out[group_of_row]))]


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Groups in which rows stay together if either grouping links them, at any remove."""
    n_rows, left = len(first), codes(first)
    return codes(components(2 * n_rows, left, n_rows + codes(second))[left])


def components(n_nodes: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each node's connected component, in the graph with these edges."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(starts)), (starts, ends)), (n_nodes, n_nodes))
    return connected_components(edges, directed=False)[1]


def codes(values: np.ndarray) -> np.ndarray:
    """Each value's rank among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def rank_within(labels: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same label."""
    by_label, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    ranks = np.empty(len(labels), dtype=np.intp)
    ranks[by_label] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def _describe_groups(y: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Each row's group, and each group's size and class."""
    group_of_row = np.arange(len(y)) if groups is None else codes(groups)
    sizes = np.bincount(group_of_row)
    if len(sizes) < 2:
        raise InputError("all rows are identical or in one group, so none can be held out")
    return group_of_row, sizes, _commonest_class(codes(y), group_of_row)


def _by_class(order: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    return np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def _commonest_class(y: np.ndarray, group_of_row: np.ndarray) -> np.ndarray:
    n_classes = y.max() + 1
    pairs, counts = np.unique(group_of_row * n_classes + y, return_counts=True)
    pairs = pairs[np.argsort(counts, kind="stable")]
    classes = np.empty(group_of_row.max() + 1, dtype=np.intp)
    classes[pairs // n_classes] = pairs % n_classes  # the last, and so the commonest, stays
    return classes


def _deal(
    classes: np.ndarray, sizes: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each group, largest first, to the fold with least of its class, then fewest rows."""
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    order = np.lexsort((rng.random(len(sizes)), -sizes, classes))
    rows = np.zeros(n_folds, dtype=np.intp)
    for members in _by_class(order, classes):
        of_class = np.zeros(n_folds, dtype=np.intp)
        for waiting in np.split(members, np.flatnonzero(np.diff(sizes[members])) + 1):
            size = sizes[waiting[0]]
            while len(waiting):
                turns = np.lexsort((rows, of_class))
                # Once the folds are within one group of each other, they simply take turns.
                count = len(waiting) if np.ptp(of_class) < size else 1
                folds = turns[np.arange(count) % n_folds]
                fold_of_group[waiting[:count]], waiting = folds, waiting[count:]
                dealt = size * np.bincount(folds, minlength=n_folds)
                rows += dealt
                of_class += dealt
    return fold_of_group
