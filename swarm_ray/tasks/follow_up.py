"""Times to an event, with right censoring, and the estimators of survival analysis.

A target `y` holds each row's time, with a minus sign if the row is censored. So it is one array of
floats, like any other numeric target. A row that is censored at time 0 is -0.0.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.risk_sets import RiskSets, count_pairs


def signed_times(times: np.ndarray, events: np.ndarray) -> np.ndarray:
    return np.copysign(times, np.where(events, 1.0, -1.0))


def has_event(y: np.ndarray) -> np.ndarray:
    return ~np.signbit(y)


class StepCurve(NamedTuple):
    times: np.ndarray  # rising
    values: np.ndarray  # before the first time, and then from each time on

    def at(self, times: np.ndarray | float) -> np.ndarray:
        return self.values[np.searchsorted(self.times, times, side="right")]

    def thinned(self, count: int) -> "StepCurve":
        """With at most so many steps, among them the last."""
        kept = np.arange(len(self.times))[::-1][:: len(self.times) // count + 1][::-1]
        return StepCurve(self.times[kept], self.values[np.append(0, kept + 1)])


def _hazards(y: np.ndarray, weights: np.ndarray) -> StepCurve:
    """At each time with an event, the events over all who were still followed."""
    times, place = np.unique(np.abs(y), return_inverse=True)
    events = np.bincount(place, weights * has_event(y))
    at_risk = np.cumsum(np.bincount(place, weights)[::-1])[::-1]
    return StepCurve(times[events > 0], np.append(0, (events / at_risk)[events > 0]))


def cumulative_hazard(y: np.ndarray, weights: np.ndarray, risks: np.ndarray) -> StepCurve:
    """For a relative risk of 1. As in Efron's likelihood, tied events leave one after another.

    Breslow's estimate keeps them all at risk, and so promises too much where many times are tied.
    """
    times, place = np.unique(np.abs(y), return_inverse=True)
    at_risk = np.cumsum(np.bincount(place, weights * risks)[::-1])[::-1]
    events = np.flatnonzero(has_event(y))[np.argsort(place[has_event(y)])]
    places, first, tie, n_tied = np.unique(place[events], True, True, True)
    share_gone = (np.arange(len(events)) - first[tie]) / n_tied[tie]
    remaining = at_risk[places][tie] - share_gone * np.bincount(tie, (weights * risks)[events])[tie]
    hazards = np.bincount(tie, weights[events]) / n_tied * np.bincount(tie, 1 / remaining)
    return StepCurve(times[places], np.append(0, np.cumsum(hazards)))


def kaplan_meier(y: np.ndarray, weights: np.ndarray) -> StepCurve:
    times, hazards = _hazards(y, weights)
    return StepCurve(times, np.cumprod(1 - hazards).clip(0))


def brier_at(horizon: float, y: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> float:
    """Of the chances of surviving so long (Graf and others, 1999).

    Rows that were censored before then have no outcome, and the others count for them.
    """
    times, place = np.unique(np.abs(y), return_inverse=True)
    events = np.bincount(place, weights * has_event(y))
    at_risk = np.cumsum(np.bincount(place, weights)[::-1])[::-1]
    # Where times are tied the events come first, so their rows can no longer be censored.
    surviving = np.cumprod(np.append(1, 1 - events / at_risk))
    followed = (at_risk / weights.sum() / surviving[:-1])[place]
    has_failed = has_event(y) & (np.abs(y) <= horizon)
    has_lasted = (np.abs(y) >= horizon) & ~has_failed
    errors = np.sum((weights * chances**2 / followed)[has_failed]) / weights.sum()
    if has_lasted.any():
        share = surviving[times.searchsorted(horizon, "right")]
        errors += share * np.average((1 - chances[has_lasted]) ** 2, weights=weights[has_lasted])
    return float(errors)


def martingale_residuals(y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each row's events less those expected of anyone by its time: the log-rank test's scores."""
    times, hazards = _hazards(y, np.ones(len(y)) if weights is None else weights)
    return has_event(y) - StepCurve(times, np.cumsum(hazards)).at(np.abs(y))


def concordance(y: np.ndarray, risks: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Harrell's C for each row of `risks`; a half if no two rows can be compared."""
    if (risks == risks[:, :1]).all():  # as the baseline's are; every pair is then a tie
        return np.full(len(risks), 0.5)
    sets, events = RiskSets.of(np.abs(y)), has_event(y)
    weights = readonly(np.ones(len(y)) if weights is None else np.ascontiguousarray(weights, float))
    counted = (count_pairs(sets, events, weights, np.sort(own).searchsorted(own)) for own in risks)
    return np.array([right / pairs if pairs else 0.5 for right, pairs in counted])
