"""Brings any learner's out-of-fold scores to calibrated probabilities, or to unbiased quantities.

A calibration is two numbers. For classes, the probabilities are the softmax of the first times the
learner's logits plus the second times the classes' log shares. For a quantity, they are the slope
and the intercept of a line.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import Training

Calibration = tuple[float, float]
SMALLEST_PROBABILITY = 1e-4  # a vote of none says "rare", not "impossible"
LEAST_SLOPE = 1e-3  # scores that point the wrong way are noise, and must not be turned round
SURE_MARGIN = 30
MOST_SCORES = 40_000  # rows times classes; two numbers need no more


def log_shares_of(training: Training) -> np.ndarray:
    """Of each class, less their mean; of length 0 for a quantity."""
    if not training.n_classes:
        return np.empty(0)
    logs = np.log(np.bincount(training.y, training.weights, training.n_classes) + 0.5)
    return logs - logs.mean()


def as_logits(scores: np.ndarray, has_probabilities: bool) -> np.ndarray:
    if has_probabilities and scores.shape[1] > 1:
        return np.log(scores + SMALLEST_PROBABILITY)
    if scores.shape[1] == 1:
        return scores
    # A margin is infinite where the training rows lacked a class.
    return np.where(scores == np.inf, SURE_MARGIN, np.maximum(scores, -SURE_MARGIN))


def calibrated(logits: np.ndarray, calibration: Calibration, log_shares: np.ndarray) -> np.ndarray:
    slope, second = calibration
    if not len(log_shares):
        return slope * logits + second
    shifted = slope * logits + second * log_shares
    powers = np.exp(shifted - shifted.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Truth:
    """The target of the rows that cross-validation tests."""

    y: np.ndarray
    weights: np.ndarray
    log_shares: np.ndarray

    @classmethod
    def of(cls, training: Training, rows: np.ndarray) -> Self:
        weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
        return cls(training.y[rows], weights, log_shares_of(training))

    def fit(self, logits: np.ndarray) -> Calibration:
        if not len(self.log_shares):
            return self._line(logits[:, 0])
        step = min(-(-logits.size // MOST_SCORES), len(logits) // 200 + 1)
        sample = (np.ascontiguousarray(each[::step]) for each in (logits, self.y, self.weights))
        return _newton(*map(readonly, (*sample, self.log_shares)))

    def _line(self, predicted: np.ndarray) -> Calibration:
        """It only shrinks: stretching predictions would follow a few outlying targets."""
        mean, centre = (np.average(each, weights=self.weights) for each in (self.y, predicted))
        spread = self.weights @ (predicted - centre) ** 2
        slope = self.weights @ ((predicted - centre) * (self.y - mean)) / (spread or np.inf)
        slope = float(np.clip(slope, LEAST_SLOPE, 1))
        return slope, float(mean - slope * centre)

    def own(self, outputs: np.ndarray) -> np.ndarray:
        """All that a row's loss depends on: its true class's probability, or its error."""
        if len(self.log_shares):
            return outputs[np.arange(len(self.y)), self.y]
        return outputs[:, 0] - self.y

    def losses(self, own: np.ndarray) -> np.ndarray:
        """Log losses, or squared errors."""
        return -np.log(np.maximum(own, 1e-12)) if len(self.log_shares) else own**2

    def derivatives(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second of the negative log likelihood, by each row's `own`."""
        if len(self.log_shares):
            inverse = 1 / np.maximum(own, 1e-6)
            return -self.weights * inverse, self.weights * inverse**2
        precision = self.weights / (self.loss(own) or np.inf)
        return precision * own, precision

    def loss(self, own: np.ndarray) -> float:
        return float(np.average(self.losses(own), weights=self.weights))


@jit(fastmath=True)
def _newton(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray, log_shares: np.ndarray
) -> Calibration:
    """Minimises the log loss. As in Platt's method, one imagined row of doubt keeps the slope
    finite when the classes are separated."""
    n_rows, n_classes = logits.shape
    doubt = 1 / (n_rows + 1)
    slope, second, lowest = LEAST_SLOPE, 1.0, 1e300  # it starts from the classes' shares alone
    step = other = 0.0
    shifted = np.empty(n_classes)
    for _ in range(30):
        # A slight pull on the second number, which nothing else decides if the classes are equal.
        loss, g0, g1, h00, h01, h11 = 0.05 * second**2, 0.0, 0.1 * second, 1e-3, 0.0, 0.1
        for row in range(n_rows):
            top = -1e300
            for label in range(n_classes):
                shifted[label] = slope * logits[row, label] + second * log_shares[label]
                top = max(top, shifted[label])
            total = a = b = aa = ab = bb = plain = 0.0
            for label in range(n_classes):
                z, s = logits[row, label], log_shares[label]
                power = np.exp(shifted[label] - top)
                total += power
                a, b, plain = a + power * z, b + power * s, plain + z
                aa, ab, bb = aa + power * z * z, ab + power * z * s, bb + power * s * s
            a, b, weight = a / total, b / total, weights[row]
            true_z = (1 - doubt) * logits[row, y[row]] + doubt * plain / n_classes
            true_s = (1 - doubt) * log_shares[y[row]]
            loss += weight * (top + np.log(total) - slope * true_z - second * true_s)
            g0, g1 = g0 + weight * (a - true_z), g1 + weight * (b - true_s)
            h00 += weight * (aa / total - a * a)
            h01 += weight * (ab / total - a * b)
            h11 += weight * (bb / total - b * b)
        if loss > lowest:  # the step overshot, so take half of it back
            step, other = step / 2, other / 2
            slope, second = slope + step, second + other
            continue
        lowest = loss
        step = min((h11 * g0 - h01 * g1) / (h00 * h11 - h01 * h01), slope - LEAST_SLOPE)
        other = (g1 - h01 * step) / h11
        slope, second = slope - step, second - other
        if g0 * step + g1 * other < 0.02:  # twice what the step should gain, in nats
            break
    return slope, second
