"""95% intervals for any metric, by the jackknife over blocks of independent units.

A row that several outer rounds test, or the rows of one patient, are one unit.
"""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from swarm_ray.core import plan

Z = 1.96
TINY = 1e-30
MOST_BLOCKS = 30
MOST_EXCESS = 5  # of the rows in the blocks, over the number that was asked for
# Outer folds share training rows, so their errors are not independent, and the delivered model is
# not theirs. benchmarks/coverage.py measures how much wider that makes an honest interval.
OUTER_FOLD_WIDENING = 1.3
ORDERED_WIDENING = 1.6  # neighbouring blocks of ordered rows are not quite independent either
# What follows ordered rows is one more stretch of them, whose score has as much luck of its own.
NEXT_STRETCH_WIDENING = 2**0.5


class Jackknife:
    def __init__(
        self, units: np.ndarray, widening: float = 1, most_rows: int = plan.MOST_JACKKNIFE_ROWS
    ) -> None:
        from scipy.special import stdtrit

        _, unit_of_row = np.unique(units, return_inverse=True)
        self.n_units = int(unit_of_row.max()) + 1
        places = np.random.default_rng(0).permutation(self.n_units)[unit_of_row]
        n_used = min(max(self.n_units * most_rows // len(units), MOST_BLOCKS), self.n_units)
        self._n_blocks = min(n_used, MOST_BLOCKS)
        self._block_of_row = np.where(places < n_used, places % self._n_blocks, -1).astype(np.int8)
        # A few huge units are thinned, or each replicate would score nearly every row. That
        # can only widen an interval, to the width that these fewer rows would have.
        used = np.flatnonzero(places < n_used)
        if (n_spare := len(used) - MOST_EXCESS * most_rows) > 0:
            self._block_of_row[np.random.default_rng(0).permutation(used)[:n_spare]] = -1
        self._n_rows = len(units)
        self._share_used = n_used / self.n_units
        self._quantile = float(stdtrit(max(self._n_blocks - 1, 1), 0.975)) * widening

    def widened(self, factor: float) -> Self:
        wider = copy(self)
        wider._quantile *= factor
        return wider

    def replicates(self) -> Iterator[np.ndarray]:
        """Masks of the rows, each without one block."""
        is_used = self._block_of_row >= 0
        return (is_used & (self._block_of_row != block) for block in range(self._n_blocks))

    def variance(self, replicates: np.ndarray) -> float:
        known = replicates[np.isfinite(replicates)]
        return float((len(known) - 1) * known.var() * self._share_used) if len(known) else 0.0

    def interval(self, value: float, replicates: np.ndarray) -> list[float]:
        reach = self._quantile * self.variance(replicates) ** 0.5
        return [value - reach, value + reach]

    def error_interval(self, error: float, replicates: np.ndarray) -> list[float]:
        """Of a mean error. On a log scale, as a few large errors make it likelier to be higher.

        Like Wilson's, it has a margin for few rows: where a model is no better than the mean, the
        replicates of 1 - R² hardly differ, though another model's would.
        """
        logs = self.interval(np.log(max(error, TINY)), np.log(np.maximum(replicates, TINY)))
        margin = Z**2 / self._n_rows
        return np.exp(np.add(logs, [-margin, margin])).tolist()

    def saving_interval(
        self, error: float, other: float, errors: np.ndarray, others: np.ndarray
    ) -> list[float]:
        """Of `other - error`, for two models' errors, which are not negative, and their replicates.

        The size of errors varies from block to block, above all under a trend, and that casts no
        doubt on which model errs less. So the saving is taken as a share of both errors together.
        """
        total, totals = max(error + other, TINY), np.maximum(errors + others, TINY)
        shares = self.interval((other - error) / total, (others - errors) / totals)
        ends, saving = np.outer(shares, self.error_interval(total, totals)), other - error
        reach = float(saving - ends.min() if saving > 0 else ends.max() - saving)  # towards zero
        return [saving - reach, saving + reach]

    def share_interval(self, share: float, replicates: np.ndarray, n_trials: float) -> list[float]:
        """Wilson's interval for a value from 0 to 1, at as many trials as its spread implies.

        Unlike a symmetric one it stays honest near 1, where a sample may show no errors at all.
        `n_trials` is the most that the rows can be worth.
        """
        spread, variance, z = share * (1 - share), self.variance(replicates), self._quantile
        implied = spread / variance if spread > 0 and variance > 0 else self.n_units
        n = max(min(implied, n_trials), 1e-3)
        centre = share + z**2 / (2 * n)
        reach = z * np.sqrt(max(spread, 0) / n + z**2 / (4 * n**2))
        return np.clip(np.array([centre - reach, centre + reach]) / (1 + z**2 / n), 0, 1).tolist()
