"""The SVMs of several problems over the same points, and their way into and out of a duel."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import LANES, double, if_below, load, minimum, splat, store
from swarm_ray.learners.svm.duel import Duel, Span, point_at


class Machines(NamedTuple):
    """The duel of class a against b decides by `bias[a, b]`, plus the kernel sum of `alpha[b]`
    over the points of a, less that of `alpha[a]` over the points of b."""

    class_start: np.ndarray  # class c has points class_start[c]:class_start[c + 1]
    cost: np.ndarray  # (problems, classes): C times the class weight; 0 for a class with no rows
    heft: np.ndarray  # (problems, classes): which of two classes has more cost in all its rows
    counts: np.ndarray  # float32 (problems, points): the training rows that a point stands for
    alpha: np.ndarray  # float32 (problems, classes, points)
    bias: np.ndarray  # (problems, classes, classes)
    margin: np.ndarray  # float32 (problems, points): for the point's own class, in its worst duel


@helper(_nrt=False)
def enter(machines: Machines, duel: Duel, span: Span, a: int, b: int, problem: int) -> None:
    """Start the first problem from its `alpha`, and any other from the first's solution."""
    n_points, width = machines.counts.shape[1], duel.beta.shape[1]
    for index in range(0, span.length, LANES):
        own, other, sign = (a, b, 1.0) if index < span.split else (b, a, -1.0)
        point, at = point_at(span, index), problem * width + index
        counts = double(load(machines.counts, problem * n_points + point, LANES))
        bound = counts * machines.cost[problem, own]
        if problem == 0:
            before, limit = double(load(machines.alpha, other * n_points + point, LANES)), bound
            store(duel.known, at, splat(0.0, LANES))
            store(duel.gradient, at, splat(sign, LANES))
        else:
            before, limit = (
                load(duel.beta, index, LANES) * sign,
                load(duel.bound, index, LANES) * sign,
            )
            store(duel.known, at, load(duel.beta, index, LANES))
            store(duel.gradient, at, load(duel.gradient, index, LANES))
        # A coefficient on its bound follows the bound.
        alpha = if_below(limit * (1 - 1e-6), before, bound, minimum(before, bound))
        store(duel.beta, at, alpha * sign)
        store(duel.bound, at, bound * sign)


@helper(_nrt=False)
def _bias(duel: Duel, length: int, problem: int, tilt: float) -> float:
    """With every coefficient on its bound, the bias has a range, and `duel.bias` is its middle.

    If one class outweighs the other, by however little, it takes the end that favours that class.
    """
    side, end = np.sign(tilt), np.inf
    for index in range(length if tilt else 0):
        bound = duel.bound[problem, index]
        if abs(duel.beta[problem, index] - bound) > 1e-6 * abs(bound):
            return duel.bias[problem]
        if bound * side > 0:
            end = min(end, duel.gradient[problem, index] * side)
    return end * side if tilt else duel.bias[problem]


@helper(_nrt=False)
def leave(machines: Machines, duel: Duel, span: Span, a: int, b: int, problem: int) -> None:
    n_classes, n_points = machines.alpha.shape[1:]
    bias = _bias(duel, span.length, problem, machines.heft[problem, a] - machines.heft[problem, b])
    machines.bias[problem, a, b], machines.bias[problem, b, a] = bias, -bias
    for index in range(0, span.length, LANES):
        other, sign = (b, 1.0) if index < span.split else (a, -1.0)
        point, at = point_at(span, index), problem * duel.beta.shape[1] + index
        alpha = load(duel.beta, at, LANES) * sign
        store(machines.alpha, (problem * n_classes + other) * n_points + point, alpha)
        margin = 1.0 + (bias - load(duel.gradient, at, LANES)) * sign
        at = problem * n_points + point
        store(machines.margin, at, minimum(margin, load(machines.margin, at, LANES)))
