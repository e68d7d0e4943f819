"""The loss that models are fitted, calibrated and blended by, and its case for a numeric target.

A model gives `scores`, an array (rows, n_scores). A `calibration` is two numbers that bring a
model's `logits`, its scores on the link's scale, to unbiased scores.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from swarm_ray.kernels.loss_cases import SQUARED

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

Calibration = tuple[float, float]
LEAST_SLOPE = 1e-3  # scores that point the wrong way are noise, and must not be turned round


class Formula(NamedTuple):
    """A linear model, with a column of weights for each of a loss's `n_outputs`."""

    weights: np.ndarray  # (columns, outputs)
    intercepts: np.ndarray


class Loss(ABC):
    name: ClassVar[str]  # as a report says it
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
    ) -> Formula:
        """The same for a linear model, which stays one on the link's scale."""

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

    name = "squared error"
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
        return np.empty(0)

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
        return logits * slope + intercept

    def calibrated_onnx(
        self,
        scores: "Tensor",
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> "Tensor":
        slope, intercept = calibration
        return scores * slope + intercept

    def calibrated_formula(
        self,
        formula: Formula,
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> Formula:
        slope, intercept = calibration
        return Formula(slope * formula.weights, slope * formula.intercepts + intercept)

    def fits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return scores[:, 0] - y

    def pointwise(self, fits: np.ndarray) -> np.ndarray:
        return fits**2

    def derivatives(self, fits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        precision = weights / (self.mean(fits, weights) or np.inf)
        return precision * fits, precision
