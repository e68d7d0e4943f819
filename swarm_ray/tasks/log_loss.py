"""The loss for classes.

Its calibration is a slope and a prior weight: the probabilities are the softmax of the slope times
the logits, plus the prior weight times the baseline, which is the classes' log shares.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.loss_cases import LOGISTIC, SOFTMAX
from swarm_ray.tasks.losses import LEAST_SLOPE, Calibration, Formula, Loss

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

SMALLEST_PROBABILITY = 1e-4  # a vote of none says "rare", not "impossible"
SURE_MARGIN = 30.0
NEVER = 1e-13  # the probability whose logarithm stands for that of zero
MOST_SCORES = 40_000  # rows times classes; a calibration's two numbers need no more


@dataclass(frozen=True)
class LogLoss(Loss):
    """Scores are probabilities or margins. A row's fit is the probability of its true class."""

    n_classes: int

    dtype = np.int32

    @property
    def case(self) -> int:
        return SOFTMAX if self.n_classes > 2 else LOGISTIC

    @property
    def n_scores(self) -> int:
        return self.n_classes

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        if self.n_classes == 2:
            outputs = outputs * [[0.0], [1.0]]
        powers = np.exp(outputs - outputs.max(axis=0))
        return (powers / powers.sum(axis=0)).T

    def inverse_link_onnx(self, outputs: "Tensor") -> "Tensor":
        return (outputs * [0.0, 1.0] if self.n_classes == 2 else outputs).softmax()

    def link(self, scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
        if has_probabilities:
            return np.log(scores + SMALLEST_PROBABILITY)
        # A margin is infinite where the training rows lacked a class.
        return np.where(scores == np.inf, SURE_MARGIN, np.maximum(scores, -SURE_MARGIN))

    def outputs(self, scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
        if not has_probabilities:
            return self.link(scores, False)[:, -self.n_outputs :]
        logs = np.log(np.maximum(scores, NEVER))
        return np.diff(logs) if self.n_classes == 2 else logs

    @property
    def ratio(self) -> str | None:
        return "odds_ratio" if self.n_classes == 2 else None

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)

    def contributions(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y.astype(np.uint32), np.ones(len(y))

    def from_means(self, means: np.ndarray, has_probabilities: bool) -> np.ndarray:
        return means if has_probabilities else 2 * means - 1

    def ranking_outputs(self, y: np.ndarray) -> np.ndarray:
        """An indicator for each class. Of two classes, the second is enough."""
        classes = np.arange(self.n_classes - self.n_outputs, self.n_classes)
        return (y[:, None] == classes).astype(np.float32)

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        logs = np.log(np.bincount(y, weights, self.n_classes) + 0.5)
        return logs - logs.mean()

    def fit_calibration(
        self, logits: np.ndarray, y: np.ndarray, weights: np.ndarray, baseline: np.ndarray
    ) -> Calibration:
        step = min(-(-logits.size // MOST_SCORES), len(logits) // 200 + 1)
        arrays = logits, y.astype(self.dtype, copy=False), weights
        sample = (np.ascontiguousarray(each[::step]) for each in arrays)
        return _newton(*map(readonly, (*sample, baseline)))

    def calibrated(
        self, logits: np.ndarray, calibration: Calibration, baseline: np.ndarray
    ) -> np.ndarray:
        slope, prior = calibration
        shifted = slope * logits + prior * baseline
        powers = np.exp(shifted - shifted.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def calibrated_onnx(
        self,
        scores: "Tensor",
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> "Tensor":
        slope, prior = calibration
        if has_probabilities:
            logits = (scores + SMALLEST_PROBABILITY).op("Log")
        else:
            logits = scores.op("Max", -SURE_MARGIN)
        return (logits * slope + prior * baseline).softmax()

    def calibrated_formula(
        self,
        formula: Formula,
        has_probabilities: bool,
        calibration: Calibration,
        baseline: np.ndarray,
    ) -> Formula:
        slope, prior = calibration
        shift = prior * baseline
        if self.n_classes == 2:
            shift = shift[1] - shift[0]
            slope *= 1 if has_probabilities else 2  # a margin counts for one and against the other
        return Formula(slope * formula.weights, slope * formula.intercepts + shift)

    def fits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return scores[np.arange(len(y)), y]

    def mean(self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.average(-np.log(np.maximum(fits, 1e-12)), -1, weights)

    def derivatives(
        self, fits: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        inverse = 1 / np.maximum(fits, 1e-6)
        return -weights * inverse, weights * inverse**2


@jit(fastmath=True)
def _newton(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray, log_shares: np.ndarray
) -> Calibration:
    """Minimises the log loss. As in Platt's method, each label is smoothed by one imagined row,
    which keeps the slope finite when the classes are separated."""
    n_rows, n_classes = logits.shape
    smoothing = 1 / (n_rows + 1)
    slope, prior, lowest = LEAST_SLOPE, 1.0, 1e300  # it starts from the classes' shares alone
    step = other = 0.0
    shifted = np.empty(n_classes)
    for _ in range(30):
        # With equal classes the log shares are all 0, and any weight on them fits alike. A small
        # penalty on that weight keeps the Hessian invertible.
        loss, g0, g1, h00, h01, h11 = 0.05 * prior**2, 0.0, 0.1 * prior, 1e-3, 0.0, 0.1
        for row in range(n_rows):
            top = -1e300
            for label in range(n_classes):
                shifted[label] = slope * logits[row, label] + prior * log_shares[label]
                top = max(top, shifted[label])
            total = a = b = aa = ab = bb = plain = 0.0
            for label in range(n_classes):
                z, s = logits[row, label], log_shares[label]
                power = np.exp(shifted[label] - top)
                total += power
                a, b, plain = a + power * z, b + power * s, plain + z
                aa, ab, bb = aa + power * z * z, ab + power * z * s, bb + power * s * s
            a, b, weight = a / total, b / total, weights[row]
            true_z = (1 - smoothing) * logits[row, y[row]] + smoothing * plain / n_classes
            true_s = (1 - smoothing) * log_shares[y[row]]
            loss += weight * (top + np.log(total) - slope * true_z - prior * true_s)
            g0, g1 = g0 + weight * (a - true_z), g1 + weight * (b - true_s)
            h00 += weight * (aa / total - a * a)
            h01 += weight * (ab / total - a * b)
            h11 += weight * (bb / total - b * b)
        if loss > lowest:  # the step overshot, so take half of it back
            step, other = step / 2, other / 2
            slope, prior = slope + step, prior + other
            continue
        lowest = loss
        step = min((h11 * g0 - h01 * g1) / (h00 * h11 - h01 * h01), slope - LEAST_SLOPE)
        other = (g1 - h01 * step) / h11
        slope, prior = slope - step, prior - other
        if g0 * step + g1 * other < 0.02:  # twice what the step should gain, in nats
            break
    return slope, prior
