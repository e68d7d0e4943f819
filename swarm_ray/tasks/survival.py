"""A time to an event as the target. `follow_up` says how `y` holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from swarm_ray.core.plan import FEWEST_EVENTS_FOR_MODEL_RANKINGS
from swarm_ray.errors import InputError
from swarm_ray.tasks.base import Needs, Prediction, Task
from swarm_ray.tasks.calibration import (
    SUREST,
    CalibrationSummary,
    calibration_bins,
    fitted_slope,
    to_fit,
)
from swarm_ray.tasks.cox_loss import CoxLoss
from swarm_ray.tasks.follow_up import (
    brier_at,
    concordance,
    cumulative_hazard,
    has_event,
    kaplan_meier,
    martingale_residuals,
    signed_times,
)
from swarm_ray.tasks.regression import Regression

MOST_HAZARD_STEPS, MOST_DRAWN_STEPS = 2000, 100
EVENTS_IN_A_GROUP, MOST_RISK_GROUPS = 40, 5
_COX = CoxLoss()


@dataclass(frozen=True)
class Survival(Regression):
    """A prediction is a risk: higher is sooner. Its one score is the chance of reaching `horizon`.

    Rankings, encoders and the tests for order take the martingale residuals as a numeric target.
    """

    loss: CoxLoss = _COX
    horizon: float = 0.0
    fields: tuple[str, ...] = ("event", "time")  # as a structured `y` named them

    name = "survival"
    dummy_baseline = "chance"
    sparse_baseline = "cox_lasso"
    linear_learner = "cox"
    estimator_type = "model"  # scikit-learn has no such tag

    @classmethod
    def of(cls, times: np.ndarray, events: np.ndarray, horizon: float | None = None) -> Self:
        """By default the horizon is a round time, by which about half of the events are seen."""
        longest = float(times.max())
        if horizon and horizon > longest:
            raise InputError(f"the horizon is {horizon:g}, but no row is followed past {longest:g}")
        middle = np.median(times[events]) if events.any() else 0
        return cls(horizon=horizon or min(float(f"{middle:.2g}"), longest))

    def refusal(self, values: np.ndarray) -> tuple[np.ndarray, str]:
        return values < 0, "a follow-up time cannot be negative"

    @property
    def figures(self) -> dict[str, str]:
        return {"concordance": "concordance"}

    def outcomes(self, values: np.ndarray) -> np.ndarray:
        """As scikit-survival takes them."""
        event, time = self.fields
        outcomes = np.empty(len(values), [(event, bool), (time, float)])
        outcomes[event], outcomes[time] = has_event(values), np.abs(values)
        return outcomes

    def from_outcomes(self, outcomes: np.ndarray) -> np.ndarray:
        event, time = self.fields
        return signed_times(outcomes[time], outcomes[event])

    def actual_columns(self, y: np.ndarray) -> list[tuple[str, np.ndarray]]:
        return [("actual", np.abs(y)), ("event", has_event(y).astype(int))]

    def score_names(self, has_probabilities: bool) -> list[str]:
        return ["survival"]

    def splitter(self, cv: Any, labels: np.ndarray, has_groups: bool) -> Any:
        from sklearn.model_selection import PredefinedSplit

        if has_groups or not isinstance(cv, Integral):
            return super().splitter(cv, labels, has_groups)
        places = np.argsort(np.argsort(labels[self.fields[0]], kind="stable"))
        return PredefinedSplit(places % cv)  # stratified by event

    def strata(self, y: np.ndarray) -> np.ndarray:
        return self.class_codes(y)

    def class_codes(self, y: np.ndarray) -> np.ndarray:
        return has_event(y).astype(np.intp)

    def sampling_classes(self, y: np.ndarray) -> np.ndarray:
        return self.class_codes(y)

    def informative_rows(self, y: np.ndarray) -> int:
        return max(self.n_scarce(y), 1)

    def is_thin(self, y: np.ndarray) -> bool:
        return self.n_scarce(y) < FEWEST_EVENTS_FOR_MODEL_RANKINGS

    def n_scarce(self, y: np.ndarray) -> int:
        return int(has_event(y).sum())

    def can_be_ordered(self, y: np.ndarray) -> bool:
        return len(y) > 1 and bool(has_event(y).any())

    def for_ranking(self, y: np.ndarray, weights: np.ndarray) -> tuple[Task, np.ndarray]:
        return Regression().for_ranking(martingale_residuals(y, weights), weights)

    def rank_scores(self, y: np.ndarray) -> np.ndarray:
        return martingale_residuals(y)[:, None]

    def encoder_outputs(self, y: np.ndarray) -> np.ndarray:
        return martingale_residuals(y)[:, None]

    def lagged_products(self, y: np.ndarray) -> np.ndarray:
        return super().lagged_products(martingale_residuals(y))

    def mismatch(self, y: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return super().mismatch(martingale_residuals(y), rows, others)

    def direction(self, change: np.ndarray) -> str:
        return "higher risk" if change[0] > 0 else "lower risk"

    def explained(self, predicted: np.ndarray) -> list[str]:
        return ["the risk"] * len(predicted)

    def wild_values(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """None: only the order of the times counts."""
        return np.empty(0), np.empty(0)

    def needs(self, metric: str) -> Needs:
        if metric != "concordance":
            raise InputError(f"{metric} cannot score a time to an event; use concordance")
        return "scores"

    def score_many(
        self, metric: str, y: np.ndarray, answers: Prediction, weights: np.ndarray | None
    ) -> np.ndarray:
        return concordance(y, answers.predicted, weights)

    def dummy(self, y: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Prediction:
        chance = kaplan_meier(y, np.ones(len(y)) if weights is None else weights).at(self.horizon)
        return Prediction(np.zeros(n_rows), np.full((n_rows, 1), chance))

    def n_trials(self, metric: str, y: np.ndarray, predicted: np.ndarray) -> float:
        return 2 * self.n_scarce(y)

    def baseline_hazard(self, y: np.ndarray, weights: np.ndarray, risks: np.ndarray) -> Any:
        """Times and values, as `Decision` keeps them. The last time ends the follow-up."""
        times, values = cumulative_hazard(y, weights, np.exp(risks)).thinned(MOST_HAZARD_STEPS)
        return [*times.tolist(), float(np.abs(y).max())], [*values.tolist(), float(values[-1])]

    def _has_outcomes(self, y: np.ndarray, answer: Prediction) -> bool:
        """Whether there are chances, and rows that were followed long enough to check them."""
        return not np.isnan(answer.scores).any() and np.abs(y).max() >= self.horizon

    def brier(self, y: np.ndarray, answer: Prediction, weights: np.ndarray) -> float | None:
        if not self._has_outcomes(y, answer):
            return None
        return brier_at(self.horizon, y, answer.scores[:, 0], weights)

    def calibration(
        self, y: np.ndarray, answer: Prediction, weights: np.ndarray
    ) -> CalibrationSummary | None:
        """The slope is Cox's, and the intercept the log of observed over predicted hazard."""
        if not self._has_outcomes(y, answer):
            return None

        def observe(rows: Any) -> float:
            return 1 - float(kaplan_meier(y[rows], weights[rows]).at(self.horizon))

        chances = answer.scores[:, 0].clip(1e-300, 1 - SUREST**2)
        bins, slope, intercept = calibration_bins(1 - chances, weights, observe), None, None
        if 0 < (observed := observe(slice(None))) < 1:
            # Unlike the risks, these are on one scale for the models of all folds.
            logs, *outcomes = to_fit(np.log(-np.log(chances)), y, weights)
            slope = fitted_slope(self.loss.newton_terms(*outcomes), logs)
            predicted = np.average(chances, weights=weights)
            intercept = float(np.log(np.log1p(-observed) / np.log(predicted)))
        return CalibrationSummary(slope=slope, intercept=intercept, bins=bins)

    def details(self, y: np.ndarray, answer: Prediction, weights: np.ndarray | None) -> Any:
        """Groups of about equal size, from the lowest risk to the highest."""
        weights, chances = np.ones(len(y)) if weights is None else weights, answer.scores[:, 0]
        count = int(np.clip(self.n_scarce(y) // EVENTS_IN_A_GROUP, 2, MOST_RISK_GROUPS))
        has_chances = not np.isnan(chances).any()  # a user's estimator gives none
        risks = np.lexsort((answer.predicted, -chances) if has_chances else (answer.predicted,))
        groups = []
        for rows in filter(len, np.array_split(risks, count)):
            curve = kaplan_meier(y[rows], weights[rows])
            times, shares = curve.thinned(MOST_DRAWN_STEPS)
            predicted = float(np.average(chances[rows], weights=weights[rows]))
            groups.append(
                {
                    "rows": len(rows),
                    "events": self.n_scarce(y[rows]),
                    "predicted": predicted if has_chances else None,
                    "observed": float(curve.at(self.horizon)),
                    "times": [0.0, *times.tolist(), float(np.abs(y[rows]).max())],
                    "survival": [*shares.tolist(), float(shares[-1])],
                }
            )
        return {"horizon": self.horizon, "risk_groups": groups}

    def describe(self, y: np.ndarray) -> dict[str, Any]:
        return {"events": self.n_scarce(y)}

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "horizon": self.horizon}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(horizon=float(stored["horizon"]))
