"""Cox's partial likelihood. A model's output is the logarithm of a row's relative hazard."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.kernels.loss_cases import COX
from swarm_ray.kernels.loss_terms import KernelLoss
from swarm_ray.kernels.risk_sets import RiskSets
from swarm_ray.tasks.follow_up import has_event, martingale_residuals
from swarm_ray.tasks.losses import Calibration
from swarm_ray.tasks.numeric_losses import LogScaleLoss


@dataclass(frozen=True)
class CoxLoss(LogScaleLoss):
    name = "cox"
    case = COX
    metric = "concordance"
    ratio = "hazard_ratio"
    steepest = 3.0  # a strong penalty, as few events need it, leaves the risks too close together

    def for_kernel(self, y: np.ndarray) -> KernelLoss:
        return KernelLoss(COX, 0.0, RiskSets.of(np.abs(y)))

    def kernel_values(self, y: np.ndarray) -> np.ndarray:
        return has_event(y).astype(float)

    def constant(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        return 0.0

    def standardised(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
        return y, 0.0, 1.0

    def explained(self, saved: np.ndarray, whole: float) -> np.ndarray:
        """Cox and Snell's R²."""
        return -np.expm1(np.minimum(-2 * saved, 50))

    def ranking_outputs(self, y: np.ndarray) -> np.ndarray:
        return martingale_residuals(y)[:, None]

    def fit_calibration(
        self, logits: np.ndarray, y: np.ndarray, weights: np.ndarray, baseline: np.ndarray
    ) -> Calibration:
        """The likelihood says nothing of an intercept."""
        return super().fit_calibration(logits, y, weights, baseline)[0], 0.0

    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        weights = np.ones(len(y)) if weights is None else weights
        terms = self.newton_terms(y, weights)
        sums = [terms(each)[0] for each in fits.reshape(-1, len(y))]
        return np.reshape(sums, fits.shape[:-1]) / weights.sum()

    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.newton_terms(y, weights)(fits)[1:]
