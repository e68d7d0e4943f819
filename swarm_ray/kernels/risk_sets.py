"""Sums over the rows that are still at risk, as Cox's likelihood and the concordance need them."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit, readonly


class RiskSets(NamedTuple):
    order: np.ndarray  # the rows, by rising time
    starts: np.ndarray  # where each run of equal times starts in `order`, and then its end

    @classmethod
    def of(cls, times: np.ndarray) -> "RiskSets":
        order = np.argsort(times, kind="stable")
        starts = np.flatnonzero(np.diff(times[order], prepend=-np.inf, append=np.inf))
        return cls(readonly(order.astype(np.uint32)), readonly(starts.astype(np.uint32)))


@helper(_nrt=False)
def expect_events(
    sets: RiskSets, events: np.ndarray, weights: np.ndarray, risks: np.ndarray, steps: np.ndarray
) -> float:
    """Turn each row's relative risk into the number of events expected of it, in place.

    Returns the sum of the logarithms of the partial likelihood's denominators. Ties are treated
    as by Efron (1977). Rows of weight 0 take no part. `steps` is (2, rows) of room to work in.
    """
    at_risk = logs = 0.0
    for run in range(len(sets.starts) - 2, -1, -1):
        n_events, event_weight, event_risk = 0, 0.0, 0.0
        for at in range(sets.starts[run], sets.starts[run + 1]):
            row = sets.order[at]
            weight = weights[row] * events[row]
            at_risk += weights[row] * risks[row]
            n_events += weight > 0
            event_weight, event_risk = event_weight + weight, event_risk + weight * risks[row]
        hazard = spared = 0.0
        for earlier in range(n_events):  # each tied event in turn, with so many already gone
            share, mean_weight = earlier / n_events, event_weight / n_events
            denominator = at_risk - share * event_risk
            logs += mean_weight * np.log(denominator)
            hazard += mean_weight / denominator
            spared += mean_weight / denominator * share
        steps[0, run], steps[1, run] = hazard, spared
    cumulative = 0.0
    for run in range(len(sets.starts) - 1):
        cumulative += steps[0, run]
        for at in range(sets.starts[run], sets.starts[run + 1]):
            row = sets.order[at]
            risks[row] *= cumulative - events[row] * steps[1, run]
    return logs


@jit
def count_pairs(
    sets: RiskSets, events: np.ndarray, weights: np.ndarray, ranks: np.ndarray
) -> tuple[float, float]:
    """The weight of the pairs that the risks' `ranks` put in the right order, and that of all.

    A pair is an event and a row that outlasts it, or is censored at its time. Equal risks count
    half. A Fenwick tree holds the weight of the later rows at each rank.
    """
    tree, right, pairs, later = np.zeros(len(ranks) + 1), 0.0, 0.0, 0.0
    for run in range(len(sets.starts) - 2, -1, -1):
        rows = sets.order[sets.starts[run] : sets.starts[run + 1]]
        for kind in (0, 1):  # the censored rows, and then the events
            for row in rows:
                if kind and events[row]:
                    lower = _weight_below(tree, ranks[row]) + _weight_below(tree, ranks[row] + 1)
                    right, pairs = right + weights[row] * lower / 2, pairs + weights[row] * later
            for row in rows:
                if events[row] == kind:
                    place, later = ranks[row] + 1, later + weights[row]
                    while place < len(tree):
                        tree[place] += weights[row]
                        place += place & -place
    return right, pairs


@helper(_nrt=False)
def _weight_below(tree: np.ndarray, rank: int) -> float:
    total = 0.0
    while rank:
        total += tree[rank]
        rank &= rank - 1
    return total
