"""The rule by which a set of rows is split."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from swarm_ray.config.assess import AssessOptions
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.objective import Splits
from swarm_ray.resampling.folds import holdout, join_groups, stratified_folds


@dataclass(frozen=True)
class Resampling:
    kind: Literal["shuffled", "grouped", "runs", "time"]
    reason: str  # which split and why, as a phrase for the headline
    strata: np.ndarray  # codes that each fold should hold in equal shares
    units: np.ndarray  # rows with the same number are one piece of evidence, and stay together

    def take(self, rows: np.ndarray) -> "Resampling":
        """The same rule, for these rows alone."""
        return replace(self, strata=self.strata[rows], units=self.units[rows])

    def folds(self, n_folds: int, seed: int, repeats: int = 1) -> Splits:
        return stratified_folds(self.strata, n_folds, seed, self.units, repeats)

    def holdout(self, share: float, seed: int) -> Splits:
        return holdout(self.strata, share, seed, self.units)

    def sample(self, count: int, seed: int) -> np.ndarray:
        """About `count` rows, in rising order. A rare stratum keeps some."""
        shuffled = np.random.default_rng(seed).permutation(len(self.strata))
        firsts = shuffled[np.unique(self.strata[shuffled], return_index=True)[1]]
        return np.union1d(shuffled[:count], firsts)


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
    if content_keys is not None and len(np.unique(content_keys)) < len(y):
        groups = content_keys if groups is None else join_groups(groups, content_keys)
    if groups is None:
        return Resampling("shuffled", "shuffled folds", strata, np.arange(len(y)))
    units = np.unique(groups, return_inverse=True)[1]
    return Resampling("grouped", "folds that keep each group whole", strata, units)
