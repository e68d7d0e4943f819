"""Each loss's case in the booster: its starting point, and its gradients and Hessians.

Nothing else differs between the losses. `case` is `Loss.case`.
"""

from typing import Any

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.loss_cases import (
    CLASS_CASES,
    COX,
    LOG_CASES,
    LOGISTIC,
    QUANTILE,
    SOFTMAX,
    SQUARED,
    TWEEDIE,
)
from swarm_ray.kernels.loss_terms import KernelLoss
from swarm_ray.kernels.simd import (
    LANES,
    exp2,
    if_below,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
)

FENCE = 3  # a numeric target is clipped this many times the span of its middle 98% beyond that span
_LOG2_E = float(np.log2(np.e))
_SUM = 2.0**30  # what the sizes of all rows' gradients add up to once rounded; hessians likewise


def standard_targets(
    y: np.ndarray, weights: np.ndarray, loss: Any
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Targets to boost on, the outputs to start from, and the origin and the unit of both.

    Only rows with a weight count.
    """
    if loss.case in CLASS_CASES:
        logs = np.log(np.maximum(np.bincount(y, weights, loss.n_scores) / weights.sum(), 1e-12))
        return y, logs if loss.case == SOFTMAX else logs[-1:] - logs[0], 0.0, 1.0
    if loss.case == COX:
        return loss.kernel_values(y), np.zeros(1), 0.0, 1.0
    seen = np.sort(y[weights > 0])
    # Among the distinct values too: where nearly all rows are 0, the others are no outliers.
    ends = [*_middle(seen), *_middle(seen[np.append(True, seen[1:] > seen[:-1])])]
    low, high = min(ends), max(ends)
    reach = FENCE * (high - low) or np.inf
    # One wild value would otherwise take all the precision, and all the trees.
    y = y.clip(max(low - reach, seen[0]), min(high + reach, seen[-1]))
    if loss.case == TWEEDIE:  # with a mean of 1, a penalty counts in rows as it does for squares
        y, origin, unit = loss.standardised(y, weights)
        return y, np.zeros(1), origin, unit
    origin = loss.constant(y, weights)
    unit = float(np.abs(y - origin).max()) or 1.0
    return (y - origin) / unit, np.zeros(1), origin, unit


def _middle(ordered: np.ndarray) -> tuple[float, float]:
    tail = min(len(ordered) // 100 + 1, (len(ordered) - 1) // 2)
    return ordered[tail], ordered[-1 - tail]


@helper(_nrt=False)
def exact_step(newton_step: float, prior: float, case: int) -> float:
    """The change of score that gives a leaf its own mean.

    For classes that holds only if all its rows had the probability `prior`.
    """
    if case in LOG_CASES:
        return np.log1p(max(newton_step, -0.999))
    step = np.log1p(max((1 - prior) * newton_step, -0.999))
    return step if case == SOFTMAX else step - np.log1p(max(-prior * newton_step, -0.999))


@helper(_nrt=False)
def fill_means(scores: np.ndarray, case: int, means: np.ndarray) -> None:
    """What the scores predict for each output: the target, a relative risk or a probability."""
    n_rows = scores.shape[1]
    for row in range(0, n_rows, LANES):
        top = load(scores, row, LANES)
        if case in (SQUARED, QUANTILE):
            store(means, row, top)
        elif case in LOG_CASES:
            store(means, row, exp2(minimum(top * _LOG2_E, 60)))
        elif case == LOGISTIC:
            store(means, row, 1 / (1 + exp2(minimum(top * -_LOG2_E, 60))))
        else:
            for at in range(row, scores.size, n_rows):
                top = maximum(top, load(scores, at, LANES))
            whole = splat(0, LANES)
            for at in range(row, scores.size, n_rows):
                power = exp2((load(scores, at, LANES) - top) * _LOG2_E)
                store(means, at, power)
                whole = whole + power
            share = 1 / whole
            for at in range(row, scores.size, n_rows):
                store(means, at, load(means, at, LANES) * share)


@helper(_nrt=False)
def pack_gradients(
    scores: np.ndarray,
    means: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    loss: KernelLoss,
    output: int,
    hessians: np.ndarray,
    packed: np.ndarray,
) -> tuple[np.float32, np.float32]:
    """Returns what gradients and hessians were multiplied by. Overwrites `means`."""
    case, parameter = loss.case, loss.parameter
    gradient_sum = hessian_sum = splat(0, LANES)
    for row in range(0, len(means), LANES):
        mean, target = load(means, row, LANES), load(targets, row, LANES)
        hessian = load(weights, row, LANES)
        if case == SOFTMAX:
            target = if_below((target - output) * (target - output), 0.5, 1, 0)
        elif case == TWEEDIE and parameter != 1:
            exponent = load(scores, row, LANES) * ((1 - parameter) * _LOG2_E)
            hessian = hessian * exp2(minimum(exponent, 60))
        gradient = hessian * (mean - target)
        if case in CLASS_CASES:
            hessian = hessian * mean * (1 - mean)
        elif case in LOG_CASES:
            hessian = hessian * mean
        elif case == QUANTILE:
            if_too_low = if_below(mean, target, -parameter, 0)
            gradient = hessian * if_below(target, mean, 1 - parameter, if_too_low)
        store(means, row, gradient)
        store(hessians, row, hessian)
        gradient_sum = gradient_sum + maximum(gradient, 0 - gradient)
        hessian_sum = hessian_sum + hessian
    gradient_scale = np.float32(_SUM / (total(gradient_sum) + 1e-9))
    hessian_scale = np.float32(_SUM / (total(hessian_sum) + 1e-3))
    for row in range(len(means)):
        upper = np.int64(np.int32(np.rint(means[row] * gradient_scale)))
        packed[row] = (upper << 32) + np.int32(np.rint(hessians[row] * hessian_scale))
    return gradient_scale, hessian_scale
