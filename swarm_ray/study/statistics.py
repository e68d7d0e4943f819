"""Algorithms compared over data sets, each set counting once (Demšar's procedure)."""

import math
from dataclasses import dataclass
from itertools import combinations, count

import numpy as np
from scipy import stats

LEVEL = 0.05


@dataclass(frozen=True)
class PairedTest:
    first: int
    second: int
    wins: int  # sets on which the first is better
    ties: int
    losses: int
    p: float  # two-sided Wilcoxon signed-rank test
    holm_p: float  # corrected for all the pairs


@dataclass(frozen=True)
class RankTests:
    mean_ranks: np.ndarray  # 1 is the best
    friedman_p: float | None  # needs three algorithms and two sets
    paired_tests: list[PairedTest]


def compare_means(costs: np.ndarray) -> RankTests:
    """`costs` has a row for each set and a column for each algorithm. Lower is better."""
    costs = without_noise(costs)
    n_sets, n_algorithms = costs.shape
    friedman_p = None
    if n_sets >= 2 and n_algorithms >= 3:
        all_tied = (costs == costs[:, :1]).all()
        friedman_p = 1.0 if all_tied else float(stats.friedmanchisquare(*costs.T).pvalue)
    pairs = list(combinations(range(n_algorithms), 2))
    leads = [without_noise(costs[:, second] - costs[:, first]) for first, second in pairs]
    p_values = [
        float(stats.wilcoxon(lead[lead != 0]).pvalue) if lead.any() else 1.0 for lead in leads
    ]
    paired_tests = [
        PairedTest(*pair, int(sum(lead > 0)), int(sum(lead == 0)), int(sum(lead < 0)), p, corrected)
        for pair, lead, p, corrected in zip(pairs, leads, p_values, holm(p_values), strict=True)
    ]
    return RankTests(stats.rankdata(costs, axis=1).mean(axis=0), friedman_p, paired_tests)


def sets_needed(n_algorithms: int) -> int:
    """With fewer, not even a win on every set stays significant after Holm's correction."""
    pairs = math.comb(n_algorithms, 2)
    return next(n_sets for n_sets in count(1) if pairs * 2 / 2**n_sets < LEVEL)


def holm(p_values: list[float]) -> list[float]:
    """Holm's step-down correction."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected.tolist()


def without_noise(values: np.ndarray) -> np.ndarray:
    """To ten digits, so that the order of a sum cannot break a tie."""
    return np.reshape([float(f"{each:.9e}") for each in np.ravel(values)], np.shape(values))
