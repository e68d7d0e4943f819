"""The solver's working memory, sized to a budget, and the calls into its kernels."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.fitness.simd import LANES, TAGS, aligned_empty
from swarm_ray.fitness.svm.duel import Duel
from swarm_ray.fitness.svm.kernel import BATCH, Cache, Coordinates, Kernel
from swarm_ray.fitness.svm.members import BUCKETS, Members
from swarm_ray.fitness.svm.points import most_points
from swarm_ray.fitness.svm.smo import WorkingSet
from swarm_ray.fitness.svm.tournament import Machines, train, vote

MIB = 2**20
# The shape of the working set and of a group of folds shows in the last digits of a solution, so
# neither grows beyond what this budget allows: any larger budget gives the same result.
AMPLE = 256 * MIB
MOST_PROBLEMS = 21
P = np.array([1.0, 0.05, 16, 0.5, 0.15, 0.6, 0.02, 0.05, 0.05])
S = np.zeros(8, np.int64)


@dataclass(frozen=True)
class Sizes:
    points: int
    classes: int
    problems: int  # solved together
    members: int
    slots: int  # kernel rows held
    total_bytes: int


def choose_sizes(class_counts: np.ndarray, n_problems: int, other_bytes: int, budget: int) -> Sizes:
    points, classes = most_points(class_counts), len(class_counts)
    share = min(budget, AMPLE) // 4
    longest_duel = most_points(np.sort(class_counts)[-2:])
    members = min(longest_duel, TAGS, max(math.isqrt(share // 4) // LANES, 4) * LANES)
    problem_bytes = points * (4 * classes + 40) + 8 * classes**2
    problems = min(n_problems, MOST_PROBLEMS, max(share // problem_bytes, 1))
    fixed = (
        other_bytes
        + 4 * members * (members + 32)
        + problems * problem_bytes
        + (200 + 32 * classes) * points
    )
    slots = min(points, (budget - fixed) // (4 * points))
    if slots < min(points, 2 * BATCH):
        raise InputError(
            f"an SVM on {class_counts.sum():,} rows of {classes} classes needs "
            f"{math.ceil((fixed + 8 * BATCH * points) / MIB):,} MiB a worker, but has "
            f"{budget / MIB:,.0f}; raise worker_memory, or use linear-svm"
        )
    return Sizes(points, classes, problems, members, slots, fixed + 4 * slots * points)


class Solver:
    """Trains on one set of points after another. Not to be shared between threads."""

    def __init__(self, sizes: Sizes, linear: bool, tolerance: float) -> None:
        points, members = sizes.points, sizes.members
        self._linear, self._tolerance = linear, tolerance
        self._store = aligned_empty((sizes.slots * points,))
        self._slot_of_point, self._point_in_slot, self._last_asked = np.empty((3, points), np.intp)
        self._requests = np.empty((2, 2 * BATCH), np.intp)
        doubles = aligned_empty((9, points), np.float64)
        self._products, self._saved = doubles[0], doubles[1:4]
        point, moved = np.empty((2, points), np.uint32)
        rising, is_member = np.empty((2, points), bool)
        moves = np.empty(points + BATCH, np.float32)
        self._duel = Duel(point, *doubles[4:], rising, moved, moves, P, S)
        index, point, kept = np.empty((3, members), np.uint32)
        self._members = Members(index, point, is_member, kept, np.empty((2, BUCKETS), np.intp))
        singles = aligned_empty((members + LANES + 3, members))
        self._work = WorkingSet(singles[3:].ravel(), *singles[:3], *np.empty((3, members)))
        self._alpha = aligned_empty((sizes.problems * sizes.classes * points,))
        self._sums = np.empty((sizes.classes, sizes.classes))

    def use(self, coordinates: Coordinates, n_points: int) -> None:
        """Start on new points."""
        slots = min(n_points, len(self._store) // n_points)
        self._slot_of_point[:n_points] = self._point_in_slot[:slots] = self._last_asked[:slots] = -1
        cache = Cache(
            self._store[: slots * n_points].reshape(slots, n_points),
            self._slot_of_point,
            self._point_in_slot,
            self._last_asked,
            np.zeros(3, np.intp),
            *self._requests,
            self._products,
        )
        self._kernel = Kernel(coordinates, cache, self._linear)

    def train(
        self, class_start: np.ndarray, bounds: np.ndarray, present: np.ndarray, resume: bool = False
    ) -> Machines:
        """See `Machines`. They last until the next call, which may `resume` from their first."""
        (n_problems, n_points), n_classes = bounds.shape, len(self._sums)
        alpha = self._alpha[: bounds.size * n_classes].reshape(n_problems, n_classes, n_points)
        alpha[resume:] = 0
        bias = np.zeros((n_problems, n_classes, n_classes))
        margin = np.full(bounds.shape, np.inf)
        machines = Machines(class_start, bounds, present, alpha, bias, margin)
        scratch = self._duel, self._members, self._work, self._saved
        if not train(machines, self._kernel, *scratch, self._tolerance):
            warnings.warn(
                "an SVM stopped short of its tolerance; scale the columns or lower C",
                RuntimeWarning,
                stacklevel=1,
            )
        S[6] += self._kernel.cache.counters[2]
        S[7] += n_points
        return machines

    def vote(
        self, machines: Machines, problems: np.ndarray, points: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        votes, confidence = np.empty((2, len(points), len(self._sums)))
        vote(machines, self._kernel, problems, points, self._sums, votes, confidence)
        return votes, confidence
