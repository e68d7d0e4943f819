"""One-against-one: every pair of classes, for several sets of training rows at once."""

from typing import NamedTuple

import numpy as np

from swarm_ray.fitness.jit import jit
from swarm_ray.fitness.simd import LANES, fma, load, splat, total
from swarm_ray.fitness.svm.duel import Duel, restart, solve
from swarm_ray.fitness.svm.kernel import Kernel, fetch
from swarm_ray.fitness.svm.members import Members
from swarm_ray.fitness.svm.smo import WorkingSet


class Machines(NamedTuple):
    """The SVMs of several problems over the same points.

    The duel of class a against b decides by `bias[a, b]`, plus the kernel sum of `alpha[b]` over
    the points of a, less that of `alpha[a]` over the points of b.
    """

    class_start: np.ndarray  # class c has points class_start[c]:class_start[c + 1]
    bounds: np.ndarray  # (problems, points): the largest alpha; 0 for a point that does not train
    present: np.ndarray  # bool (problems, classes)
    alpha: np.ndarray  # float32 (problems, classes, points)
    bias: np.ndarray  # (problems, classes, classes)
    margin: np.ndarray  # (problems, points): for the point's own class, in its worst duel


@jit(_nrt=False)
def train(
    machines: Machines, kernel: Kernel, duel: Duel, members: Members, work: WorkingSet,
    saved: np.ndarray, tolerance: float,
) -> bool:  # fmt: skip
    """Solve the first problem from its given `alpha`, and the others from its solution.

    `saved` is scratch, (3, points). Returns whether every solve met the tolerance.
    """
    class_start, bounds, present, alpha, bias, margin = machines
    first_beta, first_gradient, start = saved[0], saved[1], saved[2]
    all_converged = True
    for a in range(len(class_start) - 1):
        for b in range(a + 1, len(class_start) - 1):
            split = class_start[a + 1] - class_start[a]
            length = split + class_start[b + 1] - class_start[b]
            for index in range(length):
                positive = index < split
                duel.point[index] = index + (class_start[a] if positive else class_start[b] - split)
                first_beta[index], first_gradient[index] = 0.0, 1.0 if positive else -1.0
                members.is_member[index] = False
            size = np.int64(0)
            for problem in range(len(bounds)):
                if not (present[problem, a] and present[problem, b]):
                    continue
                for index in range(length):
                    point, positive = duel.point[index], index < split
                    bound, sign = bounds[problem, point], 1.0 if positive else -1.0
                    duel.low[index], duel.high[index] = min(0, sign * bound), max(0, sign * bound)
                    duel.beta[index], duel.gradient[index] = (
                        first_beta[index],
                        first_gradient[index],
                    )
                    before = alpha[0, b if positive else a, point]
                    start[index] = sign * before if problem == 0 else first_beta[index]
                    if before > 0 and before >= np.float32(bounds[0, point]):
                        start[index] = sign * bound
                n_moved = restart(duel, start, length)
                level, size, converged = solve(
                    duel, members, work, kernel, split, length, size, n_moved, tolerance
                )
                all_converged &= converged
                bias[problem, a, b], bias[problem, b, a] = level, -level
                for index in range(length):
                    point, positive = duel.point[index], index < split
                    alpha[problem, b if positive else a, point] = abs(duel.beta[index])
                    own = 1 + (level - duel.gradient[index]) * (1.0 if positive else -1.0)
                    margin[problem, point] = min(margin[problem, point], own)
                    if problem == 0:
                        first_beta[index] = duel.beta[index]
                        first_gradient[index] = duel.gradient[index]
    return all_converged


@jit(_nrt=False)
def vote(
    machines: Machines, kernel: Kernel, problems: np.ndarray, points: np.ndarray, sums: np.ndarray,
    votes: np.ndarray, confidence: np.ndarray,
) -> None:  # fmt: skip
    """For each point under its problem: the duels that each class wins, and its summed decisions.

    `sums` is scratch, (classes, classes). A class that the problem lacks gets -1 votes.
    """
    class_start, _, present, alpha, bias, _ = machines
    cache, n_classes = kernel.cache, len(sums)
    for case in range(len(points)):
        problem = problems[case]
        if case % 4 == 0:
            for k in range(min(4, len(points) - case)):
                cache.wanted[k] = points[case + k]
            fetch(kernel, min(4, len(points) - case))
        row = cache.rows[cache.slot_of_point[points[case]]]
        for a in range(n_classes):
            for b in range(n_classes):
                weights, running = alpha[problem, b], splat(0.0, LANES)
                for point in range(class_start[a], class_start[a + 1] if a != b else 0, LANES):
                    running = fma(load(weights, point, LANES), load(row, point, LANES), running)
                sums[a, b] = total(running)
        for a in range(n_classes):
            votes[case, a], confidence[case, a] = 0 if present[problem, a] else -1, 0.0
            for b in range(n_classes):
                if present[problem, a] and present[problem, b]:
                    decision = sums[a, b] - sums[b, a] + bias[problem, a, b]
                    votes[case, a] += decision > 0 or (decision == 0 and b < a)  # as in LIBSVM
                    confidence[case, a] += decision
