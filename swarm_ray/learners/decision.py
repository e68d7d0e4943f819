"""The last step of a model: from scores to a class, or from a risk to a chance of surviving."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.errors import InputError
from swarm_ray.kernels.loss_terms import LARGEST_OUTPUT
from swarm_ray.learners.learner import Fitted, Learner
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Prediction
from swarm_ray.tasks.follow_up import StepCurve

# A calibrated probability is divided by its class's share to this power. A power of 1 is optimal
# for the mean recall. The others also count false alarms, and do best about halfway.
_BALANCE = dict.fromkeys(["balanced_accuracy", "recall_macro", "recall"], 1.0) | dict.fromkeys(
    ["f1", "f1_macro", "jaccard", "jaccard_macro", "matthews_corrcoef"], 0.5
)


def class_factors(problem: Problem) -> np.ndarray | None:
    """What calibrated probabilities are multiplied by, for the metric's best class to lead."""
    if not isinstance(problem.metric, str) or problem.metric not in _BALANCE:
        return None
    totals = np.bincount(problem.y, problem.weights, problem.task.n_classes)
    return (
        np.where(totals > 0, totals.max() / np.maximum(totals, 1e-300), 1)
        ** _BALANCE[problem.metric]
    )


@dataclass(frozen=True)
class Decision:
    """With neither `factors` nor a `threshold`, the model's own prediction stands."""

    factors: list[float] | None = None  # on each class's probability
    threshold: float | None = None  # from this score of the positive class on, it is predicted
    positive: int = 1
    horizon: float | None = None  # if the model gives risks: the time to give the chances for
    # Their baseline's cumulative hazard, as a `StepCurve`'s times and values, if it is known.
    hazard: tuple[list[float], list[float]] | None = None

    @property
    def hazard_by_horizon(self) -> float:
        assert self.horizon is not None
        return (
            float(StepCurve(*map(np.array, self.hazard)).at(self.horizon))
            if self.hazard
            else np.nan
        )

    def at_horizon(self, horizon: float) -> "Decision":
        if not self.hazard:
            raise InputError("a horizon needs a run with --event, and auto, boosting or cox")
        if not 0 <= horizon <= (longest := self.hazard[0][-1]):
            raise InputError(f"the horizon must be from 0 to {longest:g}, the longest follow-up")
        return replace(self, horizon=horizon)

    def apply(self, answer: Prediction) -> Prediction:
        scores = answer.scores
        if self.horizon is not None:
            risks = np.exp(np.minimum(scores, LARGEST_OUTPUT))
            return Prediction(answer.predicted, np.exp(-self.hazard_by_horizon * risks))
        if self.threshold is not None:
            is_called = scores[:, self.positive] >= self.threshold
            return Prediction(np.where(is_called, self.positive, 1 - self.positive), scores)
        if self.factors is not None:
            return Prediction((scores * self.factors).argmax(axis=1), scores)
        return answer


@dataclass(frozen=True)
class FinalModel:
    """A fitted learner and its decision rule: all that stands between features and a prediction."""

    fitted: Fitted
    decision: Decision

    @classmethod
    def train(
        cls,
        learner: Learner,
        problem: Problem,
        options: LearnerOptions,
        balances: bool = False,
        stand_ins: Sequence[Problem] = (),
    ) -> Self:
        """`balances` gives a baseline the class factors that a calibrated learner gets.

        A threshold is set on the folds of `stand_ins`, which have the same rows, if there are any.
        """
        decision, fitted, task = Decision(), learner.train(problem), problem.task
        if options.min_recall or options.min_precision:
            positive = positive_for_threshold(problem)
            parts = map(learner.cross_predict, stand_ins or [problem])
            rows, scores = map(np.concatenate, zip(*parts, strict=True))
            is_positive, weights = problem.y[rows] == positive, problem.target.take(rows).weights
            threshold = _threshold(is_positive, scores[:, positive], weights, options)
            decision = Decision(None, threshold, positive)
        elif (balances or learner.is_calibrated) and (
            factors := class_factors(problem)
        ) is not None:
            decision = Decision(factors.tolist())
        elif task.horizon is not None:
            hazard, target = None, problem.target
            if learner.follows_loss:
                risks = fitted.predict(problem.matrix.values).predicted
                hazard = task.baseline_hazard(target.y, target.row_weights, risks)
            decision = Decision(horizon=task.horizon, hazard=hazard)
        return cls(fitted, decision)

    def predict(self, values: Any) -> Prediction:
        return self.decision.apply(self.fitted.predict(values))


def positive_for_threshold(problem: Problem) -> int:
    if problem.task.positive is None:
        raise InputError("--min-recall and --min-precision need a target of two classes")
    return problem.task.positive


def _threshold(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, options: LearnerOptions
) -> float:
    """The highest threshold with the recall asked for, or the lowest with that precision.

    Either must hold by a standard error: a threshold that only just holds here fails on new rows.
    """
    from sklearn.metrics import precision_recall_curve

    precision, recall, thresholds = precision_recall_curve(
        is_positive, scores, sample_weight=weights
    )
    if options.min_recall:
        aim = np.minimum(1, _with_margin(options.min_recall, is_positive.sum()))
        return float(thresholds[recall[:-1] >= aim].max(initial=thresholds[0]))
    n_called = len(scores) - np.searchsorted(np.sort(scores), thresholds)
    spare = precision[:-1] - _with_margin(options.min_precision or 0, n_called)
    # If no threshold reaches that precision, the one that comes nearest.
    return float(thresholds[spare >= min(0, spare.max())].min())


def _with_margin(share: float, n_rows: np.ndarray) -> np.ndarray:
    return share + np.sqrt(share * (1 - share) / n_rows)
