"""Splits of rows that have an order: in runs, or forward in time."""

from itertools import pairwise, product

import numpy as np

from swarm_ray.core.objective import Splits
from swarm_ray.errors import InputError
from swarm_ray.resampling.folds import codes

GROUP_PARTS = 3  # in `earlier_rows`, the groups of each part learn from those of the others
SHARED_GROUPS_TESTED = 1 / 3  # of the groups that have rows both before and after a cut


def blocks(order: np.ndarray, count: int) -> np.ndarray:
    """Each row's block, of at most `count` with about as many rows each. Ties stay together."""
    return codes((_share_before(order) * count).astype(np.intp))


def every_run(
    order: np.ndarray, classes: np.ndarray | None, edges: np.ndarray, gap: float
) -> Splits:
    """Test each run between two `edges` (shares of the rows), and train beyond `gap` of it.

    Where whole runs would take a class from training, each class is cut by itself.
    """
    splits = _runs_within(np.zeros(len(order), dtype=np.intp), order, edges, gap)
    if classes is not None and (_is_sorted(classes, order) or _starves(classes, splits)):
        return _runs_within(classes, order, edges, gap)
    return splits


def run_splits(
    order: np.ndarray, classes: np.ndarray | None, edges: np.ndarray, gap: float
) -> Splits:
    """Those of `every_run` that leave something to learn from."""
    splits = every_run(order, classes, edges, gap)
    splits = [(train, test) for train, test in splits if _can_learn(train, classes)]
    if not splits:
        raise InputError(
            "no run of rows can be held out that leaves enough to learn from; "
            "lower --gap, or use --split shuffled"
        )
    return splits


def forward_splits(
    times: np.ndarray,
    classes: np.ndarray | None,
    groups: np.ndarray | None,
    edges: np.ndarray,
    gap: float,
    seed: int,
) -> Splits:
    """Test each period between two `edges`, and train on the rows more than `gap` before it."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise InputError(
            "the rows to split all have the same time, so none is later than another; "
            "use a finer --time column, or --assess none if the data has only two times"
        )
    # Training takes two times where it can, so that the search can split it again.
    earliest = min(np.searchsorted(distinct, distinct[1] + gap, "right"), len(distinct) - 1)
    middles = (np.cumsum(counts) - counts / 2) / len(times)
    cuts = np.clip(np.searchsorted(middles, edges[:-1]), earliest, len(distinct) - 1)
    rng = np.random.default_rng(seed)
    splits = []
    for start, end in pairwise([*distinct[np.unique(cuts)], np.inf]):
        train, test = np.flatnonzero(times < start - gap), _between(times, start, end)
        if groups is not None:
            shared = rng.permutation(np.intersect1d(groups[train], groups[test]))
            tested, trained = np.split(shared, [round(SHARED_GROUPS_TESTED * len(shared))])
            train = train[~np.isin(groups[train], tested)]
            test = test[~np.isin(groups[test], trained)]
        if len(test) and _can_learn(train, classes):
            splits.append((train, test))
    if not splits:
        raise InputError(
            "no split forward in time leaves enough earlier rows to learn from (two classes, and "
            "groups other than the tested ones); lower --gap, or check --time and --group"
        )
    return splits


def earlier_rows(
    times: np.ndarray, groups: np.ndarray | None, gap: float, n_periods: int, seed: int
) -> Splits:
    """Every period, with the rows more than `gap` before it that are of other groups."""
    periods, splits = blocks(times, n_periods), []
    parts = np.zeros(len(times), np.intp)
    if groups is not None:
        parts = np.random.default_rng(seed).integers(GROUP_PARTS, size=groups.max() + 1)[groups]
    for period, part in product(range(periods.max() + 1), np.unique(parts)):
        if len(test := np.flatnonzero((periods == period) & (parts == part))):
            is_allowed = (times < times[test].min() - gap) & ((parts != part) | (groups is None))
            splits.append((np.flatnonzero(is_allowed), test))
    return splits


def _between(values: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.flatnonzero((values >= start) & (values < end))


def _share_before(order: np.ndarray) -> np.ndarray:
    """The share of the rows that come before each row; half of its ties count."""
    _, rank, counts = np.unique(order, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(order))[rank]


def _runs_within(parts: np.ndarray, order: np.ndarray, edges: np.ndarray, gap: float) -> Splits:
    """Each split tests the same stretch of every part."""
    # Tied rows are a group, which goes whole with the part of its first row.
    _, first, tie = np.unique(order, return_index=True, return_inverse=True)
    parts = parts[first][tie]
    tested = np.zeros((len(edges) - 1, len(order)), dtype=bool)
    trained = np.ones_like(tested)
    for part in np.unique(parts):
        rows = np.flatnonzero(parts == part)
        places = order[rows]
        shares, part_gap = _share_before(places), gap * len(rows) / len(order)
        for fold, (start, end) in enumerate(pairwise(edges)):
            run = _between(shares, start, end)
            if len(run):
                tested[fold, rows[run]] = True
                low, high = places[run].min() - part_gap, places[run].max() + part_gap
                trained[fold, rows] = (places < low) | (places > high)
    pairs = zip(trained, tested, strict=True)
    return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in pairs if test.any()]


def _is_sorted(classes: np.ndarray, order: np.ndarray) -> bool:
    """Whether the rows are sorted by class, perhaps as two files joined."""
    changes = np.count_nonzero(np.diff(classes[np.argsort(order, kind="stable")]))
    return bool(changes < 2 * np.count_nonzero(np.bincount(classes)))


def _starves(classes: np.ndarray, splits: Splits) -> bool:
    """Whether a split trains without two classes, or without a class that could be cut."""
    sizes = np.bincount(classes)
    for train, _ in splits:
        kept = np.bincount(classes[train], minlength=len(sizes))
        if (sizes[kept == 0] >= 5).any() or not _can_learn(train, classes):
            return True
    return False


def _can_learn(train: np.ndarray, classes: np.ndarray | None) -> bool:
    return len(train) > 1 and (classes is None or bool(np.ptp(classes[train])))
