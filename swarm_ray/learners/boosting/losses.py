"""Squared error for quantities and log loss for classes. Nothing else differs between the tasks.

Scores have one output for a quantity or for the second of two classes, and else one for each class.
"""

import numpy as np

from swarm_ray.kernels.jit import helper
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

FENCE = 3  # a quantity is clipped this many times the span of its middle 98% beyond that span
_LOG2_E = float(np.log2(np.e))
_SUM = 2.0**30  # what the sizes of all rows' gradients add up to once rounded; hessians likewise


def n_outputs(n_classes: int) -> int:
    return n_classes if n_classes > 2 else 1


def standard_targets(
    y: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Targets to boost on, and `baseline` and `unit`: a score is baseline + unit * the trees' sum.

    Only rows with a weight count.
    """
    if n_classes:
        logs = np.log(np.maximum(np.bincount(y, weights, n_classes) / weights.sum(), 1e-12))
        return y, logs if n_classes > 2 else logs[-1:] - logs[0], 1.0
    seen = np.sort(y[weights > 0])
    # Among the distinct values too: where nearly all rows are 0, the others are no outliers.
    ends = [*_middle(seen), *_middle(seen[np.append(True, seen[1:] > seen[:-1])])]
    low, high = min(ends), max(ends)
    reach = FENCE * (high - low) or np.inf
    # One wild value would otherwise take all the precision, and all the trees.
    y = y.clip(max(low - reach, seen[0]), min(high + reach, seen[-1]))
    mean = np.average(y, weights=weights)
    unit = float(np.abs(y - mean).max()) or 1.0
    return (y - mean) / unit, np.array([mean]), unit


def _middle(ordered: np.ndarray) -> tuple[float, float]:
    tail = min(len(ordered) // 100 + 1, (len(ordered) - 1) // 2)
    return ordered[tail], ordered[-1 - tail]


def as_predictions(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """From (outputs, rows) to (rows, classes) of probabilities, or (rows, 1) of quantities."""
    if n_classes < 2:
        return np.ones_like(scores.T) if n_classes else scores.T
    if n_classes == 2:
        scores = scores * [[0.0], [1.0]]
    powers = np.exp(scores - scores.max(axis=0))
    return (powers / powers.sum(axis=0)).T


@helper(_nrt=False)
def exact_step(newton_step: float, prior: float, n_classes: int) -> float:
    """The change of score that gives a leaf its own share of the class, if all rows had `prior`."""
    step = np.log1p(max((1 - prior) * newton_step, -0.999))
    return step if n_classes > 2 else step - np.log1p(max(-prior * newton_step, -0.999))


@helper(_nrt=False)
def fill_means(scores: np.ndarray, n_classes: int, means: np.ndarray) -> None:
    """What the scores predict for each output: the quantity, or the class's probability."""
    n_rows = scores.shape[1]
    for row in range(0, n_rows, LANES):
        top = load(scores, row, LANES)
        if n_classes == 0:
            store(means, row, top)
        elif n_classes <= 2:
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
    means: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    output: int,
    hessians: np.ndarray,
    packed: np.ndarray,
) -> tuple[np.float32, np.float32]:
    """Returns what gradients and hessians were multiplied by. Overwrites `means`."""
    gradient_sum = hessian_sum = splat(0, LANES)
    for row in range(0, len(means), LANES):
        mean, target = load(means, row, LANES), load(targets, row, LANES)
        hessian = load(weights, row, LANES)
        if n_classes > 2:
            target = if_below((target - output) * (target - output), 0.5, 1, 0)
        gradient = hessian * (mean - target)
        if n_classes:
            hessian = hessian * mean * (1 - mean)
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
