"""The loss that models are fitted, calibrated and blended by.

A model gives `scores`, an array (rows, n_scores). A `calibration` is two numbers that bring a
model's `logits`, its scores on the link's scale, to unbiased scores.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from swarm_ray.kernels.loss_terms import KernelLoss
from swarm_ray.kernels.risk_sets import RiskSets

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

Calibration = tuple[float, float]
LEAST_SLOPE = 1e-3  # scores that point the wrong way are noise, and must not be turned round


class Formula(NamedTuple):
    """A linear model, with a column of weights for each of a loss's `n_outputs`."""

    weights: np.ndarray  # (columns, outputs)
    intercepts: np.ndarray


class Loss(ABC):
    dtype: ClassVar[type]  # of the target, in compiled code
    parameter: float = 0.0  # of a family of losses

    @property
    @abstractmethod
    def case(self) -> int:
        """Which branch of a kernel computes it."""

    def for_kernel(self, y: np.ndarray) -> KernelLoss:
        return KernelLoss(self.case, float(self.parameter), RiskSets.of(np.empty(0)))

    def kernel_values(self, y: np.ndarray) -> np.ndarray:
        """What a kernel compares its outputs with."""
        return y

    def dispersion(self, y: np.ndarray, weights: np.ndarray) -> float:
        """How much noisier a row is than the loss's curvature says, where that is known."""
        return 1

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

    def outputs(self, scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
        """(rows, n_outputs): what `inverse_link` would make these scores from."""
        return self.link(scores, has_probabilities)

    @property
    def ratio(self) -> str | None:
        """A result's key for the exponential of a coefficient, where that has a meaning."""
        return None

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
    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The loss for each row on average. `fits` may have a leading axis, for several models."""

    @abstractmethod
    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first and second of the negative log likelihood, by each row's fit."""
