"""What a model of two classes finds and misses on the held-out rows, at each threshold."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swarm_ray.learners.decision import FinalModel
from swarm_ray.procedure.assessment import Evidence
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.report.chart import BLUE, GREEN, GREY, Axis, Chart, Series
from swarm_ray.report.verdict import Detections, rounded_detections


class Outcome(NamedTuple):
    """Of one threshold. Counts are of rows, and the other figures follow the rows' weights."""

    threshold: float
    counts: Detections
    recall: float
    precision: float | None  # None if no row is called
    specificity: float


class Thresholds(NamedTuple):
    outcomes: list[Outcome]  # the lowest threshold first
    own: Outcome  # one of them: the run's own calls, as the headline counts them
    trade_off: Chart
    decision_curve: Chart | None  # it needs probabilities


def thresholds(evidence: Evidence, model: FinalModel) -> Thresholds | None:
    """None unless there are two classes, and both were tested."""
    if (positive := evidence.task.positive) is None:
        return None
    is_positive, weights = evidence.y == positive, evidence.target.row_weights
    positives, negatives = weights[is_positive].sum(), weights[~is_positive].sum()
    if not (positives and negatives):
        return None
    answer, rounds = evidence.answer(SELECTED), len(evidence.y) / evidence.n_rows
    scores, are_chances = answer.scores[:, positive], model.fitted.has_probabilities
    tallies = is_positive, ~is_positive, weights * is_positive, weights * ~is_positive

    def outcomes_at(steps: list[float], reached: np.ndarray) -> Iterator[Outcome]:
        """`reached` is how many of these rising thresholds each row is called at."""
        by_step = (np.bincount(reached, each, len(steps) + 1)[1:] for each in tallies)
        called = (each[::-1].cumsum()[::-1].tolist() for each in by_step)
        for step, hits, alarms, found, false in zip(steps, *called, strict=True):
            counts = rounded_detections(hits, is_positive.sum(), alarms, rounds)
            precision = found / (found + false) if found + false else None
            yield Outcome(step, counts, found / positives, precision, 1 - false / negatives)

    (own,) = outcomes_at([_own_threshold(model, positive)], 1 * (answer.predicted == positive))
    steps = sorted(_round_thresholds(scores, is_positive, are_chances) - {own.threshold})
    others = outcomes_at(steps, np.searchsorted(steps, scores, "right"))
    outcomes = sorted([*others, own], key=lambda each: each.threshold)
    steps = [each.threshold for each in outcomes]
    x = Axis.over("Threshold", steps)
    series = [
        Series("found (recall)", steps, [each.recall for each in outcomes], BLUE),
        Series("calls that are right", steps, [each.precision for each in outcomes], GREEN),
    ]
    trade_off = Chart(x, Axis.over("Share", [0, 1], True, 4), series, own.threshold)
    prevalence = positives / (positives + negatives)
    curve = _decision_curve(outcomes, prevalence, x, own.threshold) if are_chances else None
    return Thresholds(outcomes, own, trade_off, curve)


def _own_threshold(model: FinalModel, positive: int) -> float:
    decision = model.decision
    if decision.threshold is not None:
        return decision.threshold
    if decision.factors:
        return decision.factors[1 - positive] / sum(decision.factors)
    return 0.5 if model.fitted.has_probabilities else 0


def _round_thresholds(scores: np.ndarray, is_positive: np.ndarray, are_chances: bool) -> set[float]:
    """Whole percents, and finer steps where a rare class has its scores below one percent."""
    quantiles = np.quantile(scores[is_positive], np.linspace(0, 1, 21))
    if are_chances:
        percents = np.arange(1, np.clip(np.ceil(100 * scores.max()), 1, 99) + 1) / 100
        steps = np.append(percents, quantiles[(quantiles > 0) & (quantiles < 0.01)])
    else:
        steps = np.append(quantiles, np.linspace(scores.min(), scores.max(), 60))
    return {float(f"{step:.2g}") for step in steps}


def _decision_curve(outcomes: list[Outcome], prevalence: float, x: Axis, own: float) -> Chart:
    """Net benefit (Vickers and Elkin, 2006): finds, less false alarms at the threshold's odds."""
    steps, recall, specificity = np.array(
        [(each.threshold, each.recall, each.specificity) for each in outcomes if each.threshold < 1]
    ).T
    harm = (1 - prevalence) * steps / (1 - steps)
    benefit = prevalence * recall - harm * (1 - specificity)
    series = [
        Series("the model", steps, 100 * benefit, BLUE),
        Series("call every row", steps, 100 * (prevalence - harm), GREEN, "dashed"),
        Series("call none", steps, 0 * steps, GREY, "dashed"),
    ]
    y = Axis.over("Net finds in 100 rows", [-15 * prevalence, 100 * prevalence])
    return Chart(x, y, series, own)
