"""The rule by which a set of rows is split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from swarm_ray.core.objective import Splits
from swarm_ray.resampling.folds import holdout, join_groups, stratified_folds
from swarm_ray.resampling.ordered import (
    blocks,
    earlier_rows,
    every_run,
    forward_splits,
    run_splits,
)

NEVER_TESTED = 0.4  # the earliest share of the rows, which forward folds only train on


@dataclass(frozen=True)
class Resampling:
    """Splits hold rising row numbers. A split may leave rows out, and a row may never be tested."""

    kind: Literal["shuffled", "grouped", "runs", "time"]
    reason: str  # which split and why, as a phrase for the headline
    strata: np.ndarray  # codes that each fold should hold in equal shares
    units: np.ndarray  # rows with the same number are one piece of evidence
    # For runs and time, whose units are blocks of rows and so cannot be the groups:
    order: np.ndarray | None = None  # each row's time, or its group's place in the file
    groups: np.ndarray | None = None  # rows with the same number are never on both sides
    gap: float = 0  # how far in `order` training keeps from the tested rows
    strata_are_classes: bool = True  # if so, every training fold needs two of them
    # If some rows were interpolated: each row's two parents. An original is its own, twice.
    parents: np.ndarray | None = None
    takes_weights: bool = True  # if not, a sample of the rows must not favour rare classes

    def take(self, rows: np.ndarray) -> "Resampling":
        """The same rule, for these rows alone."""
        arrays = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    def folds(self, n_folds: int, seed: int, repeats: int = 1) -> Splits:
        """At most `n_folds` a round. Ordered rows have one round, as a second would be the same."""
        if self.parents is not None:
            return self._of_originals(lambda originals: originals.folds(n_folds, seed, repeats))
        if self.order is None:
            return stratified_folds(self.strata, n_folds, seed, self.units, repeats)
        start = NEVER_TESTED if self.kind == "time" else 0
        return self._ordered(np.linspace(start, 1, n_folds + 1), seed)

    def holdout(self, share: float, seed: int) -> Splits:
        """One split. Of ordered rows, it tests the last."""
        if self.parents is not None:
            return self._of_originals(lambda originals: originals.holdout(share, seed))
        if self.order is None:
            return holdout(self.strata, share, seed, self.units)
        return self._ordered(np.array([1 - share, 1]), seed)

    def cross_fitting(self, n_folds: int, seed: int) -> Splits:
        """For an encoder that sees the target. Each row is in the second part of one split.

        The first part has only rows that might be trained on when that row is tested, and it may
        be empty.
        """
        if self.kind == "time":
            assert self.order is not None
            return earlier_rows(self.order, self.groups, self.gap, 2 * n_folds, seed)
        units = self.units
        if self.parents is not None:  # an interpolated row goes with its first parent
            units = join_groups(units, self.parents[:, 0])
        if self.order is not None and self.parents is None:
            classes = self.strata if self.strata_are_classes else None
            return every_run(self.order, classes, np.linspace(0, 1, n_folds + 1), self.gap)
        return stratified_folds(self.strata, n_folds, seed, units if np.ptp(units) else None)

    def periods(self, count: int) -> np.ndarray | None:
        """Each row's period, from 0, of at most `count`. None if the rows have no order."""
        return None if self.order is None else blocks(self.order, count)

    def _of_originals(self, split: Callable[["Resampling"], Splits]) -> Splits:
        """An interpolated row is never tested, and is trained on only with both its parents."""
        assert self.parents is not None
        originals = np.flatnonzero(self.parents[:, 0] == self.parents[:, 1])
        splits = []
        for train, test in split(replace(self, parents=None).take(originals)):
            withheld = self.parents[np.delete(originals, train), 0]
            trained = ~np.isin(self.parents, withheld).any(axis=1)
            splits.append((np.flatnonzero(trained), originals[test]))
        return splits

    def _ordered(self, edges: np.ndarray, seed: int) -> Splits:
        assert self.order is not None
        classes = self.strata if self.strata_are_classes else None
        if self.kind == "time":
            return forward_splits(self.order, classes, self.groups, edges, self.gap, seed)
        return run_splits(self.order, classes, edges, self.gap)
