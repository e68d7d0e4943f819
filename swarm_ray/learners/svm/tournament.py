"""One-against-one: solves every pair of classes, for several sets of training rows at once.

Rounds alternate between a small working set and the gradients of all points. A problem is solved
only when all its points meet the tolerance, wherever it started.

numba optimises a function again inside each of its callers, so to keep the first run's wait short
the steps are leaves, and what calls them is inlined into the one kernel.
"""

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.svm.duel import Duel, Span, balance, list_moved, point_at, survey, take_in
from swarm_ray.learners.svm.kernel import BATCH, Kernel, fetch
from swarm_ray.learners.svm.machines import Machines, enter, leave
from swarm_ray.learners.svm.members import Members, admit, keep_listed, list_busy, nominate
from swarm_ray.learners.svm.smo import Work, check_in, check_out, optimise

MOST_STEPS = 20_000_000  # for one problem
START_TOLERANCE = 0.05  # for the problem that only starts the others
LEAST_QUOTA = 32  # of points that may join the working set in a round, on each side


@jit(_nrt=False)
def train(
    machines: Machines, kernel: Kernel, duel: Duel, members: Members, work: Work, tolerance: float
) -> bool:
    """Says whether all problems met the tolerance. Of several, the first only starts the rest."""
    starts, cost, converged = machines.class_start, machines.cost, True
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
                    enter(machines, duel, span, a, b, problem)
                    balance(duel.beta[problem], duel.bound[problem], span.length)
                    duel.running[problem] = cost[problem, a] > 0 and cost[problem, b] > 0
                goal = tolerance if end == len(cost) else max(tolerance, START_TOLERANCE)
                size, met = _solve(duel, span, end, kernel, members, work, size, goal)
                converged &= met
            keep_listed(members, duel.listed, np.int64(0), size, size)
            for problem in range(len(cost)):
                if cost[problem, a] > 0 and cost[problem, b] > 0:
                    leave(machines, duel, span, a, b, problem)
    return converged


@helper(inline="always")
def _solve(
    duel: Duel,
    span: Span,
    n_problems: int,
    kernel: Kernel,
    members: Members,
    work: Work,
    size: int,
    tolerance: float,
) -> tuple[int, bool]:
    """Returns the number of members, and whether the tolerance was met."""
    capacity = min(span.length, len(members.indices))
    roomy = capacity if capacity == span.length else capacity - capacity // 4
    stride = capacity | LANES  # an odd number of cache lines spreads rows over the cache
    steps, n_heeded, fresh, gap = 0, n_problems, size > 0, 1.0
    while True:
        n_moved = list_moved(duel, n_problems, span.length)
        for first in range(0, n_moved, BATCH):
            count = min(BATCH, n_moved - first)
            for k in range(count):
                kernel.cache.wanted[k] = point_at(span, duel.listed[first + k])
            fetch(kernel, count)
            take_in(duel, span, n_problems, kernel.cache, kernel.decay, first, count)
        gap, n_free = survey(duel, n_problems, span.length, tolerance, n_heeded)
        if gap == 0 or steps >= MOST_STEPS * n_problems:
            break

        unsettled = fresh
        if not fresh:  # right after folds start, the gradients say little about who will matter
            busy = list_busy(members, duel, size, n_free, tolerance)
            quota = max(LEAST_QUOTA, n_free // 2)
            if busy > roomy:  # take the worst violators alone, and of one problem at a time
                busy, quota, n_heeded = 0, capacity, 1
            if size > roomy or (size > 64 and busy < 0.7 * size):
                keep_listed(members, duel.listed, busy, size, stride)
                size = busy
            if capacity < span.length:
                quota = min(quota, (capacity - size) // 2)
            old = size
            size, violators = nominate(members, duel, span, size, quota)
            for first in range(old, size, BATCH):
                count = min(BATCH, size - first)
                for k in range(count):
                    kernel.cache.wanted[k] = members.point[first + k]
                fetch(kernel, count)
                admit(members, kernel.cache, kernel.decay, stride, old, size, first, count)
            unsettled = violators > size // 10
        # Precision is wasted while the working set still changes much.
        fresh, target = False, max(0.1 * min(gap, 2.0) * unsettled, 0.9 * tolerance)
        n_running = check_out(work, duel, n_problems, members.indices, size)
        steps += span.length + optimise(work, members.curvature, stride, size, n_running, target)
        check_in(work, duel, n_problems, members.indices, size)
    return size, gap == 0
