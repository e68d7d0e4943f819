"""The value and the derivatives of the losses that a linear model is fitted to in steps."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit, readonly
from swarm_ray.kernels.loss_cases import COX, QUANTILE
from swarm_ray.kernels.risk_sets import RiskSets, expect_events

LARGEST_OUTPUT = 60.0  # of a logarithm, so that a wild step cannot overflow


class KernelLoss(NamedTuple):
    """A `Loss` on some rows, as compiled code takes it."""

    case: int
    parameter: float  # Tweedie's power, or the quantile
    sets: RiskSets  # empty, but for Cox's loss

    def shared(self) -> "KernelLoss":
        """To pass a stored one to a kernel; see `readonly`."""
        return self._replace(sets=RiskSets(*map(readonly, self.sets)))


@jit(_nrt=False, fastmath={"reassoc", "contract", "arcp"})
def loss_terms(
    loss: KernelLoss,
    outputs: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    smoothing: float,
    terms: np.ndarray,
) -> float:
    """The weighted sum of the loss, but for a constant. For Cox's loss, `y` marks the events.

    `terms` is (4, rows). The first two get each row's gradient and curvature by its output.
    The corner of the pinball loss is rounded over a width of `smoothing`.
    """
    total, gradients, curvatures = 0.0, terms[0], terms[1]
    if loss.case == QUANTILE:
        tilt = loss.parameter - 0.5
        for row in range(len(y)):
            error = y[row] - outputs[row]
            size = np.sqrt(error * error + smoothing * smoothing)
            total += weights[row] * (tilt * error + size / 2)
            curvatures[row] = weights[row] / (2 * size)
            gradients[row] = -weights[row] * tilt - curvatures[row] * error
        return total
    for row in range(len(y)):
        curvatures[row] = _exp(outputs[row])
    power = 1.0 if loss.case == COX else loss.parameter
    if loss.case == COX:
        total = expect_events(loss.sets, y, weights, curvatures, terms[2:])
    if power == 1:
        for row in range(len(y)):
            curvatures[row] *= weights[row]
            gradients[row] = curvatures[row] - weights[row] * y[row]
            total += (loss.case != COX) * curvatures[row] - weights[row] * y[row] * outputs[row]
        return total
    for row in range(len(y)):
        mean, weight = curvatures[row], weights[row]
        curvatures[row] = weight if power == 2 else weight * _exp((2 - power) * outputs[row])
        pull = curvatures[row] * y[row] / mean
        gradients[row] = curvatures[row] - pull
        total += pull / (power - 1)
        total += weight * outputs[row] if power == 2 else curvatures[row] / (2 - power)
    return total


@helper(_nrt=False, fastmath={"contract"}, forceinline=True)
def _exp(x: float) -> float:
    """By Taylor's series at x / 128, squared seven times. Unlike a call, this is vectorised."""
    small, series = max(min(x, LARGEST_OUTPUT), -LARGEST_OUTPUT) / 128, 1.0
    for order in range(9, 0, -1):
        series = 1 + series * small * (1 / order)
    for _ in range(7):
        series *= series
    return series
