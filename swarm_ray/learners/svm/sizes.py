"""How the memory budget is shared out."""

import math
from dataclasses import dataclass

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.simd import LANES, TAGS
from swarm_ray.learners.svm.kernel import BATCH
from swarm_ray.learners.svm.points import most_points

MIB = 2**20
# The shape of the working set and of a group of folds shows in the last digits of a solution, so
# neither grows beyond what this budget allows: any larger budget gives the same result.
AMPLE = 256 * MIB
MOST_PROBLEMS = 21
LEAST_SLOTS = 4 * BATCH


@dataclass(frozen=True)
class Sizes:
    points: int
    classes: int
    problems: int  # solved together
    members: int
    slots: int  # kernel rows held
    total_bytes: int


def choose_sizes(class_counts: np.ndarray, n_problems: int, cut_bytes: int, budget: int) -> Sizes:
    points, classes = most_points(class_counts), len(class_counts)
    share = min(budget, AMPLE) // 4
    longest_duel = most_points(np.sort(class_counts)[-2:])
    members = min(longest_duel, TAGS, max(math.isqrt(share // 4) // LANES, 4) * LANES)
    problem_bytes = points * (4 * classes + 40) + 40 * members + 16 * classes**2
    problems = min(n_problems, MOST_PROBLEMS, max(share // problem_bytes, 1))
    fixed = (
        cut_bytes
        + 4 * members * (members + 32)
        + problems * problem_bytes
        + (160 + 16 * classes) * points
    )
    slots = min(points, (budget - budget // 16 - fixed) // (4 * points))  # the rest is the caller's
    if slots < min(points, LEAST_SLOTS):
        needed = math.ceil((fixed + 4 * LEAST_SLOTS * points) * 16 / 15 / MIB)
        raise InputError(
            f"an SVM on {class_counts.sum():,} rows of {classes} classes needs "
            f"{needed:,} MiB a worker, but has "
            f"{budget / MIB:,.0f}; raise worker_memory, or use linear-svm"
        )
    return Sizes(points, classes, problems, members, slots, fixed + 4 * slots * points)
