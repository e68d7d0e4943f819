"""A numeric target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from swarm_ray.data.numerals import LARGEST_NUMBER
from swarm_ray.data.outliers import slips_and_codes
from swarm_ray.errors import InputError
from swarm_ray.kernels.loss_cases import SQUARED, TWEEDIE
from swarm_ray.tasks.base import ROWS_FOR_AN_UNCOMMON_ROW, Needs, Prediction, Task
from swarm_ray.tasks.calibration import CalibrationSummary, calibration_bins
from swarm_ray.tasks.numeric_losses import (
    NumericLoss,
    SquaredError,
    above_zero,
    are_skewed_amounts,
    loss_named,
)
from swarm_ray.tasks.scorers import apply_scorer, find_scorer, is_for_regression

MOST_STRATA = 10
ROWS_IN_STRATUM = 20
FENCE = 0.75  # times the range of the middle 80%: for a normal target, at 3.2 deviations
EXTREME = 5  # standard deviations from the mean


def _r2(squared_error: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """As in scikit-learn, a constant target scores 1 if it is hit exactly, and else 0."""
    explained = 1 - squared_error / np.where(variance > 0, variance, 1)
    return np.where(variance > 0, explained, squared_error == 0)


# From the mean squared error and the target's variance.
SQUARED_METRICS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda squared_error, _: -squared_error,
    "neg_root_mean_squared_error": lambda squared_error, _: -np.sqrt(squared_error),
}
_SQUARED = SquaredError()
_ABSOLUTE = "neg_mean_absolute_error"
_OF_POSITIVES = (
    *("neg_mean_squared_log_error", "neg_root_mean_squared_log_error"),
    *("neg_mean_poisson_deviance", "neg_mean_gamma_deviance"),
)


def _ranks(y: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return np.searchsorted(np.sort(y), y) / len(y)


def variance_of(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)


@dataclass(frozen=True)
class Regression(Task):
    loss: NumericLoss = _SQUARED

    name = "regression"
    dummy_baseline = "mean"
    sparse_baseline = "lasso"
    linear_learner = "ridge"
    estimator_type = "regressor"
    dense_rankings = ("neighbors", "stepwise")
    has_smooth_default = True
    disagreement = 2.0  # standard deviations

    @property
    def n_classes(self) -> int:
        return 0

    @property
    def default_scoring(self) -> str:
        return self.loss.metric

    @property
    def figures(self) -> dict[str, str]:
        usual = {"r2": "r2", "rmse": "neg_root_mean_squared_error", "mae": _ABSOLUTE}
        if (metric := self.loss.metric) in usual.values():
            return usual
        return usual | {"deviance" if metric.endswith("deviance") else "pinball": metric}

    @property
    def bounds(self) -> tuple[float, float]:
        return -LARGEST_NUMBER, LARGEST_NUMBER

    def decode(self, y: np.ndarray) -> np.ndarray:
        return y

    def refusal(self, values: np.ndarray) -> tuple[np.ndarray, str]:
        return self.loss.refusal(values)

    def from_estimator(self, predictions: np.ndarray) -> np.ndarray:
        return predictions.astype(float)

    def dummy_estimator(self) -> Any:
        from sklearn.dummy import DummyRegressor

        return DummyRegressor()

    def splitter(self, cv: Any, labels: np.ndarray, has_groups: bool) -> Any:
        from sklearn.model_selection import GroupKFold, check_cv

        return GroupKFold(cv) if has_groups and isinstance(cv, Integral) else check_cv(cv)

    def strata(self, y: np.ndarray) -> np.ndarray:
        count = min(max(len(y) // ROWS_IN_STRATUM, 1), MOST_STRATA)
        bins = np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)
        return np.unique(bins, return_inverse=True)[1]

    def sampling_classes(self, y: np.ndarray) -> np.ndarray:
        """A few extreme values can hold most of the variance, and are then like a rare class."""
        return (np.abs(y - y.mean()) > EXTREME * y.std()).astype(np.intp)

    def for_ranking(self, y: np.ndarray, weights: np.ndarray) -> tuple[Task, np.ndarray]:
        """Winsorised, and standardised to the precision that rankings work in."""
        y = self.loss.ranking_outputs(y)[:, 0]
        low, high = np.quantile(y, [0.1, 0.9], method="inverted_cdf", weights=weights)
        if reach := FENCE * (high - low):
            y = np.clip(y, low - reach, high + reach)
        if not (span := np.ptp(y)):
            return Regression(), np.zeros(len(y))
        centred = (y - y.mean()) / span  # so that squares neither overflow nor vanish
        return Regression(), (centred / centred.std()).astype(np.float32).astype(float)

    def for_trees(self, y: np.ndarray, weights: np.ndarray) -> tuple[Task, np.ndarray]:
        return self.for_ranking(y, weights) if self.loss.case == SQUARED else (self, y)

    def informative_rows(self, y: np.ndarray) -> int:
        """Where most counts are zero, the others teach nearly all, as a rare class does."""
        if self.loss.case != TWEEDIE:
            return len(y)
        return min(len(y), ROWS_FOR_AN_UNCOMMON_ROW * int(np.count_nonzero(y)) + 1)

    def contrasts(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(y), np.int64), y - weights @ y / len(y)

    def rank_scores(self, y: np.ndarray) -> np.ndarray:
        """The normal scores, and their sizes, which show a change in spread."""
        from scipy.special import ndtri
        from scipy.stats import rankdata

        level = ndtri((rankdata(y) - 0.5) / len(y))
        return np.column_stack([level, np.abs(level)])

    def encoder_outputs(self, y: np.ndarray) -> np.ndarray:
        """Skewed amounts are logged, or a level's mean would be that of its largest."""
        if are_skewed_amounts(y):
            y = np.log(y + 0.1 * y.mean())
        return Regression().for_ranking(y, np.ones(len(y)))[1][:, None]

    def lagged_products(self, y: np.ndarray) -> np.ndarray:
        ranks = _ranks(y)
        return (ranks[1:] - ranks.mean()) * (ranks[:-1] - ranks.mean())

    def mismatch(self, y: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        ranks = _ranks(y)
        return 3 * np.square(ranks[rows] - ranks[others])

    def direction(self, change: np.ndarray) -> str:
        return "higher" if change[0] > 0 else "lower"

    def explained(self, predicted: np.ndarray) -> list[str]:
        return ["the prediction"] * len(predicted)

    def wild_values(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return slips_and_codes(y)

    def needs(self, metric: str) -> Needs:
        if metric in self.figures.values():
            return "predictions"
        if find_scorer(metric) and not is_for_regression(metric):
            raise InputError(
                f"{metric} scores classes, but the target is continuous; "
                "use a scoring such as r2, or --task classification"
            )
        return "predictions"

    def score_many(
        self, metric: str, y: np.ndarray, answers: Prediction, weights: np.ndarray | None
    ) -> np.ndarray:
        errors = np.ascontiguousarray(answers.predicted) - y
        if metric in SQUARED_METRICS:
            return SQUARED_METRICS[metric](
                np.average(errors**2, -1, weights), variance_of(y, weights)
            )
        if metric == _ABSOLUTE:
            return -np.average(np.abs(errors), -1, weights)
        if metric == self.loss.metric:
            return -self.loss.mean(answers.predicted, y, weights)
        if metric in _OF_POSITIVES:
            predicted = above_zero(answers.predicted, y)
            answers = Prediction(predicted, predicted[..., None])
        return apply_scorer(metric, y, answers, weights)

    def dummy(self, y: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Prediction:
        constant = np.full(n_rows, self.loss.constant(y, weights))
        return Prediction(constant, constant[:, None])

    def describe(self, y: np.ndarray) -> dict[str, Any]:
        return {"loss": self.loss.name, "loss_parameter": self.loss.parameter}

    def calibration(
        self, y: np.ndarray, answer: Prediction, weights: np.ndarray
    ) -> CalibrationSummary | None:
        """What is observed is what the loss aims at: a mean, or a quantile."""
        loss, predicted = self.loss, answer.predicted.astype(float)
        bins = calibration_bins(predicted, weights, lambda at: loss.constant(y[at], weights[at]))
        slope, intercept = loss.calibration_line(predicted, y, weights, bins)
        return CalibrationSummary(slope=slope, intercept=intercept, bins=bins)

    def details(self, y: np.ndarray, answer: Prediction, weights: np.ndarray | None) -> Any:
        if self.loss.name != "quantile":
            return {}
        sides = {"exceeded": y > answer.predicted, "equalled": y == answer.predicted}
        return {key: float(np.average(rows, weights=weights)) for key, rows in sides.items()}

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "loss": self.loss.name, "loss_parameter": self.loss.parameter}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(loss_named(stored["loss"], float(stored["loss_parameter"])))
