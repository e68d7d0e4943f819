"""Which resampling a job gets, from its settings and its rows."""

import numpy as np

from swarm_ray.config.assess import AssessOptions
from swarm_ray.errors import InputError
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.resampling.copies import exact_copies, near_copies
from swarm_ray.resampling.folds import codes, join_groups
from swarm_ray.resampling.ordered import blocks
from swarm_ray.resampling.points import Points
from swarm_ray.resampling.resampling import Resampling
from swarm_ray.resampling.serial import depends_on_order

GAP_SHARE = 0.02  # of the rows, on each side of a tested run
# Few and long, as in the method of batch means: how far the dependence reaches is hard to measure.
N_BLOCKS = 20


def choose_resampling(
    matrix: FeatureMatrix,
    y: np.ndarray,
    strata: np.ndarray,
    options: AssessOptions,
    *,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    content_keys: np.ndarray | None = None,
) -> Resampling:
    """`y` is class codes or, if float, quantities. `content_keys` hash documents or pictures."""
    n_rows, has_classes = len(y), y.dtype.kind != "f"
    _check_times(times, options)
    classes = y if has_classes else np.zeros(n_rows, dtype=np.intp)
    points = None if options.split == "shuffled" else Points(matrix)
    groups, kept_whole = _related_rows(points, classes, groups, content_keys)
    # One row stands for each group, so that a group's own rows do not count as neighbours.
    firsts = np.arange(n_rows) if groups is None else np.unique(groups, return_index=True)[1]
    also = f", keeping {kept_whole} together" if kept_whole else ""

    if times is not None or options.split == "forward":
        order = np.arange(n_rows) if times is None else times
        reason = "forward in the file's order" if times is None else "forward in time"
        units = blocks(order, round(N_BLOCKS * 1.5))  # the earliest are never tested
        if units.max() < N_BLOCKS / 2:  # too few times to resample
            units = np.arange(n_rows) if groups is None else groups
        gap = options.gap or 0
        return Resampling("time", reason + also, strata, units, order, groups, gap, has_classes)

    if options.split == "runs" or (points and depends_on_order(points, y, np.sort(firsts))):
        order = firsts if groups is None else firsts[groups]
        why = "as asked" if options.split == "runs" else "because neighbouring rows are alike"
        gap = GAP_SHARE * len(firsts) if options.gap is None else options.gap
        reason, units = f"runs of rows, {why}{also}", blocks(order, N_BLOCKS)
        return Resampling("runs", reason, strata, units, order, groups, gap, has_classes)

    if groups is None:
        return Resampling("shuffled", "shuffled folds", strata, firsts)
    return Resampling("grouped", f"folds that keep {kept_whole} together", strata, groups)


def _check_times(times: np.ndarray | None, options: AssessOptions) -> None:
    if times is None:
        return
    if options.split in ("shuffled", "runs"):
        raise InputError(f"--time splits forward in time; drop it, or drop --split {options.split}")
    if missing := np.count_nonzero(~np.isfinite(times)):
        raise InputError(f"--time is missing in {missing:,} of the rows; fill them in or drop them")


def _related_rows(
    points: Points | None,
    classes: np.ndarray,
    groups: np.ndarray | None,
    content_keys: np.ndarray | None,
) -> tuple[np.ndarray | None, str]:
    """Each row's group, if any rows must stay together, and what such rows are called."""
    names = [] if groups is None else ["each group"]
    groups = None if groups is None else codes(groups)
    found = [("copies", None if content_keys is None else codes(content_keys))]
    if points:
        distinct, copies = exact_copies(points.matrix)
        found += [("copies", copies), ("near copies", near_copies(points, distinct, classes))]
    for name, links in found:
        if links is None:
            continue
        joined = links if groups is None else join_groups(groups, links)
        if joined.max() < (len(classes) - 1 if groups is None else groups.max()):
            groups = joined
            names.append(name)
    return groups, " and ".join(dict.fromkeys(names))
