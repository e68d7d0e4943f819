"""The loss that models are fitted, calibrated and blended by, and its case for a numeric target.

A model gives `scores`, an array (rows, n_scores). A `calibration` is two numbers that bring a
model's `logits`, its scores on the link's scale, to unbiased scores.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from swarm_ray.kernels.loss_cases import POISSON, SQUARED

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

Calibration = tuple[float, float]
LEAST_SKEWNESS = 0.8
LEAST_SLOPE = 1e-3  # scores that point the wrong way are noise, and must not be turned round


class Formula(NamedTuple):
    """A linear model, with a column of weights for each of a loss's `n_outputs`."""

    weights: np.ndarray  # (columns, outputs)
    intercepts: np.ndarray


class Loss(ABC):
    dtype: ClassVar[type]  # of the target, in compiled code

    @property
    @abstractmethod
    def case(self) -> int:
        """Which branch of a kernel computes it."""

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def n_outputs(self) -> int:
        """How many functions a model learns. Of two classes, one is enough."""
        return 1

    @abstractmethod
    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        """The scores, from a model's raw (n_outputs, rows)."""

    @abstractmethod
    def inverse_link_onnx(self, outputs: "Tensor") -> "Tensor":
        """Likewise, from (rows, n_outputs)."""

    @abstractmethod
    def link(self, scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
        """The logits of a model's scores."""

    @abstractmethod
    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The best guess for each row."""

    @abstractmethod
    def contributions(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score that each row adds to, and how much. Their means are the best constants."""

    def from_means(self, means: np.ndarray, has_probabilities: bool) -> np.ndarray:
        """Those means, on the scale of a model's scores."""
        return means

    @abstractmethod
    def ranking_outputs(self, y: np.ndarray) -> np.ndarray:
        """(rows, n_outputs): what a ranking fits a linear model to."""

    @abstractmethod
    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """What a calibration needs to know of the training rows."""

    @abstractmethod
    def fit_calibration(
        self, logits: np.ndarray, y: np.ndarray, weights: np.ndarray, baseline: np.ndarray
    ) -> Calibration:
        """On out-of-fold logits."""

    @abstractmethod
    def calibrated(
        self, logits: np.ndarray, calibration: Calibration, baseline: np.ndarray
    ) -> np.ndarray:
        """The scores."""

    @abstractmethod
    def calibrated_onnx(
        self,
        scores: "Tensor",
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> "Tensor":
        """`link`, and then `calibrated`."""

    @abstractmethod
    def calibrated_formula(
        self,
        formula: Formula,
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> Formula | None:
        """The same for a linear model, if it stays one on the link's scale."""

    @abstractmethod
    def fits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """For each row, the one number that its loss depends on. A blend's is the members' mean."""

    @abstractmethod
    def pointwise(self, fits: np.ndarray) -> np.ndarray:
        """Each row's loss."""

    @abstractmethod
    def derivatives(self, fits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second of the negative log likelihood, by each row's fit."""

    def mean(self, fits: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(self.pointwise(fits), weights=weights))


@dataclass(frozen=True)
class SquaredError(Loss):
    """A calibration is the slope and the intercept of a line. A row's fit is its error."""

    dtype = np.float64

    @property
    def case(self) -> int:
        return SQUARED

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

    def calibrated(
        self, logits: np.ndarray, calibration: Calibration, baseline: np.ndarray
    ) -> np.ndarray:
        slope, intercept = calibration
        return np.maximum(logits * slope + intercept, baseline.max(initial=-np.inf))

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
        return scores[:, 0] - y

    def pointwise(self, fits: np.ndarray) -> np.ndarray:
        return fits**2

    def derivatives(self, fits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        precision = weights / (self.mean(fits, weights) or np.inf)
        return precision * fits, precision


@dataclass(frozen=True)
class PoissonLoss(SquaredError):
    """For trees whose outputs are logarithms. Like squares, it is least at the mean."""

    @property
    def case(self) -> int:
        return POISSON

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(outputs.T)

    def inverse_link_onnx(self, outputs: "Tensor") -> "Tensor":
        return outputs.op("Exp")


def are_skewed_amounts(y: np.ndarray) -> bool:
    """Whether they are never negative and have a long upper tail, as prices and counts do."""
    centred = (y - y.mean()) / (np.ptp(y) or 1)
    return bool(y.min() >= 0 and np.mean(centred**3) > LEAST_SKEWNESS * np.mean(centred**2) ** 1.5)
