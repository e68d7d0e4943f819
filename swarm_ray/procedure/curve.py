"""The best subset that is known at each cost, or size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from swarm_ray.core.cost import Cost
from swarm_ray.core.objective import Scores
from swarm_ray.procedure.result import Summary
from swarm_ray.procedure.selection import Selection
from swarm_ray.search import SubsetSpace
from swarm_ray.search.front import records
from swarm_ray.search.guided import GuidedSpace

MOST_DROPS = 300  # features whose removal is scored, one evaluation each
_LADDER = sorted({step * 10**power for power in range(7) for step in (1, 2, 3, 5, 7)} | {4, 15})
_LARGER_POINTS = 2  # kept past the chosen size, to show whether the curve has flattened
# With prices, the curve keeps the best subset within each of these shares of the chosen cost.
_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

Evaluate = Callable[[np.ndarray], Scores]


@dataclass(frozen=True)
class Subset:
    features: np.ndarray  # indices, ascending
    score: float
    smooth: float
    cost: float  # without prices, its size

    @classmethod
    def of(cls, mask: np.ndarray, score: float, smooth: float, cost: Cost) -> "Subset":
        features = np.flatnonzero(mask)
        return cls(features, score, smooth, cost.total(features))


@dataclass(frozen=True)
class SizeCurve:
    chosen: Subset
    order: np.ndarray  # the chosen features, most important first
    subsets: list[Subset]  # the cheapest first; holds `chosen`

    def at_most(self, cost: float) -> Subset | None:
        return next((each for each in reversed(self.subsets) if each.cost <= cost), None)

    def thinned(self) -> "SizeCurve":
        """With prices there may be hundreds of points, and each takes a fit on every outer fold."""
        rungs = [self.at_most(share * self.chosen.cost) for share in _SHARES]
        costs = {each.cost for each in (self.subsets[0], *rungs, self.chosen) if each}
        return replace(self, subsets=[each for each in self.subsets if each.cost in costs])


def as_found(selection: Selection) -> SizeCurve:
    """The search's answer alone, for when there is no time to look closer."""
    point = selection.outcome.chosen
    chosen = Subset.of(point.candidate, point.score, point.smooth, selection.space.cost)
    return SizeCurve(chosen, chosen.features, [chosen])


def trace_curve(selection: Selection, evaluate: Evaluate, ranking: np.ndarray) -> SizeCurve:
    """Weigh the chosen features, and fill in the sizes that the search did not visit.

    `ranking` is a filter's; it orders the features when there are too many to drop one by one.
    """
    outcome, space, keep = selection.outcome, selection.space, selection.space.keep
    chosen, mask = as_found(selection).chosen, outcome.chosen.candidate
    size = len(chosen.features)
    order = ranking[mask[ranking]]
    dropped = order[~np.isin(order, selection.required)]
    most = min(MOST_DROPS, max(outcome.evaluations // 10, 20))
    if len(dropped) and space.min_features < size <= most:
        without = mask & (dropped[:, None] != np.arange(len(mask)))
        lost = chosen.smooth - evaluate(without).smooth
        order = np.append(selection.required, dropped[np.argsort(-lost, kind="stable")])
    kept_first = order[np.argsort(~np.isin(order, keep), kind="stable")]
    rungs = [rung for rung in _LADDER if max(len(keep), space.min_features) <= rung < size]
    prefixes = _prefixes(kept_first, rungs, space, evaluate)
    found = [
        Subset.of(each.candidate, each.score, each.smooth, space.cost)
        for each in outcome.front
        if each.size <= 10 * size
    ]
    if space.cost.is_priced:
        subsets = [*_worth_their_cost(prefixes + found, chosen, space), chosen]
    else:
        subsets = [*_best_of_each_size(prefixes, found), chosen, *_larger(found, size)]
    return SizeCurve(chosen, order, subsets)


def _prefixes(
    order: np.ndarray, sizes: list[int], space: SubsetSpace, evaluate: Evaluate
) -> list[Subset]:
    if not sizes:
        return []
    masks = np.zeros((len(sizes), space.n_features), dtype=bool)
    for mask, size in zip(masks, sizes, strict=True):
        mask[space.cost.whole(order[:size])] = True
    scores = evaluate(masks)
    figures = zip(masks, scores.score.tolist(), scores.smooth.tolist(), strict=True)
    return [Subset.of(*each, space.cost) for each in figures]


def _worth_their_cost(subsets: list[Subset], chosen: Subset, space: GuidedSpace) -> list[Subset]:
    """Those that cost less than the chosen one, and beat every cheaper one as the search judges."""

    def level(subset: Subset) -> float:
        return space.criterion(subset.score, subset.smooth)

    cheaper = [each for each in subsets if each.cost < chosen.cost]
    cheaper.sort(key=lambda each: (each.cost, -level(each)))
    return [cheaper[at] for at in records(list(map(level, cheaper)))]


def _best_of_each_size(prefixes: list[Subset], found: list[Subset]) -> list[Subset]:
    """At each rung, the better of the prefix and what the search itself found at that size."""
    by_size = {each.cost: each for each in found}
    pairs = ((prefix, by_size.get(prefix.cost, prefix)) for prefix in prefixes)
    return [own if own.smooth > prefix.smooth else prefix for prefix, own in pairs]


def _larger(found: list[Subset], size: int) -> list[Subset]:
    subsets: list[Subset] = []
    least: float = size
    for each in found:
        if 1.7 * least < each.cost and len(subsets) < _LARGER_POINTS:
            subsets.append(each)
            least = each.cost
    return subsets


def with_costs(summary: Summary, cost: Cost, curve: SizeCurve) -> Summary:
    """Where features have prices, the summary says what the selection and each point cost."""
    if cost.is_priced:
        summary["cost"] = curve.chosen.cost
        summary["budget"] = cost.budget if np.isfinite(cost.budget) else None
        for point, subset in zip(summary["curve"], curve.subsets, strict=True):
            point["cost"] = subset.cost
    return summary
