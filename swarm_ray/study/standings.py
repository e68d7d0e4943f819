"""The tables of a study that rank its algorithms over all data sets, and the verdict."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.study.results import LOWER_IS_BETTER, MEASURES, Results
from swarm_ray.study.statistics import LEVEL, Comparison, compare_means, sets_needed
from swarm_ray.study.summaries import footnotes, heading
from swarm_ray.study.table import Best, Table


@dataclass(frozen=True)
class Standings:
    verdict: str
    tables: list[Table]


def standings(results: Results, classifier: str) -> Standings | None:
    """None unless two algorithms finished on the same set and seed."""
    algorithms, means = results.comparable_means(classifier)
    if len(algorithms) < 2 or not len(means):
        return None
    comparison = compare_means(means if results.measure in LOWER_IS_BETTER else -means)
    labels = [results.label(algorithm) for algorithm in algorithms]
    kind = "function" if results.study.file.functions else "data set"
    basis = f"{MEASURES[results.measure]} on {len(means)} {kind}{'s' * (len(means) > 1)}"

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
    duels = [
        [
            labels[duel.first],
            labels[duel.second],
            f"{duel.wins}/{duel.ties}/{duel.losses}",
            f"{duel.p:.3g}",
            (Best if duel.holm_p < LEVEL else str)(f"{duel.holm_p:.3g}"),
        ]
        for duel in comparison.duels
    ]
    rank_header = ["Algorithm", "Mean rank"]
    duel_header = ["Algorithm", "Against", "Win/tie/loss", "Wilcoxon p", "Holm p"]
    tables = [
        Table(heading(f"ranks by {basis}", classifier), rank_header, ranks, 1, friedman + notes),
        Table(heading(f"pairs by {basis}", classifier), duel_header, duels, 2, notes),
    ]
    opening = f"With {classifier}, by" if classifier else "By"
    return Standings(f"{opening} {basis}, {_finding(comparison, algorithms, len(means))}.", tables)


def _finding(comparison: Comparison, names: list[str], n_sets: int) -> str:
    ranks = comparison.mean_ranks
    best, *equals = np.flatnonzero(ranks == ranks.min())
    if equals:
        return f"{' and '.join(names[at] for at in (best, *equals))} share the best mean rank"
    beaten = [
        names[duel.first + duel.second - best]
        for duel in comparison.duels
        if duel.holm_p < LEVEL and best == (duel.first if duel.wins > duel.losses else duel.second)
    ]
    lead = f"its lead over {', '.join(beaten)} is" if beaten else "its lead is not"
    rank = f"{names[best]} has the best mean rank ({ranks[best]:.2f})"
    finding = f"{rank}; {lead} significant at {LEVEL:.0%}"
    if not beaten and n_sets < (needed := sets_needed(len(names))):
        return f"{finding}. With {len(names)} algorithms, that takes at least {needed} sets"
    return finding
