"""Elimination by a linear model that far rows cannot sway: a one-against-rest SVM for classes, and
Huber's regression for a numeric target.

Both losses are squared errors whose slope is cut off. The squared hinge has none beyond the margin,
and Huber's has no more than that of an error of `HUBER`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, fma, if_below, load, maximum, minimum, splat, store, total
from swarm_ray.learners.base import Training
from swarm_ray.learners.linear import Linear
from swarm_ray.learners.prepare import unit_rows
from swarm_ray.learners.ridge import Ridge
from swarm_ray.rankings.columns import squares
from swarm_ray.rankings.elimination import eliminate
from swarm_ray.tasks import Target

HUBER = 1.0  # standard deviations of the target
TOLERANCE = 0.02  # on the gradient, as a share of the slopes' length
MOST_ITERATIONS = 50
MOST_EMPTY = 0.05  # of the documents
ROWS_AT_ONCE = 1024  # which stay in the cache while the classes take turns

Fit = Callable[[np.ndarray], np.ndarray]  # from columns to their slopes, (columns, outputs)


def margin_order(values: Any, target: Target, seed: int) -> np.ndarray:
    hinge = target.task.n_classes > 0
    if is_sparse(values):
        values = unit_rows(values).tocsc()
        fit, penalty = _sparse_fit(values, target, hinge, seed), 0.5
    else:
        # The penalty is as strong as the ridge ranking's.
        fit, penalty = _dense_fit(values, target, hinge), len(values)
    reach = squares(values).T @ target.row_weights.astype(values.dtype) + penalty

    def usefulness(columns: np.ndarray) -> np.ndarray:
        """The slope alone favours rare terms, and its effect on the loss favours common ones.

        Halfway between them is best, until rare terms leave documents without any.
        """
        is_short = is_sparse(values) and _empty_share(values[:, columns]) > MOST_EMPTY
        return np.linalg.norm(fit(columns), axis=1) * reach[columns] ** (0.5 if is_short else 0.25)

    return eliminate(len(reach), usefulness)


def _empty_share(values: Any) -> float:
    return float(np.mean(np.bincount(values.indices, minlength=values.shape[0]) == 0))


def _sparse_fit(values: Any, target: Target, hinge: bool, seed: int) -> Fit:
    """Text tells little about one row's error, so a numeric target keeps the plain squared loss."""
    learner = Linear("linear-svm", tolerance=1e-2) if hinge else Ridge(tolerance=1e-2)

    def fit(columns: np.ndarray) -> np.ndarray:
        chosen = values[:, columns].astype(float)
        training = Training(chosen, target, seed, 0, unit_rows=False)
        return learner.fit(training).weights

    return fit


def _dense_fit(values: np.ndarray, target: Target, hinge: bool) -> Fit:
    """Each fit starts from the last one's slopes, and so takes only a few steps."""
    n_rows, n_columns = values.shape
    outputs, padded = target.ranking_outputs.T, n_rows + -n_rows % LANES
    table = np.zeros((n_columns + 1, padded), np.float32)  # a line a column; last, the intercept's
    table[:-1, :n_rows], table[-1] = values.T, 1
    goals, shares = np.zeros((len(outputs), padded), np.float32), np.zeros(padded, np.float32)
    goals[:, :n_rows] = 2 * outputs - 1 if hinge else outputs
    shares[:n_rows] = target.row_weights / n_rows
    slopes = np.zeros((n_columns + 1, len(outputs)), np.float32)

    def fit(columns: np.ndarray) -> np.ndarray:
        lines = np.append(columns, n_columns)
        own = slopes[lines]
        _descend(table, lines, goals, shares, hinge, own)
        slopes[lines] = own
        return own[:-1]

    return fit


@jit
def _descend(
    table: np.ndarray,
    lines: np.ndarray,
    goals: np.ndarray,
    shares: np.ndarray,
    hinge: bool,
    slopes: np.ndarray,
) -> None:
    """Conjugate gradients on the mean loss plus the squared slopes, for each output."""
    scores, change, pulls = np.empty_like(goals), np.zeros_like(goals), np.empty_like(goals)
    descent, last, direction = np.zeros_like(slopes), np.zeros_like(slopes), np.zeros_like(slopes)
    _times(table, lines, slopes, scores)
    for output in range(len(goals)):
        _pull(goals[output], shares, hinge, scores[output], change[output], 0.0, pulls[output])
    for _ in range(MOST_ITERATIONS):
        descent, last = last, descent
        _transposed_times(table, lines, pulls, descent)
        error = length = 0.0
        for output in range(len(goals)):
            now, before, overlap = 0.0, 1e-30, 0.0
            for at in range(len(lines)):
                descent[at, output] -= slopes[at, output]
                now += descent[at, output] ** 2
                before += last[at, output] ** 2
                overlap += descent[at, output] * last[at, output]
                length += slopes[at, output] ** 2 * (at < len(lines) - 1)
            error += now
            kept = max(now - overlap, 0.0) / before  # Polak and Ribiere's rule
            for at in range(len(lines)):
                direction[at, output] = descent[at, output] + kept * direction[at, output]
        if error <= TOLERANCE**2 * length + 1e-12:
            return
        _times(table, lines, direction, change)
        for output in range(len(goals)):
            size, outward, step = 1e-30, 0.0, 0.0
            for at in range(len(lines)):
                size += direction[at, output] ** 2
                outward += direction[at, output] * slopes[at, output]
            rows = goals[output], shares, hinge, scores[output], change[output]
            fall, curvature = _pull(*rows, 0.0, pulls[output])
            for _ in range(2):  # Newton's method on the step's length
                more = (fall - outward - step * size) / (curvature + size)
                step += more
                fall, curvature = _pull(*rows, more, pulls[output])
            for at in range(len(lines)):
                slopes[at, output] += step * direction[at, output]


@helper(_nrt=False)
def _pull(
    goals: np.ndarray,
    shares: np.ndarray,
    hinge: bool,
    scores: np.ndarray,
    change: np.ndarray,
    step: float,
    pulls: np.ndarray,
) -> tuple[float, float]:
    """Moves the scores by `step`, and finds how hard each row then pulls on its score.

    Returns how fast the loss falls along `change`, and its curvature.
    """
    fall = curvature = splat(0.0, LANES)
    for at in range(0, len(goals), LANES):
        goal, share = load(goals, at, LANES), load(shares, at, LANES)
        along = load(change, at, LANES)
        score = fma(along, step, load(scores, at, LANES))
        error = goal - score
        cut = maximum(error * goal, 0.0) * goal if hinge else minimum(maximum(error, -HUBER), HUBER)
        store(scores, at, score)
        store(pulls, at, share * cut)
        fall = fma(share * cut, along, fall)
        # Only a row whose error is not cut bends the loss.
        curvature = fma(if_below(cut * cut, error * error, 0.0, share), along * along, curvature)
    return total(fall), total(curvature)


@helper(_nrt=False)
def _times(table: np.ndarray, lines: np.ndarray, slopes: np.ndarray, scores: np.ndarray) -> None:
    for start in range(0, table.shape[1], LANES):
        for output in range(len(scores)):
            store(scores[output], start, splat(0.0, LANES))
    for start in range(0, table.shape[1], ROWS_AT_ONCE):
        for at in range(len(lines)):
            line = table[lines[at]]
            for output in range(len(scores)):
                own, slope = scores[output], slopes[at, output]
                for row in range(start, min(start + ROWS_AT_ONCE, len(line)), LANES):
                    store(own, row, fma(load(line, row, LANES), slope, load(own, row, LANES)))


@helper(_nrt=False)
def _transposed_times(
    table: np.ndarray, lines: np.ndarray, pulls: np.ndarray, sums: np.ndarray
) -> None:
    for start in range(0, table.shape[1], ROWS_AT_ONCE):
        for at in range(len(lines)):
            line = table[lines[at]]
            for output in range(len(pulls)):
                own, partial = pulls[output], splat(0.0, LANES)
                for row in range(start, min(start + ROWS_AT_ONCE, len(line)), LANES):
                    partial = fma(load(line, row, LANES), load(own, row, LANES), partial)
                sums[at, output] = total(partial) + (sums[at, output] if start else 0)
