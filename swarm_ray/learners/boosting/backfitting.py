"""Fits a value to each bin of each variable, by backfitting (Hastie and Tibshirani, 1990).

Each variable in turn takes a Newton step under its own quadratic penalty. This is the kernel of
`additive`. It stands beside the kernels that it calls, so that its cache notices a change in those.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.loss_cases import COX, QUANTILE, SOFTMAX
from swarm_ray.kernels.loss_terms import KernelLoss
from swarm_ray.kernels.risk_sets import expect_events
from swarm_ray.learners.boosting.histograms import HESSIAN_BITS
from swarm_ray.learners.boosting.losses import fill_means, pack_gradients

MOST_BINS = 256
SOFTMAX_RATE = 0.6  # the classes step together, so each takes only a part of its own step
LONGEST_STEP = 1.0  # a longer one can overshoot where a class or an event is rare
FULL_SWEEPS = 4  # for a quantile, whose steps must then shorten to settle at its loss's corner


class Variables(NamedTuple):
    codes: np.ndarray  # as in `Bins`
    starts: np.ndarray  # of each variable's bins among all, with its bin 0; and then their end
    penalties: np.ndarray  # for each variable, a flattened matrix of (bins, bins)
    penalty_starts: np.ndarray
    directions: np.ndarray


@jit
def backfit(
    variables: Variables,
    chosen: np.ndarray,
    loss: KernelLoss,
    targets: np.ndarray,
    weights: np.ndarray,
    n_sweeps: int,
    scores: np.ndarray,
    means: np.ndarray,
    points: np.ndarray,
) -> None:
    """Add the `chosen` variables' shapes to `scores`. They are `points`, (outputs, bins)."""
    hessians, packed = np.empty(len(targets), np.float32), np.empty(len(targets), np.int64)
    hazards, sums = np.empty((2, len(loss.sets.order))), np.empty(MOST_BINS, np.int64)
    system, steps = np.empty(MOST_BINS**2), np.empty(MOST_BINS, np.float32)
    aim, masses = np.empty(MOST_BINS), np.empty(MOST_BINS)
    rate, density = SOFTMAX_RATE if loss.case == SOFTMAX else 1.0, 1.0
    for sweep in range(n_sweeps):
        for variable in chosen:
            first, end = variables.starts[variable], variables.starts[variable + 1]
            codes, size = variables.codes[variable], end - first
            penalty = variables.penalties[variables.penalty_starts[variable] :]
            fill_means(scores, loss.case, means)
            if loss.case == COX:
                expect_events(loss.sets, targets, weights, means[0], hazards)
            elif loss.case == QUANTILE:
                rate = min(1.0, FULL_SWEEPS / (sweep + 1))
                density = _density(scores[0], targets, weights, loss.parameter)
            for output in range(len(scores)):
                shape = points[output, first:end]
                gradient_scale, hessian_scale = pack_gradients(
                    scores[output], means[output], targets, weights, loss, output, hessians, packed
                )
                _sum_by_bin(packed, codes, sums[:size])
                for at in range(size * size):
                    system[at] = penalty[at]
                for at in range(size):
                    masses[at] = (sums[at] & HESSIAN_BITS) / hessian_scale + 1e-9
                    aim[at] = masses[at] * shape[at] - (sums[at] >> 32) / gradient_scale / density
                    system[at * size + at] += masses[at]
                _solve(system, aim, size)
                if variables.directions[variable]:
                    _pool_violators(aim[1:size], masses[1:size], variables.directions[variable])
                _move(shape, aim, rate, steps, codes, scores[output])


@helper(_nrt=False)
def _sum_by_bin(packed: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> None:
    for at in range(len(sums)):
        sums[at] = 0
    for row in range(len(packed)):
        sums[codes[row]] += packed[row]


@helper(_nrt=False)
def _move(
    shape: np.ndarray,
    aim: np.ndarray,
    rate: float,
    steps: np.ndarray,
    codes: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Bring a shape nearer to its aim, and the rows' scores with it. Monotone ones stay so."""
    for at in range(len(shape)):
        old = shape[at]
        mixed = (1 - rate) * old + rate * aim[at]
        shape[at] = min(max(mixed, old - LONGEST_STEP), old + LONGEST_STEP)
        steps[at] = shape[at] - old
    for row in range(len(scores)):
        scores[row] += steps[codes[row]]


@helper(_nrt=False, fastmath={"reassoc"})
def _density(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, level: float) -> float:
    """Of the errors at their quantile, were they Laplace's. It is the pinball loss's curvature."""
    loss = total = 0.0
    for row in range(len(scores)):
        error = targets[row] - scores[row]
        loss += weights[row] * max(level * error, (level - 1) * error)
        total += weights[row]
    return level * (1 - level) * total / (loss + 1e-12)


@helper(_nrt=False, fastmath={"reassoc", "contract"})
def _solve(system: np.ndarray, right: np.ndarray, size: int) -> None:
    """In place, by Cholesky's factor of the flattened `system`, whose diagonal is kept inverted."""
    for i in range(size):
        line = system[i * size :]
        for j in range(i + 1):
            other, rest = system[j * size :], line[j]
            for k in range(j):
                rest -= line[k] * other[k]
            line[j] = rest * other[j] if j < i else 1 / np.sqrt(rest)
        for k in range(i):
            right[i] -= line[k] * right[k]
        right[i] *= line[i]
    for i in range(size - 1, -1, -1):
        right[i] *= system[i * size + i]
        for k in range(i):
            right[k] -= system[i * size + k] * right[i]


@helper(_nrt=False)
def _pool_violators(values: np.ndarray, weights: np.ndarray, direction: int) -> None:
    """Isotonic regression, in place: neighbours in the wrong order share their weighted mean."""
    for last in range(1, len(values)):
        first, mean, weight = last, values[last], weights[last]
        while first and direction * (mean - values[first - 1]) < 0:
            first -= 1
            weight += weights[first]
            mean += (values[first] - mean) * weights[first] / weight
        for at in range(first, last + 1):
            values[at] = mean
