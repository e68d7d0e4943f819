"""The solver's working memory: how the budget is shared out, and the calls into its kernels."""

import math
from dataclasses import dataclass

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.simd import LANES, TAGS, aligned_empty
from swarm_ray.learners.margins import warn_unconverged
from swarm_ray.learners.svm.kernel import BATCH, Cache, Coordinates, Kernel
from swarm_ray.learners.svm.one_against_one import Solutions, train
from swarm_ray.learners.svm.pair import Pair
from swarm_ray.learners.svm.points import most_points
from swarm_ray.learners.svm.smo import SmoState
from swarm_ray.learners.svm.voting import TestedRows, Votes, weigh_points
from swarm_ray.learners.svm.working_set import BUCKETS, WorkingSet

MIB = 2**20
# The sizes of the working set and of a group of folds change the last digits of a solution. Both
# stop growing at this budget, so that every larger budget gives the same result.
AMPLE = 256 * MIB
MOST_PROBLEMS = 21
LEAST_SLOTS = 4 * BATCH
# Rows this long, of so few columns, are computed sooner than read from main memory.
LONG_ROW, FEW_COLUMNS = 6000, 10


@dataclass(frozen=True)
class Sizes:
    points: int
    classes: int
    problems: int  # solved together
    members: int
    slots: int  # kernel rows held
    total_bytes: int


def choose_sizes(
    class_counts: np.ndarray, n_problems: int, subset_bytes: int, budget: int
) -> Sizes:
    points, classes = most_points(class_counts), len(class_counts)
    share = min(budget, AMPLE) // 4
    longest_pair = most_points(np.sort(class_counts)[-2:])
    members = min(longest_pair, TAGS, max(math.isqrt(share // 4) // LANES, 4) * LANES)
    problem_bytes = points * (4 * classes + 40) + 40 * members + 16 * classes**2
    problems = min(n_problems, MOST_PROBLEMS, max(share // problem_bytes, 1))
    fixed = (
        subset_bytes
        + 4 * members * (members + 32)
        + problems * problem_bytes
        + (272 + 16 * classes) * points
        + 4 * LANES * classes**2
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


class Solver:
    """Trains on one set of points after another. Not to be shared between threads."""

    def __init__(self, sizes: Sizes, tolerance: float) -> None:
        points, members, problems = sizes.points, sizes.members, sizes.problems
        self._tolerance = tolerance
        self._store = aligned_empty((sizes.slots * points,))
        self._slots = np.empty((2, points + 1), np.intp)
        self._wanted = np.empty(BATCH, np.intp)
        self._products = aligned_empty((points,), np.float64)
        self._products[:] = 0
        beta, last_beta, gradient, bound = aligned_empty((4, problems, points), np.float64)
        self._pair = Pair(
            beta,
            last_beta,
            gradient,
            bound,
            bias=np.empty(problems),
            running=np.empty(problems, bool),
            violation=aligned_empty((2, points)),
            listed=np.empty(points + 1, np.uint32),
            term_row=np.empty((problems, BATCH + 1), np.intp),
            term_move=np.empty((problems, BATCH + 1), np.float32),
        )
        self._working_set = WorkingSet(
            indices=np.empty(members, np.uint32),
            point=np.empty(members, np.uint32),
            is_member=np.zeros(points, bool),
            curvature=aligned_empty((members * (members + LANES),)),
            buckets=np.empty(BUCKETS, np.intp),
        )
        gradient, rise, fall = aligned_empty((3, problems, (members + LANES) | LANES))
        self._state = SmoState(
            gradient,
            rise,
            fall,
            boxes=np.empty((problems, members, 3)),
            turns=np.empty((problems, 3), np.uint32),
            steps=np.empty(problems, np.float32),
        )
        self._by_point = aligned_empty(((2 + sizes.classes) * problems * points,))
        self.votes = Votes(
            rows=np.empty(points + 1, np.intp),
            support=np.empty(points + 1, np.uint32),
            class_start=np.zeros(sizes.classes + 1, np.intp),
            entries=aligned_empty((points, LANES)),
            sums=aligned_empty((sizes.classes**2 + 3, LANES)),
            totals=aligned_empty((sizes.classes, 2, LANES)),
        )
        self.votes.entries[:] = 0  # lanes without a row are computed too, and denormals are slow

    def empty_cache(self, coordinates: Coordinates, n_points: int) -> Cache:
        """It takes the place of the one before."""
        slots = min(n_points, len(self._store) // n_points)
        if 0 < coordinates.panels.shape[1] <= FEW_COLUMNS and n_points > LONG_ROW:
            slots = LEAST_SLOTS
        self._slots[:, :n_points] = -1
        self._slots[1, slots] = 0
        rows = self._store[: slots * n_points].reshape(slots, n_points)
        listed = np.empty(2 * BATCH + len(coordinates.whole), np.intp)
        return Cache(rows, self._slots[0], self._slots[1], self._wanted, listed, self._products)

    def train(
        self,
        kernel: Kernel,
        class_start: np.ndarray,
        rows: TestedRows,
        cost: np.ndarray,
        cost_rank: np.ndarray,
        resume: bool,
    ) -> Solutions:
        """The result lasts until the next call, which may `resume` from its first problem."""
        (n_problems, n_classes), n_points = cost.shape, kernel.cache.rows.shape[1]
        lines = self._by_point[: (2 + n_classes) * n_problems * n_points].reshape(-1, n_points)
        alpha = lines[: n_problems * n_classes].reshape(n_problems, n_classes, n_points)
        alpha[resume:] = 0
        weights, margin = lines[-2 * n_problems : -n_problems], lines[-n_problems:]
        bias = np.zeros((n_problems, n_classes, n_classes))
        solutions = Solutions(class_start, cost, cost_rank, weights, alpha, bias, margin)
        weigh_points(solutions, rows)
        scratch = self._pair, self._working_set, self._state
        if not train(solutions, kernel, *scratch, self._tolerance):
            warn_unconverged("an SVM")
        return solutions
