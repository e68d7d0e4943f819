"""The losses, at a trial step along a direction, for many problems side by side.

Arrays are (rows, columns), with a column for each class of each fold: `class * folds + fold`,
padded to whole vectors. `costs` holds C times the row's weight, negative where the row is not of
the column's class, and 0 where it does not train.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import LANES, exp2, fma, load, maximum, minimum, splat, store
from swarm_ray.learners.linear.softmax import LOG2_E

_HUGE = 1e30  # turns a sign into 0 or 1 under a clip


class LineSearch(NamedTuple):
    hinge: bool
    n_folds: int
    scratch: np.ndarray  # (classes, LANES) for the softmax; else empty
    costs: np.ndarray
    scores: np.ndarray
    direction: np.ndarray
    steps: np.ndarray  # one for each column
    # Filled in:
    new_scores: np.ndarray
    derivatives: np.ndarray  # of the loss by each new score
    sums: np.ndarray  # (3, columns): slope and curvature along the direction; total curvature


@helper(inline="always")
def evaluate(trial: LineSearch) -> None:
    if len(trial.scratch):
        _softmax(trial)
    else:
        _two_class(trial)


@helper(inline="always")
def sign_of(vector: Any) -> Any:
    return minimum(maximum(vector * _HUGE, -1.0), 1.0)


@helper(_nrt=False)
def _two_class(trial: LineSearch) -> None:
    """The squared hinge loss, or else the logistic loss, of each column alone."""
    n_rows, width = trial.costs.shape
    for column in range(0, width, LANES):
        step = load(trial.steps, column, LANES)
        slope = curvature = total = splat(0.0, LANES)
        for at in range(column, n_rows * width, width):
            cost, change = load(trial.costs, at, LANES), load(trial.direction, at, LANES)
            score = fma(change, step, load(trial.scores, at, LANES))
            sign = sign_of(cost)
            if trial.hinge:
                shortfall = maximum(1.0 - sign * score, 0.0)
                first = cost * shortfall * -2.0
                second = cost * sign * minimum(shortfall * _HUGE, 1.0) * 2.0
            else:
                wrong = 1.0 / (1.0 + exp2(minimum(sign * score * LOG2_E, 60.0)))
                first, second = 0.0 - cost * wrong, cost * sign * wrong * (1.0 - wrong)
            store(trial.new_scores, at, score)
            store(trial.derivatives, at, first)
            slope, total = fma(first, change, slope), total + second
            curvature = fma(second * change, change, curvature)
        store(trial.sums, column, slope)
        store(trial.sums, width + column, curvature)
        store(trial.sums, 2 * width + column, total)


@helper(_nrt=False)
def _softmax(trial: LineSearch) -> None:
    """The multinomial loss of each fold, of which there are at most LANES.

    A vector holds one class; its lanes beyond `n_folds` are overwritten by the next class, or fall
    on padding, of which the arrays need one more vector at their end. `sums` is filled for the
    first class's columns only.
    """
    n_rows, width = trial.costs.shape
    scratch, n_classes, n_folds = trial.scratch, len(trial.scratch), trial.n_folds
    step = load(trial.steps, 0, LANES)
    slope = curvature = total = splat(0.0, LANES)
    for start in range(0, n_rows * width, width):
        highest = splat(-np.inf, LANES)
        for label in range(n_classes):
            at = start + label * n_folds
            score = fma(load(trial.direction, at, LANES), step, load(trial.scores, at, LANES))
            store(trial.new_scores, at, score)
            store(scratch, label * LANES, score)
            highest = maximum(highest, score)
        norm = splat(0.0, LANES)
        for label in range(n_classes):
            power = exp2((load(scratch, label * LANES, LANES) - highest) * LOG2_E)
            store(scratch, label * LANES, power)
            norm = norm + power
        inverse = 1.0 / norm
        weight = mean = square = purity = splat(0.0, LANES)
        for label in range(n_classes):
            at = start + label * n_folds
            cost, change = load(trial.costs, at, LANES), load(trial.direction, at, LANES)
            weight, share = maximum(cost, 0.0 - cost), load(scratch, label * LANES, LANES) * inverse
            first = weight * share - maximum(cost, 0.0)
            store(trial.derivatives, at, first)
            slope, purity = fma(first, change, slope), fma(share, share, purity)
            mean, square = fma(share, change, mean), fma(share * change, change, square)
        curvature = fma(weight, maximum(square - mean * mean, 0.0), curvature)
        total = fma(weight, (1.0 - purity) / n_classes, total)
    store(trial.sums, 0, slope)
    store(trial.sums, width, curvature)
    store(trial.sums, 2 * width, total)
