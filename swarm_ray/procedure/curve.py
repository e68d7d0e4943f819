"""How much each selected feature matters, and the best subset known at each size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarm_ray.core.objective import Scores
from swarm_ray.engine import Outcome
from swarm_ray.procedure.selection import Selection

MOST_DROPS = 300  # features whose removal is scored, one evaluation each
_LADDER = sorted({step * 10**power for power in range(7) for step in (1, 2, 3, 5, 7)} | {4, 15})
_LARGER_POINTS = 2  # kept past the chosen size, to show whether the curve has flattened

Evaluate = Callable[[np.ndarray], Scores]


@dataclass(frozen=True)
class Subset:
    features: np.ndarray  # indices, ascending
    score: float
    smooth: float


@dataclass(frozen=True)
class SizeCurve:
    chosen: Subset
    order: np.ndarray  # the chosen features, most important first
    subsets: list[Subset]  # by size; holds `chosen`

    def at_most(self, size: int) -> Subset | None:
        return next((each for each in reversed(self.subsets) if len(each.features) <= size), None)


def as_found(outcome: Outcome) -> SizeCurve:
    """The search's answer alone, for when there is no time to look closer."""
    point = outcome.chosen
    chosen = Subset(np.flatnonzero(point.candidate), point.score, point.smooth)
    return SizeCurve(chosen, chosen.features, [chosen])


def trace_curve(selection: Selection, evaluate: Evaluate, ranking: np.ndarray) -> SizeCurve:
    """Weigh the chosen features, and fill in the sizes that the search did not visit.

    `ranking` is a filter's; it orders the features when there are too many to drop one by one.
    """
    outcome, keep = selection.outcome, selection.space.keep
    chosen, mask = as_found(outcome).chosen, outcome.chosen.candidate
    size = len(chosen.features)
    order = ranking[mask[ranking]]
    dropped = order[~np.isin(order, selection.required)]
    most = min(MOST_DROPS, max(outcome.evaluations // 10, 20))
    if len(dropped) and selection.space.min_features < size <= most:
        without = mask & (dropped[:, None] != np.arange(len(mask)))
        lost = chosen.smooth - evaluate(without).smooth
        order = np.append(selection.required, dropped[np.argsort(-lost, kind="stable")])
    kept_first = order[np.argsort(~np.isin(order, keep), kind="stable")]
    rungs = [
        rung for rung in _LADDER if max(len(keep), selection.space.min_features) <= rung < size
    ]
    smaller = _best_of_each_size(outcome, _prefixes(kept_first, rungs, len(mask), evaluate), size)
    return SizeCurve(chosen, order, [*smaller, chosen, *_larger(outcome, size)])


def _prefixes(order: np.ndarray, sizes: list[int], width: int, evaluate: Evaluate) -> list[Subset]:
    if not sizes:
        return []
    masks = np.zeros((len(sizes), width), dtype=bool)
    for mask, size in zip(masks, sizes, strict=True):
        mask[order[:size]] = True
    scores = evaluate(masks)
    figures = zip(masks, scores.score.tolist(), scores.smooth.tolist(), strict=True)
    return [Subset(np.flatnonzero(mask), score, smooth) for mask, score, smooth in figures]


def _best_of_each_size(outcome: Outcome, prefixes: list[Subset], below: int) -> list[Subset]:
    """At each rung, the better of the prefix and what the search itself found at that size."""
    found = {point.size: point for point in outcome.front if point.size < below}
    subsets = []
    for prefix in prefixes:
        point = found.get(len(prefix.features))
        if point and point.smooth > prefix.smooth:
            prefix = Subset(np.flatnonzero(point.candidate), point.score, point.smooth)
        subsets.append(prefix)
    return subsets


def _larger(outcome: Outcome, size: int) -> list[Subset]:
    subsets: list[Subset] = []
    least = size
    for point in outcome.front:
        if 1.7 * least < point.size <= 10 * size and len(subsets) < _LARGER_POINTS:
            subsets.append(Subset(np.flatnonzero(point.candidate), point.score, point.smooth))
            least = point.size
    return subsets
