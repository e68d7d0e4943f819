"""A seeded sample of a table that does not fit in memory, drawn in two passes over it.

Every row has a random priority, close to those of its group. The sample is the rows whose
priority is below a threshold, and the first rows by priority of each class that would else be
nearly lost. Those stand for fewer rows than the others do, so they weigh less. Where there are
such rows, or no group fits, the sample is drawn again without regard to groups.
"""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.core.plan import FEWEST_OF_A_CLASS
from swarm_ray.data.cells import Cells
from swarm_ray.data.dataset import mix_bits
from swarm_ray.data.formats import Batches, ReadRequest, fitting_in_memory, gather, open_table
from swarm_ray.data.room import rows_that_fit
from swarm_ray.data.spelling import blank_missing, fold
from swarm_ray.data.stated import find_target, given_roles, stated_task
from swarm_ray.data.table import RawTable
from swarm_ray.data.target import UnclearTarget, holds_continuous
from swarm_ray.data.target_kind import MAX_CLASSES
from swarm_ray.errors import InputError

ROWS_A_CLASS = 1000  # that a rare class keeps, if it has them and there is room
_BINS = 2**20  # of the priorities, which lie between 0 and 1


@dataclass(frozen=True)
class Priorities:
    seed: int
    group: int | None  # the column's position
    spares_groups: bool  # whether a rare class's row brings its group with it, as up to 0.2.0

    def of(self, batch: RawTable, rows: np.ndarray) -> np.ndarray:
        """`rows` are the batch's row numbers in the whole table."""
        keys = rows.astype(np.uint64)
        own = self._uniform(keys)
        if self.group is None:
            return own
        cells = blank_missing(batch.cells(self.group).compact())
        names = (fold(value).encode(errors="replace") for value in cells.values)
        hashes = np.fromiter(map(zlib.crc32, names), np.uint64) | np.uint64(2**63)
        shared = self._uniform(np.where(cells.where(bool), hashes[cells.codes], keys))
        # A group shares only its bin, so that the rows of a rare class are counted one by one.
        return shared if self.spares_groups else (np.floor(shared * _BINS) + own / 2) / _BINS

    def _uniform(self, keys: np.ndarray) -> np.ndarray:
        salt = mix_bits(np.array([self.seed % 2**63 + 1], np.uint64))
        return (mix_bits(mix_bits(keys) ^ salt) >> 11) / 2**53


@dataclass(frozen=True)
class FileSample:
    priorities: Priorities
    all_rows: int
    most_rows: int
    threshold: float
    rows_below: int  # that have a priority below the threshold
    spared: np.ndarray  # the sorted priorities of the rare classes' rows
    chances: np.ndarray  # that each of those had of being drawn

    def of(self, batches: Batches) -> Batches:
        def read() -> Iterator[RawTable]:
            for batch, rows in _numbered(batches):
                priorities = self.priorities.of(batch, rows)
                kept = np.flatnonzero(
                    (priorities < self.threshold) | np.isin(priorities, self.spared)
                )
                yield replace(batch.take(kept), source_rows=rows[kept])

        return Batches(read, self.most_rows, is_sample=True)

    def weights(self, table: RawTable) -> np.ndarray | None:
        """What gives each class its true share again, if any was spared."""
        if not len(self.spared):
            return None
        assert table.source_rows is not None
        priorities = self.priorities.of(table, table.source_rows)
        places = np.searchsorted(self.spared, priorities).clip(max=len(self.spared) - 1)
        return np.where(self.spared[places] == priorities, self.threshold / self.chances[places], 1)


def read_sample(source: Any, request: ReadRequest) -> tuple[RawTable, FileSample | None]:
    """Every row if there is room; else a sample, which is announced. A frame is already held."""
    with fitting_in_memory(source):
        rows, sample = open_table(source, request), None
        may_overflow = isinstance(rows, Batches) and isinstance(source, str | os.PathLike)
        if may_overflow or request.options.max_rows:
            sample = _sample(Batches.of(rows), request)
        table = gather(sample.of(Batches.of(rows)) if sample else rows, request)
    if sample:
        table.notes.insert(0, _sample_note(table, sample))
    return table, sample


def _sample(batches: Batches, request: ReadRequest) -> FileSample | None:
    """None if there is room for every row."""
    first, options = next(iter(batches)), request.options
    n_rows = options.max_rows or rows_that_fit(first)
    if batches.most_rows <= n_rows:
        return None
    if first.is_sparse:
        raise InputError(f"{first.source} is sparse, and max_rows samples only dense tables")
    first = replace(first, notes=[], reasons={})  # what is found here is found again, and told then
    given = given_roles(first, options, set(), own_target=True)
    try:
        target = find_target(first, given)
    except UnclearTarget:  # the first rows of a sorted file hold one class
        target = len(first.names) - 1
    is_continuous = holds_continuous(first, target, options.file, stated_task(options))
    group = first.find(options.group, "--group") if options.group else None
    seed = options.seed if isinstance(options, Settings) else 0
    priorities = Priorities(seed, group, group is not None and request.release is not None)
    quota = ROWS_A_CLASS if request.takes_weights else FEWEST_OF_A_CLASS
    classes = None if is_continuous else target
    sample = _draw(batches, n_rows, priorities, classes, quota)
    if sample and group is not None:
        # Spared rows come from every group. If the others came from a few, a model would take
        # whatever is unlike those few for a sign of the rare class.
        is_uneven = len(sample.spared) and not priorities.spares_groups
        if is_uneven or not sample.rows_below:
            return _draw(batches, n_rows, Priorities(seed, None, False), classes, quota)
    return sample


def _sample_note(table: RawTable, sample: FileSample) -> str:
    rare = " Rare classes keep more of their rows, which weigh less for it."
    return (
        f"Used a random sample of {table.n_rows:,} of the {sample.all_rows:,} rows of "
        f"{table.source}. --max-rows sets its size, which by default is what fits in memory."
        + (rare if len(sample.spared) else "")
    )


def _draw(
    batches: Batches, n_rows: int, priorities: Priorities, classes: int | None, quota: int
) -> FileSample | None:
    """Of at most `n_rows`; None if the table has no more. `classes` is a column's position."""
    histogram = np.zeros(_BINS, np.int64)
    firsts: dict[str, np.ndarray] = {}
    for batch, rows in _numbered(batches):
        drawn = priorities.of(batch, rows)
        np.add.at(histogram, (drawn * _BINS).astype(np.intp), 1)
        if classes is not None:
            _keep_firsts(firsts, batch.cells(classes).compact(), drawn)
            if len(firsts) > MAX_CLASSES:
                classes, firsts = None, {}
    below = np.cumsum(histogram)
    if below[-1] <= n_rows:
        return None

    def threshold_for(size: int) -> float:
        return int(np.searchsorted(below, size, side="right")) / _BINS

    # The rare classes get at most a quarter of the sample.
    sure = threshold_for(n_rows - n_rows // 4)
    while True:
        spared, chances = _spare(firsts, quota, threshold_for(n_rows))
        bins = np.unique((spared[spared >= sure] * _BINS).astype(np.intp))
        extra = int(histogram[bins].sum()) if priorities.spares_groups else len(spared)
        if extra <= n_rows // 4:
            break
        quota //= 2
    threshold = threshold_for(n_rows - extra)
    rows_below = int(histogram[: round(threshold * _BINS)].sum())
    return FileSample(priorities, int(below[-1]), n_rows, threshold, rows_below, spared, chances)


def _numbered(batches: Batches) -> Iterator[tuple[RawTable, np.ndarray]]:
    start = 0
    for batch in batches:
        yield batch, np.arange(start, start + batch.n_rows)
        start += batch.n_rows


def _keep_firsts(firsts: dict[str, np.ndarray], labels: Cells, priorities: np.ndarray) -> None:
    """Keeps each class's lowest priorities: one more than it may be granted, to show its share."""
    by_class = np.split(priorities[np.argsort(labels.codes)], np.cumsum(labels.counts())[:-1])
    for label, drawn in zip(map(fold, labels.values), by_class, strict=True):
        if label not in ("", "?"):
            firsts[label] = np.sort(np.append(firsts.get(label, []), drawn))[
                : ROWS_A_CLASS + 1
            ].copy()


def _spare(
    firsts: dict[str, np.ndarray], quota: int, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first priorities of the classes with fewer than `quota` rows below the threshold."""
    chance_of: dict[float, float] = {}
    for drawn in firsts.values():
        reach = drawn[quota] if len(drawn) > quota else 1.0
        if reach > threshold:
            for priority in drawn[:quota].tolist():
                chance_of[priority] = max(reach, chance_of.get(priority, 0))
    spared = sorted(chance_of)
    return np.array(spared), np.array([chance_of[priority] for priority in spared])
