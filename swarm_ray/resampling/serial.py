"""Whether rows depend on their neighbours in the file, as in a recording or under drift."""

import numpy as np

from swarm_ray.resampling.folds import codes, rank_within
from swarm_ray.resampling.points import Points, spread, squared_distances
from swarm_ray.tasks import Target

N_WINDOWS, WINDOW_ROWS = 32, 128  # the stretches of a long file that are examined
# Lag-one autocorrelations: of one feature, which a search would find, and means over features.
ALIKE_IN_ONE, ALIKE_OVERALL, RECORDING = 0.6, 0.15, 0.45
MIN_OPTIMISM = 0.04  # in the error rate of nearest neighbours
TESTED_ROWS = 600
MAX_KEYS = 16
MIN_TICKS = 20  # of a clock; a column with fewer values may be a dose or a grade


def depends_on_order(points: Points, target: Target, rows: np.ndarray) -> bool:
    """Whether neighbours among `rows` are alike in the target, and in the features beyond what
    their class, or the columns that the file is sorted by, explain."""
    if len(rows) < 20:
        return False
    all_rows, whole = rows, target
    if len(rows) > N_WINDOWS * WINDOW_ROWS:
        starts = np.linspace(0, len(rows) - WINDOW_ROWS, N_WINDOWS).astype(np.intp)
        rows = rows[(starts[:, None] + np.arange(WINDOW_ROWS)).ravel()]
    target = target.take(rows)
    classes = target.classes
    # Unless neighbours have like targets, a neighbour in training gives nothing away.
    if not _exceeds(target.task.lagged_products(target.y), 0, 2):
        return False
    unclipped = points[rows]
    if (column := _sorted_category(points, unclipped)) is not None:
        # A level's rows are alike by the sorting. That leaves the order within each level, and
        # that of the levels themselves.
        levels = points.matrix.values[all_rows, points.columns[column]]
        firsts = all_rows[np.sort(np.unique(levels, return_index=True)[1])]
        is_ordered_within = _are_alike_within(unclipped[:, column], target)
        if not (is_ordered_within or depends_on_order(points, whole, firsts)):
            return False
    used = (np.ptp(unclipped, axis=0) > 0) & ~_are_clocks(unclipped)
    features, owners = np.clip(unclipped[:, used], -4, 4), codes(points.owners[used])
    if not features.size:
        return False
    products = _lagged_products(_centred(features, classes), owners)
    if not _are_alike(products):
        return False

    # The key may be a column that the points leave out.
    cells = unclipped if points.matrix.is_sparse else points.matrix.values[rows]
    keys = _sort_keys(np.column_stack([cells, target.y]), classes)
    keys = keys[:, ~_are_clocks(keys)]
    if keys.size:
        products = _lagged_products(_detrended(features, keys, classes), owners)
        if not _are_alike(products):
            return False
    # Many files are mildly ordered, by batch or by site. That matters only if it moves a score.
    weights = np.maximum(products.mean(axis=0), 0)[owners]
    return _overall(products).mean() > RECORDING or _shuffling_leaks(features * weights, target)


def _sorted_category(points: Points, values: np.ndarray) -> int | None:
    """A column of the finest large category whose levels each have their rows in one stretch."""
    found = {}
    for column in np.flatnonzero(points.is_level_code).tolist():
        n_levels = len(np.unique(values[:, column]))
        n_stretches = 1 + np.count_nonzero(np.diff(values[:, column]))
        if 2 * n_levels <= len(values) and n_stretches < 1.5 * n_levels:
            found[column] = n_levels
    return max(found, key=found.__getitem__, default=None)


def _are_alike_within(levels: np.ndarray, target: Target) -> bool:
    """Whether neighbours' targets are more alike than once each level's rows are shuffled."""
    stretches = np.cumsum(np.diff(levels, prepend=levels[0]) != 0)
    shuffled = np.lexsort((np.random.default_rng(0).random(len(levels)), stretches))
    products = target.task.lagged_products
    return _exceeds(products(target.y) - products(target.y[shuffled]), 0)


def _are_clocks(columns: np.ndarray) -> np.ndarray:
    """Which columns move by even steps at even intervals, as a date or a row number does.

    Such a column only numbers the rows, so it neither shows their order nor explains it away.
    """

    def is_even(amounts: np.ndarray) -> bool:
        return bool(np.isclose(amounts, np.median(amounts), rtol=0.05, atol=0).mean() > 0.75)

    def is_clock(steps: np.ndarray) -> bool:
        ticks = np.flatnonzero(steps)
        return len(ticks) >= MIN_TICKS and is_even(steps[ticks]) and is_even(np.diff(ticks))

    return np.array(list(map(is_clock, np.diff(columns, axis=0).T)), dtype=bool)


def _are_alike(products: np.ndarray) -> bool:
    return _exceeds(_overall(products), ALIKE_OVERALL) or _exceeds(products, ALIKE_IN_ONE, 4)


def _overall(products: np.ndarray) -> np.ndarray:
    """The mean over features but the least alike, so that no one column can hide the order."""
    by_likeness = np.argsort(products.mean(axis=0))
    return products[:, by_likeness[len(by_likeness) > 1 :]].mean(axis=1)


def _centred(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Less the mean of the rows with the same label."""
    _, label, counts = np.unique(labels, return_inverse=True, return_counts=True)
    by_label = values[np.argsort(label, kind="stable")]
    sums = np.add.reduceat(by_label, np.cumsum(counts) - counts, axis=0)
    return values - (sums / counts[:, None])[label]


def _lagged_products(centred: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The terms whose mean is each feature's autocorrelation. A category's levels are pooled."""
    products = (centred[1:] * centred[:-1]) @ np.eye(owners.max() + 1)[owners]
    return products / np.maximum(np.bincount(owners, centred.var(axis=0)), 1e-12)


def _exceeds(terms: np.ndarray, mean: float, errors: float = 3) -> bool:
    """Whether in any column the terms average over `mean`, and are `errors` standard errors over 0.

    The sum is measured against its own terms, so a few wild rows cannot carry it.
    """
    significant = terms.sum(axis=0) > errors * np.linalg.norm(terms, axis=0)
    return bool(np.any(significant & (terms.mean(axis=0) > mean)))


def _detrended(features: np.ndarray, keys: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Sorting gives every related column a smooth trend, which this removes. In a recording with
    a clock among its columns, rows are still alike within short stretches."""
    n_stretches = len(features) // np.clip(len(features) // 10, 12, 64)
    residuals, unexplained = [], []
    for rows in np.array_split(np.arange(len(features)), n_stretches):
        local, basis = _centred(features[rows], classes[rows]), _centred(keys[rows], classes[rows])
        residuals.append(local - basis @ np.linalg.lstsq(basis, local, rcond=None)[0])
        unexplained.append(residuals[-1].var(axis=0) > 0.05 * local.var(axis=0) + 1e-12)
    # What is left of a key, or of a function of it, is only the error of the fit.
    return np.concatenate(residuals) * (np.mean(unexplained, axis=0) > 0.5)


def _shuffling_leaks(features: np.ndarray, target: Target) -> bool:
    """Whether five nearest neighbours predict plainly better with the rows next to the tested
    one, than with as many others and without them."""
    n_rows, classes = len(target), target.classes
    tested = spread(n_rows, TESTED_ROWS)
    distances = squared_distances(features[tested], features)
    sizes = np.bincount(classes)
    place = rank_within(classes)
    # Of the row's own class, a fifth is left out: the nearest in the file, or rows all over it.
    apart, reach = np.abs(place[tested, None] - place), sizes[classes[tested], None] / 10
    own, near = classes[tested, None] == classes, np.abs(tested[:, None] - np.arange(n_rows))
    errors = []
    for left_out in (np.where(own, apart <= reach, near <= reach), own & (apart % 5 == 0)):
        nearest = np.argpartition(np.where(left_out, np.inf, distances), 5, axis=1)[:, :5]
        errors.append(target.task.mismatch(target.y, tested[:, None], nearest).mean(axis=1))
    weights = n_rows / np.count_nonzero(sizes) / sizes[classes[tested]]
    return _exceeds((errors[0] - errors[1]) * weights, MIN_OPTIMISM, 2)


def _sort_keys(cells: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The columns that the rows are sorted by, in a few pieces or within classes."""
    rises, falls = cells[1:] > cells[:-1], cells[1:] < cells[:-1]
    # A column that seldom changes is a key only if it is not simply the same nearly everywhere.
    middle = cells[len(cells) // 2]
    varied = (cells != middle).mean(axis=0) > 0.05
    tied = classes[1:] == classes[:-1]
    keys = np.zeros(cells.shape[1], dtype=bool)
    while tied.sum() > len(cells) / 10:
        ups, downs = rises[tied].sum(axis=0), falls[tied].sum(axis=0)
        # Joined files each start again; a later key breaks only the ties of the earlier ones.
        restarts = np.maximum(0 if keys.any() else 2, (ups + downs) // 20)
        found = varied & ~keys & (np.minimum(ups, downs) <= restarts) & (ups + downs > 0)
        if not found.any():
            break
        keys |= found
        tied &= ~(rises[:, found] | falls[:, found]).any(axis=1)
    return np.nan_to_num(
        cells[:, np.flatnonzero(keys)[:MAX_KEYS]].astype(float), posinf=0, neginf=0
    )
