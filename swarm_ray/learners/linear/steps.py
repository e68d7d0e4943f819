"""The two halves of a conjugate-gradient step, for many problems side by side.

Columns are as in `losses`. Under the softmax a problem is a fold, and else it is one column.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, fma, largest, load, minimum, splat, store
from swarm_ray.learners.linear.losses import LineSearch, evaluate

MOST_TRIALS = 30
# The rows with curvature lie near the boundary, where values are smaller than their mean square.
NEAR_BOUNDARY = 0.3
CURVATURE, SIZE, STEP, LOW, HIGH, FIRST_SLOPE, PENALTY_SLOPE, PENALTY_CURVATURE = range(8)
N_FIGURES = 8


class DescentState(NamedTuple):
    """The first four are (weights, columns); the last weight is the intercept."""

    weights: np.ndarray
    gradient: np.ndarray  # of the loss, as the caller leaves it
    scaled: np.ndarray  # the last gradient, preconditioned
    direction: np.ndarray
    mean_squares: np.ndarray  # of each weight's values
    intercept_penalty: float  # every other weight's is 1
    problem: np.ndarray  # of each column
    figures: np.ndarray  # (N_FIGURES, problems)
    sums: np.ndarray  # float32 (3, columns) scratch


@helper(_nrt=False)
def _pool(sums: np.ndarray, problem: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(problem)):
        out[column] = 0.0
        out[problem[column]] += sums[column]  # no problem's number is above its columns'


@jit(_nrt=False)
def choose_direction(search: DescentState, trial: LineSearch, new_preconditioner: bool) -> None:
    """Polak and Ribiere's rule, preconditioned by the Hessian's diagonal for equal curvatures."""
    weights, gradient, scaled, direction, mean_squares, _, problem, figures, sums = search
    n_weights, width = weights.shape
    for column in range(width):
        if new_preconditioner:
            figures[CURVATURE, column] = NEAR_BOUNDARY * trial.sums[2, problem[column]]
        sums[0, column] = figures[CURVATURE, column]
    for column in range(0, width, LANES):
        curvature = load(sums, column, LANES)
        size = overlap = splat(0.0, LANES)
        for line in range(n_weights):
            at = line * width + column
            penalty = search.intercept_penalty if line == n_weights - 1 else 1.0
            full = fma(load(weights, at, LANES), penalty, load(gradient, at, LANES))
            new = full / fma(curvature, mean_squares[line], 1.0)
            size, overlap = fma(full, new, size), fma(full, load(scaled, at, LANES), overlap)
            store(gradient, at, full)
            store(scaled, at, new)
        store(sums, column, size)
        store(sums, width + column, size - overlap)
    _pool(sums[1], problem, figures[LOW])
    for column in range(width):
        before = figures[SIZE, problem[column]]
        sums[1, column] = max(figures[LOW, problem[column]], 0.0) / before if before > 0 else 0.0
    _pool(sums[0], problem, figures[SIZE])

    for column in range(0, width, LANES):
        kept = load(sums, width + column, LANES)
        slope = penalty_slope = penalty_curvature = splat(0.0, LANES)
        for line in range(n_weights):
            at = line * width + column
            along = load(direction, at, LANES) * kept - load(scaled, at, LANES)
            store(direction, at, along)
            slope = fma(load(gradient, at, LANES), along, slope)
            pulled = along * (search.intercept_penalty if line == n_weights - 1 else 1.0)
            penalty_slope = fma(load(weights, at, LANES), pulled, penalty_slope)
            penalty_curvature = fma(along, pulled, penalty_curvature)
        store(sums, column, slope)
        store(sums, width + column, penalty_slope)
        store(sums, 2 * width + column, penalty_curvature)
    for k in range(3):
        _pool(sums[k], problem, figures[FIRST_SLOPE + k])


@jit(_nrt=False)
def take_step(search: DescentState, trial: LineSearch, tolerance: float) -> bool:
    """Newton's method on each problem's step, inside a bracket that it narrows.

    Says whether every column's scores changed by less than `tolerance` (relative, below 1).
    """
    figures, width = search.figures, len(trial.steps)
    steps, low, high = figures[STEP], figures[LOW], figures[HIGH]
    for k in range(width):
        steps[k] = (steps[k] if steps[k] > 0 else 1.0) * (figures[FIRST_SLOPE, k] < 0)
        low[k], high[k] = 0.0, np.inf
    for trials in range(MOST_TRIALS):
        for column in range(width):
            trial.steps[column] = steps[search.problem[column]]
        evaluate(trial)
        done = True
        for k in range(width if trials < MOST_TRIALS - 1 else 0):
            step, curvature = steps[k], figures[PENALTY_CURVATURE, k]
            slope = trial.sums[0, k] + figures[PENALTY_SLOPE, k] + step * curvature
            flat = trials > 0 and abs(slope) <= -0.1 * figures[FIRST_SLOPE, k]
            if step == 0 or flat or high[k] - low[k] < 0.01 * low[k]:
                continue
            low[k], high[k], done = (step, high[k], False) if slope < 0 else (low[k], step, False)
            newton = step - slope / (trial.sums[1, k] + curvature)
            inside = low[k] < newton <= high[k]
            steps[k] = min(newton, 10 * step) if inside else min((low[k] + high[k]) / 2, 2 * step)
        if done:
            break

    calm, n_rows = True, len(trial.scores)
    for column in range(0, width, LANES):
        length = load(trial.steps, column, LANES)
        for at in range(column, search.weights.size, width):
            moved = fma(load(search.direction, at, LANES), length, load(search.weights, at, LANES))
            store(search.weights, at, moved)
        changes = sizes = ones = splat(0.0, LANES)
        for at in range(column, n_rows * width, (n_rows // 256 + 1) * width):
            change, score = (
                load(trial.direction, at, LANES) * length,
                load(trial.new_scores, at, LANES),
            )
            changes, sizes, ones = (
                fma(change, change, changes),
                fma(score, score, sizes),
                ones + 1.0,
            )
        calm &= largest(changes - minimum(sizes, ones) * (tolerance * tolerance)) <= 0
    return calm
