"""One-against-one: solves every pair of classes, for several sets of training rows at once.

Rounds alternate between a small working set and the gradients of all points. A problem is solved
only when all its points meet the tolerance, wherever it started.

numba optimises a function again inside each of its callers, so to keep the first run's wait short
the steps are leaves, and what calls them is inlined into the one kernel.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, double, if_below, load, minimum, splat, store
from swarm_ray.learners.svm.kernel import BATCH, Kernel, fetch
from swarm_ray.learners.svm.pair import (
    Pair,
    Span,
    balance,
    check_optimality,
    list_moved,
    point_at,
    update_gradients,
)
from swarm_ray.learners.svm.smo import SMALL, SmoState, copy_back, copy_in, optimise
from swarm_ray.learners.svm.working_set import (
    WorkingSet,
    add_violators,
    fill_curvature,
    list_active,
    shrink,
)

MOST_STEPS = 20_000_000  # for one problem
START_TOLERANCE = 0.05  # for the problem that only starts the others
LEAST_QUOTA = 32  # of points that may join the working set in a round, on each side


class Solutions(NamedTuple):
    """The SVMs of several problems over the same points.

    The decision value of class a against b is `bias[a, b]`, plus the kernel sum of `alpha[b]` over
    the points of a, less that of `alpha[a]` over the points of b.
    """

    class_start: np.ndarray  # class c has points class_start[c]:class_start[c + 1]
    cost: np.ndarray  # (problems, classes): C times the class weight; 0 for a class with no rows
    cost_rank: np.ndarray  # (problems, classes): ranks them by the total cost of their rows
    weights: np.ndarray  # float32 (problems, points): the total of the point's training rows
    alpha: np.ndarray  # float32 (problems, classes, points)
    bias: np.ndarray  # (problems, classes, classes)
    margin: np.ndarray  # float32 (problems, points): the own class's lowest decision value


@helper(_nrt=False)
def _start_problem(
    solutions: Solutions, pair: Pair, span: Span, a: int, b: int, problem: int
) -> None:
    """Start the first problem from its `alpha`, and any other from the first's solution."""
    n_points, width = solutions.weights.shape[1], pair.beta.shape[1]
    for index in range(0, span.length, LANES):
        own, other, sign = (a, b, 1.0) if index < span.split else (b, a, -1.0)
        point, at = point_at(span, index), problem * width + index
        weights = double(load(solutions.weights, problem * n_points + point, LANES))
        bound = weights * solutions.cost[problem, own]
        if problem == 0:
            before, limit = double(load(solutions.alpha, other * n_points + point, LANES)), bound
            store(pair.last_beta, at, splat(0.0, LANES))
            store(pair.gradient, at, splat(sign, LANES))
        else:
            before = load(pair.beta, index, LANES) * sign
            limit = load(pair.bound, index, LANES) * sign
            store(pair.last_beta, at, load(pair.beta, index, LANES))
            store(pair.gradient, at, load(pair.gradient, index, LANES))
        # A coefficient on its bound follows the bound.
        alpha = if_below(limit * (1 - 1e-6), before, bound, minimum(before, bound))
        store(pair.beta, at, alpha * sign)
        store(pair.bound, at, bound * sign)


@helper(_nrt=False)
def _bias(pair: Pair, length: int, problem: int, tilt: float) -> float:
    """With every coefficient on its bound, the bias has a range, and `pair.bias` is its middle.

    If one class outweighs the other, by however little, it takes the end that favours that class.
    """
    side, end = np.sign(tilt), np.inf
    for index in range(length if tilt else 0):
        bound = pair.bound[problem, index]
        if abs(pair.beta[problem, index] - bound) > 1e-6 * abs(bound):
            return pair.bias[problem]
        if bound * side > 0:
            end = min(end, pair.gradient[problem, index] * side)
    return end * side if tilt else pair.bias[problem]


@helper(_nrt=False)
def _store_solution(
    solutions: Solutions, pair: Pair, span: Span, a: int, b: int, problem: int
) -> None:
    n_classes, n_points = solutions.alpha.shape[1:]
    tilt = solutions.cost_rank[problem, a] - solutions.cost_rank[problem, b]
    bias = _bias(pair, span.length, problem, tilt)
    solutions.bias[problem, a, b], solutions.bias[problem, b, a] = bias, -bias
    for index in range(0, span.length, LANES):
        other, sign = (b, 1.0) if index < span.split else (a, -1.0)
        point, at = point_at(span, index), problem * pair.beta.shape[1] + index
        alpha = load(pair.beta, at, LANES) * sign
        store(solutions.alpha, (problem * n_classes + other) * n_points + point, alpha)
        margin = 1.0 + (bias - load(pair.gradient, at, LANES)) * sign
        at = problem * n_points + point
        store(solutions.margin, at, minimum(margin, load(solutions.margin, at, LANES)))


@jit(_nrt=False)
def train(
    solutions: Solutions,
    kernel: Kernel,
    pair: Pair,
    working_set: WorkingSet,
    state: SmoState,
    tolerance: float,
) -> bool:
    """Says whether all problems met the tolerance. Of several, the first only starts the rest."""
    starts, cost, converged = solutions.class_start, solutions.cost, True
    for a in range(len(starts) - 1):
        for b in range(a + 1, len(starts) - 1):
            if cost[0, a] == 0 or cost[0, b] == 0:
                continue
            split = starts[a + 1] - starts[a]
            span = Span(split, split + starts[b + 1] - starts[b], starts[a], starts[b])
            size = np.int64(0)
            for first in range(min(2, len(cost))):
                end = len(cost) if first else 1
                for problem in range(first, end):
                    _start_problem(solutions, pair, span, a, b, problem)
                    balance(pair.beta[problem], pair.bound[problem], span.length)
                    pair.running[problem] = cost[problem, a] > 0 and cost[problem, b] > 0
                goal = tolerance if end == len(cost) else max(tolerance, START_TOLERANCE)
                size, met = _solve(pair, span, end, kernel, working_set, state, size, goal)
                converged &= met
            shrink(working_set, pair.listed, np.int64(0), size, size)
            for problem in range(len(cost)):
                if cost[problem, a] > 0 and cost[problem, b] > 0:
                    _store_solution(solutions, pair, span, a, b, problem)
    return converged


@helper(inline="always")
def _solve(
    pair: Pair,
    span: Span,
    n_problems: int,
    kernel: Kernel,
    working_set: WorkingSet,
    state: SmoState,
    size: int,
    tolerance: float,
) -> tuple[int, bool]:
    """Returns the number of members, and whether the tolerance was met."""
    capacity = min(span.length, len(working_set.indices))
    shrink_above = capacity if capacity == span.length else capacity - capacity // 4
    stride = capacity | LANES  # an odd number of cache lines spreads rows over the cache
    steps, n_counted, just_started, gap = 0, n_problems, size > 0, 1.0
    while True:
        n_moved = list_moved(pair, n_problems, span.length)
        for first in range(0, n_moved, BATCH):
            count = min(BATCH, n_moved - first)
            for k in range(count):
                kernel.cache.wanted[k] = point_at(span, pair.listed[first + k])
            fetch(kernel, count)
            update_gradients(pair, span, n_problems, kernel.cache, kernel.decay, first, count)
        gap, n_free = check_optimality(pair, n_problems, span.length, tolerance, n_counted)
        if gap == 0 or steps >= MOST_STEPS * n_problems:
            break

        unsettled = just_started
        if not just_started:  # else the gradients say little about the support vectors
            n_active = list_active(working_set, pair, size, n_free, tolerance)
            quota = max(LEAST_QUOTA, n_free // 2)
            if n_active > shrink_above:  # keep only the worst violators, of one problem at a time
                n_active, quota, n_counted = 0, capacity, 1
            if size > shrink_above or (size > 64 and n_active < 0.7 * size):
                shrink(working_set, pair.listed, n_active, size, stride)
                size = n_active
            if capacity < span.length:
                quota = min(quota, (capacity - size) // 2)
            old = size
            size, violators = add_violators(working_set, pair, span, size, quota)
            for first in range(old, size, BATCH):
                count = min(BATCH, size - first)
                for k in range(count):
                    kernel.cache.wanted[k] = working_set.point[first + k]
                fetch(kernel, count)
                fill_curvature(
                    working_set, kernel.cache, kernel.decay, stride, old, size, first, count
                )
            unsettled = violators > size // 10
        # Precision is wasted while the working set still changes much, but a small pair is
        # solved sooner than another round is set up.
        unsettled &= span.length > SMALL
        just_started, target = False, max(0.1 * min(gap, 2.0) * unsettled, 0.9 * tolerance)
        n_running = copy_in(state, pair, n_problems, working_set.indices, size)
        taken = optimise(state, working_set.curvature, stride, size, n_running, target)
        steps += span.length + taken
        copy_back(state, pair, n_problems, working_set.indices, size)
    return size, gap == 0
