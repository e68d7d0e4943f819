"""The two-class problem between a pair of classes.

Rounds alternate between a small working set, solved in float32, and the gradient of every point,
kept in float64. A solve ends only when all points meet the tolerance.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.fitness.jit import helper
from swarm_ray.fitness.simd import LANES, accumulate, fma, load
from swarm_ray.fitness.svm.kernel import BATCH, Kernel, fetch
from swarm_ray.fitness.svm.members import Members, admit, drop_idle, nominate
from swarm_ray.fitness.svm.smo import BARRED, SNAP, WorkingSet, optimise, place

MAX_STEPS = 20_000_000


class Duel(NamedTuple):
    """One entry per point: first the positive class, then the negative."""

    point: np.ndarray
    beta: np.ndarray
    gradient: np.ndarray
    low: np.ndarray
    high: np.ndarray
    urge: np.ndarray  # how far the gradient is on the side of the bias that would move beta
    rising: np.ndarray  # bool: in which direction
    moved: np.ndarray  # the points whose last change `gradient` does not know of yet
    moves: np.ndarray  # float32
    P: np.ndarray
    S: np.ndarray


@helper(_nrt=False)
def update_gradient(duel: Duel, kernel: Kernel, split: int, length: int, n_moved: int) -> None:
    """Take in the first `n_moved` moves. The negative class runs from `split` to `length`."""
    cache, rows = kernel.cache, kernel.cache.rows
    width, slot_of = rows.shape[1], cache.slot_of_point
    duel.S[3] += n_moved * length
    for first in range(0, n_moved, BATCH):
        count = min(BATCH, n_moved - first)
        for k in range(count):
            cache.wanted[k] = duel.moved[first + k]
        fetch(kernel, count)
        for k in range(count, count + -count % 4):
            cache.wanted[k], duel.moves[first + k] = cache.wanted[0], 0.0
        for k in range(0, count, 4):
            wanted, moves = cache.wanted[k:], duel.moves[first + k :]
            r0, r1 = slot_of[wanted[0]] * width, slot_of[wanted[1]] * width
            r2, r3 = slot_of[wanted[2]] * width, slot_of[wanted[3]] * width
            m0, m1, m2, m3 = -moves[0], -moves[1], -moves[2], -moves[3]
            for start, end in ((0, split), (split, length)):
                shift = np.int64(duel.point[start]) - start
                for index in range(start, end, LANES):
                    at = index + shift
                    change = fma(load(rows, r0 + at, LANES), m0, load(rows, r1 + at, LANES) * m1)
                    change = fma(load(rows, r2 + at, LANES), m2, change)
                    accumulate(duel.gradient, index, fma(load(rows, r3 + at, LANES), m3, change))


@helper(_nrt=False)
def restart(duel: Duel, start: np.ndarray, length: int) -> int:
    """Move beta to a feasible point near `start`, which is overwritten. Counts the moves."""
    excess = widest = 0.0
    for index in range(length):
        start[index] = min(max(start[index], duel.low[index]), duel.high[index])
        excess += start[index]
        widest = max(widest, duel.high[index] - duel.low[index])
    for anywhere in range(2):  # support vectors first: their kernel rows are held already
        for index in range(length):
            if abs(excess) <= SNAP * widest:
                break
            if anywhere or start[index] != 0:
                beta = min(max(start[index] - excess, duel.low[index]), duel.high[index])
                excess += beta - start[index]
                start[index] = beta
    n_moved = 0
    for index in range(length):
        if start[index] != duel.beta[index]:
            duel.moved[n_moved] = duel.point[index]
            duel.moves[n_moved] = start[index] - duel.beta[index]
            duel.beta[index] = start[index]
            n_moved += 1
    return n_moved


@helper(_nrt=False, fastmath={"nnan", "nsz", "reassoc"})
def _survey(duel: Duel, length: int) -> tuple[float, float]:
    """The worst violation of optimality, and the bias. Fills `urge` and `rising`."""
    top, bottom, free_sum, n_free = -BARRED, BARRED, 0.0, 0
    for index in range(length):
        gradient, beta = duel.gradient[index], duel.beta[index]
        may_rise, may_fall = beta < duel.high[index], beta > duel.low[index]
        top = np.maximum(top, gradient if may_rise else -BARRED)
        bottom = np.minimum(bottom, gradient if may_fall else BARRED)
        free_sum += gradient if may_rise & may_fall else 0.0
        n_free += may_rise & may_fall
    bias = free_sum / n_free if n_free else (top + bottom) / 2
    for index in range(length):
        above, beta = duel.gradient[index] - bias, duel.beta[index]
        up = above if beta < duel.high[index] else -BARRED
        down = -above if beta > duel.low[index] else -BARRED
        duel.urge[index], duel.rising[index] = max(up, down), up > down
    return top - bottom, bias


@helper(_nrt=False)
def _solve_members(
    duel: Duel, members: Members, work: WorkingSet, size: int, stride: int, bias: float,
    tolerance: float, limit: int,
) -> tuple[int, int]:  # fmt: skip
    """Counts the steps and the moves."""
    for member in range(size + -size % LANES):
        index = members.index[member] if member < size else 0
        work.low[member] = duel.low[index] if member < size else 0.0
        work.high[member] = duel.high[index] if member < size else 0.0
        work.gradient[member] = duel.gradient[index] - bias
        place(work, member, duel.beta[index] if member < size else 0.0)
    steps = optimise(work, size, stride, tolerance, limit, duel.P[0])
    duel.S[0] += 1
    duel.S[1] += steps
    duel.S[2] += steps * size
    n_moved = 0
    for member in range(size):
        index = members.index[member]
        if work.beta[member] != duel.beta[index]:
            duel.moved[n_moved] = duel.point[index]
            duel.moves[n_moved] = work.beta[member] - duel.beta[index]
            duel.beta[index] = work.beta[member]
            n_moved += 1
    return steps, n_moved


@helper(_nrt=False)
def solve(
    duel: Duel, members: Members, work: WorkingSet, kernel: Kernel, split: int, length: int,
    size: int, n_moved: int, tolerance: float,
) -> tuple[float, int, bool]:  # fmt: skip
    """Optimise from a feasible beta, with `size` members left from the solve before.

    Returns the bias, the number of members, and whether the tolerance was met.
    """
    P = duel.P
    capacity = min(length, len(members.index))
    stride = capacity | LANES  # an odd number of cache lines spreads rows over the cache
    urge, rising = duel.urge[:length], duel.rising[:length]
    steps, fresh = 0, True
    while True:
        update_gradient(duel, kernel, split, length, n_moved)
        gap, bias = _survey(duel, length)
        if not gap >= tolerance or steps >= MAX_STEPS:
            return bias, size, gap < tolerance

        # Right after a restart the gradients say little about who will matter.
        target = P[1]
        if not (fresh and size > 0):
            quota = min(max(int(P[2]), int(size * P[3])), capacity // 2)
            busy = 0
            for member in range(size):
                busy += urge[members.index[member]] > -P[4]
            if capacity < length and busy > capacity - capacity // 4:
                size = drop_idle(members, urge, -BARRED, work.curvature, stride, size)
            elif (size > 64 and busy < P[5] * size) or (
                capacity < length and size > capacity - capacity // 4
            ):
                duel.S[5] += busy * busy
                size = drop_idle(members, urge, P[4], work.curvature, stride, size)
            if capacity < length:
                quota = min(quota, (capacity - size) // 2)
            old, size = size, nominate(members, urge, rising, size, quota, P[6])
            violators = 0
            for member in range(old, size):
                members.point[member] = duel.point[members.index[member]]
                violators += urge[members.index[member]] > 0
            admit(members, kernel, work.curvature, stride, old, size)
            duel.S[4] += size * size - old * old
            target = P[7] * min(gap, 2.0) if violators > P[8] * size else 0.0
        fresh = False
        target = max(target, 0.9 * tolerance)
        taken, n_moved = _solve_members(
            duel, members, work, size, stride, bias, target, MAX_STEPS // 16
        )
        steps += taken + length // LANES
