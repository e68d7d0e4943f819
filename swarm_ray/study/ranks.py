"""The tables of a study that rank its algorithms over all data sets, and the verdict."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.errors import counted
from swarm_ray.study.results import Results
from swarm_ray.study.statistics import LEVEL, RankTests, compare_means, sets_needed
from swarm_ray.study.summaries import footnotes, heading
from swarm_ray.study.table import Best, ResultTable


@dataclass(frozen=True)
class MeanRanks:
    verdict: str
    tables: list[ResultTable]


def rank_algorithms(results: Results, learner: str) -> MeanRanks | None:
    """None unless two algorithms finished on the same set and seed."""
    algorithms, means = results.comparable_means(learner)
    if len(algorithms) < 2 or not len(means):
        return None
    comparison = compare_means(means if results.measure.lower_is_better else -means)
    labels = [results.label(algorithm) for algorithm in algorithms]
    kind = "function" if results.study.file.functions else "data set"
    basis = f"{results.measure.name} on {counted(len(means), kind)}"

    notes = footnotes(results)
    if results.failures:
        notes.append("Only the sets and seeds that all these algorithms finished are counted.")
    ranks = [
        [labels[at], f"{comparison.mean_ranks[at]:.2f}"]
        for at in np.argsort(comparison.mean_ranks, kind="stable")
    ]
    friedman = (
        [] if comparison.friedman_p is None else [f"Friedman: p = {comparison.friedman_p:.3g}."]
    )
    pairs = [
        [
            labels[test.first],
            labels[test.second],
            f"{test.wins}/{test.ties}/{test.losses}",
            f"{test.p:.3g}",
            (Best if test.holm_p < LEVEL else str)(f"{test.holm_p:.3g}"),
        ]
        for test in comparison.paired_tests
    ]
    rank_header = ["Algorithm", "Mean rank"]
    pair_header = ["Algorithm", "Against", "Win/tie/loss", "Wilcoxon p", "Holm p"]
    tables = [
        ResultTable(heading(f"ranks by {basis}", learner), rank_header, ranks, 1, friedman + notes),
        ResultTable(heading(f"pairs by {basis}", learner), pair_header, pairs, 2, notes),
    ]
    opening = f"With {learner}, by" if learner else "By"
    return MeanRanks(f"{opening} {basis}, {_finding(comparison, algorithms, len(means))}.", tables)


def _finding(comparison: RankTests, names: list[str], n_sets: int) -> str:
    ranks = comparison.mean_ranks
    best, *equals = np.flatnonzero(ranks == ranks.min())
    if equals:
        return f"{' and '.join(names[at] for at in (best, *equals))} share the best mean rank"
    beaten = [
        names[test.first + test.second - best]
        for test in comparison.paired_tests
        if test.holm_p < LEVEL and best == (test.first if test.wins > test.losses else test.second)
    ]
    lead = f"its lead over {', '.join(beaten)} is" if beaten else "its lead is not"
    rank = f"{names[best]} has the best mean rank ({ranks[best]:.2f})"
    finding = f"{rank}; {lead} significant at {LEVEL:.0%}"
    if not beaten and n_sets < (needed := sets_needed(len(names))):
        return f"{finding}. With {len(names)} algorithms, that takes at least {needed} sets"
    return finding
