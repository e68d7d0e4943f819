"""Seeded, stratified splits that keep related rows on one side."""

import heapq

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.objective import Splits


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
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows, left = len(first), _codes(first)
    links = coo_array((np.ones(n_rows), (left, n_rows + _codes(second))), (2 * n_rows,) * 2)
    return _codes(connected_components(links, directed=False)[1][left])


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _describe_groups(y: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Each row's group, and each group's size and class."""
    group_of_row = np.arange(len(y)) if groups is None else _codes(groups)
    sizes = np.bincount(group_of_row)
    if len(sizes) < 2:
        raise InputError("all rows are identical or in one group, so none can be held out")
    return group_of_row, sizes, _commonest_class(_codes(y), group_of_row)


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
    loads = [(0, 0, fold) for fold in range(n_folds)]
    for members in _by_class(order, classes):
        loads = sorted((0, rows, fold) for _, rows, fold in loads)
        for group, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            of_class, rows, fold = loads[0]
            heapq.heapreplace(loads, (of_class + size, rows + size, fold))
            fold_of_group[group] = fold
    return fold_of_group
