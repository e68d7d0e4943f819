"""Which resampling a job gets, from its settings and its rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from swarm_ray.config.assess import AssessOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.errors import InputError
from swarm_ray.resampling.copies import exact_copies
from swarm_ray.resampling.folds import codes, join_groups
from swarm_ray.resampling.interpolated import find_parents
from swarm_ray.resampling.near_copies import near_copies
from swarm_ray.resampling.ordered import blocks
from swarm_ray.resampling.points import Points
from swarm_ray.resampling.resampling import NEVER_TESTED, Resampling
from swarm_ray.resampling.serial import depends_on_order
from swarm_ray.tasks import Target

GAP_SHARE = 0.03  # of the rows, on each side of a tested run
# Few and long, as in the method of batch means: how far the dependence reaches is hard to measure.
N_BLOCKS = 20


def choose_resampling(
    matrix: FeatureMatrix,
    target: Target,
    options: AssessOptions,
    *,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    content_keys: np.ndarray | None = None,
) -> Resampling:
    """`content_keys` hash documents or pictures."""
    _check_times(times, options)
    points = None if options.split == "shuffled" else Points(matrix)
    related = _related_rows(points, target, groups, content_keys)
    groups, every_row = related.groups, np.arange(len(target))
    units = every_row if groups is None else groups
    resampling = partial(
        Resampling,
        strata=target.strata,
        groups=groups,
        strata_are_classes=bool(target.task.n_classes),
        parents=related.parents,
    )
    also = f", with {related.phrase}" if related.phrase else ""

    if times is not None or options.split == "forward":
        order = every_row if times is None else times
        reason = "forward in the file's order" if times is None else "forward in time"
        periods = blocks(order, round(N_BLOCKS / (1 - NEVER_TESTED)))
        if periods.max() >= N_BLOCKS / 2:  # else there are too few times to resample
            units = periods
        return resampling("time", reason + also, units=units, order=order, gap=options.gap or 0)

    # One row stands for each group, so that a group's own rows do not count as neighbours.
    firsts = every_row if groups is None else np.unique(groups, return_index=True)[1]
    distinct = np.sort(firsts[related.is_original[firsts]])
    examined = distinct[~related.is_blank[distinct]]
    if options.split == "runs" or (points and depends_on_order(points, target, examined)):
        why = "as asked" if options.split == "runs" else "because neighbouring rows are alike"
        order = firsts[units]
        gap = GAP_SHARE * len(distinct) if options.gap is None else options.gap
        reason = f"runs of rows, {why}{also}"
        return resampling("runs", reason, units=blocks(order, N_BLOCKS), order=order, gap=gap)

    if related.phrase:
        return resampling("grouped", f"folds with {related.phrase}", units=units)
    return resampling("shuffled", "shuffled folds", units=units)


def _check_times(times: np.ndarray | None, options: AssessOptions) -> None:
    if times is None:
        return
    if options.split in ("shuffled", "runs"):
        raise InputError(f"--time splits forward in time; drop it, or drop --split {options.split}")
    if missing := np.count_nonzero(~np.isfinite(times)):
        raise InputError(f"--time is missing in {missing:,} of the rows; fill them in or drop them")


class _Related(NamedTuple):
    groups: np.ndarray | None  # if any rows must stay together
    parents: np.ndarray | None  # if any rows were interpolated
    is_original: np.ndarray
    is_blank: np.ndarray
    phrase: str  # what is done about them; empty if no rows are related


def _related_rows(
    points: Points | None,
    target: Target,
    groups: np.ndarray | None,
    content_keys: np.ndarray | None,
) -> _Related:
    y, classes = target.y, target.classes
    parents, is_original = None, np.ones(len(y), dtype=bool)
    is_blank, found = ~is_original, []
    if points:
        distinct, copies, is_blank = exact_copies(points, y, classes)
        parents = find_parents(points, distinct, classes)
        if parents is not None:
            is_original = parents[:, 0] == parents[:, 1]
        near = near_copies(points, distinct[is_original[distinct]], classes)
        found = [("copies", copies), ("near copies", near)]
    if content_keys is not None:
        keys = np.where(is_blank, len(y) + np.arange(len(y)), codes(content_keys))
        found.insert(0, ("copies", codes(keys)))

    names = [] if groups is None else ["each group"]
    groups = None if groups is None else codes(groups)
    for name, links in found:
        if links is None:
            continue
        joined = links if groups is None else join_groups(groups, links)
        if groups is not None and _chains(groups, joined):
            continue
        if joined.max() < (len(y) - 1 if groups is None else groups.max()):
            groups = joined
            names.append(name)
    phrases = [" and ".join(dict.fromkeys(names)) + " kept together"] if names else []
    if parents is not None:
        phrases.append("interpolated rows never tested")
    return _Related(groups, parents, is_original, is_blank, " and ".join(phrases))


def _chains(groups: np.ndarray, joined: np.ndarray) -> bool:
    """Whether joining made one group so large that the rows could no longer be split."""
    before, after = np.bincount(groups).max(), np.bincount(joined).max()
    return bool(after > max(len(groups) / 2, 1.5 * before))
