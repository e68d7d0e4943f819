"""The losses of a numeric target: squares, quantiles, and the deviances of counts and amounts."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.loss_cases import QUANTILE, SQUARED, TWEEDIE
from swarm_ray.kernels.loss_terms import loss_terms
from swarm_ray.tasks.calibration import (
    CalibrationBin,
    fitted_intercept,
    fitted_slope,
    least_squares_slope,
    to_fit,
)
from swarm_ray.tasks.losses import LEAST_SLOPE, Calibration, Formula, Loss

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

LEAST_SKEWNESS = 0.8
TINY = 1e-300

Terms = tuple[float, np.ndarray, np.ndarray]  # the summed loss; the gradients; the curvatures


class NumericLoss(Loss):
    """A model gives one number. A calibration is the slope and the intercept of a line."""

    dtype = np.float64

    @property
    @abstractmethod
    def name(self) -> str:
        """As the settings and a result have it."""

    @property
    @abstractmethod
    def metric(self) -> str:
        """The scoring that goes with it."""

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The best prediction that ignores the features."""
        return float(np.average(y, weights=weights))

    def refusal(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        """The mask of the values that it cannot take, and what it needs of them."""
        return np.zeros(len(y), bool), ""

    def standardised(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The values that kernels fit, and the origin and the unit of the outputs that they get."""
        origin = self.constant(y, weights)
        unit = float(np.average(np.abs(y - origin), weights=weights)) or 1.0
        return (y - origin) / unit, origin, unit

    def newton_terms(self, y: np.ndarray, weights: np.ndarray) -> Callable[[np.ndarray], Terms]:
        """`loss_terms` for these rows, as a function of a model's outputs."""
        loss, values = self.for_kernel(y), (self.kernel_values(y), weights)
        y, weights = (readonly(np.ascontiguousarray(each, float)) for each in values)

        def at(outputs: np.ndarray) -> Terms:
            terms, smoothing = np.empty((4, len(y))), 0.1 * np.abs(y - outputs).mean() + 1e-9
            total = loss_terms(loss, np.array(outputs, float), y, weights, smoothing, terms)
            return total, terms[0], terms[1]

        return at

    def calibration_line(
        self, predicted: np.ndarray, y: np.ndarray, weights: np.ndarray, bins: list[CalibrationBin]
    ) -> tuple[float | None, float | None]:
        """The slope and the intercept of a `CalibrationSummary`."""
        return least_squares_slope(predicted, y, weights), self.constant(y - predicted, weights)

    def explained(self, saved: np.ndarray, whole: float) -> np.ndarray:
        """Like R², from the mean loss that a model has `saved` of a constant's `whole` one."""
        return saved / (whole or 1)

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.T

    def inverse_link_onnx(self, outputs: "Tensor") -> "Tensor":
        return outputs

    def link(self, scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
        return scores

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]

    def contributions(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(y), np.uint32), y

    def ranking_outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The lowest value to predict, if any: a line would take skewed amounts below zero."""
        return np.array([y.min()] if are_skewed_amounts(y) else [], float)

    def calibrated(
        self, logits: np.ndarray, calibration: Calibration, baseline: np.ndarray
    ) -> np.ndarray:
        slope, intercept = calibration
        scores = self.inverse_link((logits * slope + intercept).T)
        return np.maximum(scores, baseline.max(initial=-np.inf))

    def calibrated_onnx(
        self,
        scores: "Tensor",
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> "Tensor":
        slope, intercept = calibration
        return (scores * slope + intercept).op("Max", baseline.max(initial=-np.inf))

    def calibrated_formula(
        self,
        formula: Formula,
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> Formula | None:
        slope, intercept = calibration
        line = Formula(slope * formula.weights, slope * formula.intercepts + intercept)
        return None if len(baseline) else line

    def fits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return scores[:, 0]


@dataclass(frozen=True)
class SquaredError(NumericLoss):
    """A row's fit is its error."""

    name = "squared"
    case = SQUARED
    metric = "r2"

    def fit_calibration(
        self, logits: np.ndarray, y: np.ndarray, weights: np.ndarray, baseline: np.ndarray
    ) -> Calibration:
        """It only shrinks: stretching predictions would follow a few outlying targets."""
        predicted = logits[:, 0]
        mean, centre = (np.average(each, weights=weights) for each in (y, predicted))
        spread = weights @ (predicted - centre) ** 2
        slope = weights @ ((predicted - centre) * (y - mean)) / (spread or np.inf)
        slope = float(np.clip(slope, LEAST_SLOPE, 1))
        return slope, float(mean - slope * centre)

    def fits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return scores[:, 0] - y

    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.average(fits**2, -1, weights)

    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        precision = weights / (self.mean(fits, y, weights) or np.inf)
        return precision * fits, precision


@dataclass(frozen=True)
class Pinball(NumericLoss):
    """Least at a quantile. At the median it is half of the absolute error."""

    parameter: float = 0.5

    name = "quantile"
    case = QUANTILE
    metric = "neg_mean_pinball_loss"

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        order = np.argsort(y)
        below = np.cumsum(np.ones(len(y)) if weights is None else weights[order])
        return float(y[order[below.searchsorted(self.parameter * below[-1])]])

    def ranking_outputs(self, y: np.ndarray) -> np.ndarray:
        """Which side of the quantile a row is on, which also shows a change in spread."""
        quantile = self.constant(y, None)
        return np.sign(y - quantile)[:, None]

    def fit_calibration(
        self, logits: np.ndarray, y: np.ndarray, weights: np.ndarray, baseline: np.ndarray
    ) -> Calibration:
        """The best of a few slopes, each with the intercept that is exceeded as often as asked."""

        def with_loss(slope: float) -> tuple[float, Calibration]:
            scaled = slope * logits[:, 0]
            intercept = self.constant(y - scaled, weights)
            return float(self.mean(scaled + intercept, y, weights)), (slope, intercept)

        best = with_loss(1.0)
        for slope in (0.9, 0.7, 0.4, LEAST_SLOPE):  # the loss is convex in the slope
            if (tried := with_loss(slope)) > best:
                break
            best = tried
        return best[1]

    def calibration_line(
        self, predicted: np.ndarray, y: np.ndarray, weights: np.ndarray, bins: list[CalibrationBin]
    ) -> tuple[float | None, float | None]:
        """The slope is that of the bins' quantiles, since single rows would give the mean's."""
        columns = np.array([(each["predicted"], each["observed"], each["rows"]) for each in bins])
        return least_squares_slope(*columns.T), self.constant(y - predicted, weights)

    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        errors = y - fits
        return np.average(errors * (self.parameter - (errors < 0)), -1, weights)

    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of an asymmetric Laplace distribution, with its information as the curvature."""
        quantile, scale = self.parameter, self.mean(fits, y, weights) or np.inf
        slopes = weights * ((fits > y) - quantile) / scale
        return slopes, weights * quantile * (1 - quantile) / scale**2


@dataclass(frozen=True)
class AbsoluteError(Pinball):
    name = "absolute"
    metric = "neg_mean_absolute_error"

    def ranking_outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return 2 * super().mean(fits, y, weights)

    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return Pinball(0.5).derivatives(fits, y, weights)


class LogScaleLoss(NumericLoss):
    """Its models' outputs are logarithms, on which they are also calibrated."""

    steepest = 1.0  # slope of a calibration

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.empty(0)

    def fit_calibration(
        self, logits: np.ndarray, y: np.ndarray, weights: np.ndarray, baseline: np.ndarray
    ) -> Calibration:
        """By Fisher scoring."""
        outputs, slope, intercept = logits[:, 0], 1.0, 0.0
        terms = self.newton_terms(y, weights)
        for _ in range(12):
            _, gradients, curvatures = terms(slope * outputs + intercept)
            total = curvatures.sum() + TINY
            centre = curvatures @ outputs / total
            step = gradients @ (outputs - centre) / (curvatures @ (outputs - centre) ** 2 + TINY)
            step = slope - np.clip(slope - np.clip(step, -0.5, 0.5), LEAST_SLOPE, self.steepest)
            shift = np.log1p(max(-gradients.sum() / total, -0.999))
            slope, intercept = slope - step, intercept + centre * step + shift
            if abs(step) + abs(shift) < 0.005:
                break
        return float(slope), float(intercept)


@dataclass(frozen=True)
class Tweedie(LogScaleLoss):
    """The deviance where the variance grows as this power of the mean.

    A power of 1 is Poisson's, for counts, and 2 the gamma's, for amounts above zero. Between them
    are sums of a random number of amounts, such as a year's claims.
    """

    parameter: float = 1.0

    ratio = "rate_ratio"
    case = TWEEDIE

    @property
    def name(self) -> str:
        return {1.0: "poisson", 2.0: "gamma"}.get(self.parameter, "tweedie")

    @property
    def metric(self) -> str:
        return f"neg_mean_{self.name}_deviance"

    def refusal(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        if self.parameter == 2:
            return y <= 0, "the gamma loss needs amounts above 0, and tweedie also takes zeros"
        return y < 0, f"the {self.name} loss needs values of 0 or more"

    def standardised(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
        mean = self.constant(y, weights)
        return y / (mean or 1), float(np.log(max(mean, TINY))), 1.0

    def calibration_line(
        self, predicted: np.ndarray, y: np.ndarray, weights: np.ndarray, bins: list[CalibrationBin]
    ) -> tuple[float | None, float | None]:
        predicted, y, weights = to_fit(predicted, y, weights)
        if not (mean := self.constant(y, weights)):
            return None, None
        terms, outputs = (
            self.newton_terms(y / mean, weights),
            np.log(above_zero(predicted, y) / mean),
        )
        return fitted_slope(terms, outputs), fitted_intercept(terms, outputs)

    def dispersion(self, y: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average((self.standardised(y, weights)[0] - 1) ** 2, weights=weights))

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(outputs.T, 300))

    def inverse_link_onnx(self, outputs: "Tensor") -> "Tensor":
        return outputs.op("Min", 300.0).op("Exp")

    def link(self, scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
        return np.log(np.maximum(scores, TINY))

    def calibrated_onnx(
        self,
        scores: "Tensor",
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> "Tensor":
        slope, intercept = calibration
        return self.inverse_link_onnx(scores.op("Max", TINY).op("Log") * slope + intercept)

    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        power, means = self.parameter, above_zero(fits, y)
        if power == 1:
            halves = y * np.log(np.maximum(y / means, TINY)) - y + means
        elif power == 2:
            halves = np.log(means / y) + y / means - 1
        else:
            own = y ** (2 - power) / ((1 - power) * (2 - power))
            halves = own + means ** (1 - power) * (y / (power - 1) + means / (2 - power))
        return 2 * np.average(halves, -1, weights)

    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of the quasi-likelihood, with Pearson's estimate of the dispersion."""
        precision = weights / above_zero(fits, y) ** self.parameter
        precision /= precision @ (fits - y) ** 2 / weights.sum() or np.inf
        return precision * (fits - y), precision


def above_zero(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For a metric that needs that. A line, or a user's estimator, can predict below zero."""
    return np.where(predicted > 0, predicted, max(1e-3 * float(np.abs(y).mean()), TINY))


def are_skewed_amounts(y: np.ndarray) -> bool:
    """Whether they are never negative and have a long upper tail, as prices and counts do."""
    centred = (y - y.mean()) / (np.ptp(y) or 1)
    return bool(y.min() >= 0 and np.mean(centred**3) > LEAST_SKEWNESS * np.mean(centred**2) ** 1.5)


def loss_named(name: str, parameter: float) -> NumericLoss:
    """`parameter` is the quantile or Tweedie's power, for those two."""
    return {
        "squared": SquaredError(),
        "absolute": AbsoluteError(),
        "quantile": Pinball(parameter),
        "poisson": Tweedie(1.0),
        "gamma": Tweedie(2.0),
        "tweedie": Tweedie(parameter),
    }[name]
