"""The solver's working memory, and the calls into its kernels."""

import warnings

import numpy as np

from swarm_ray.kernels.simd import LANES, aligned_empty
from swarm_ray.learners.svm.duel import Duel
from swarm_ray.learners.svm.kernel import BATCH, Cache, Coordinates, Kernel
from swarm_ray.learners.svm.machines import Machines
from swarm_ray.learners.svm.members import BUCKETS, Members
from swarm_ray.learners.svm.sizes import LEAST_SLOTS, Sizes
from swarm_ray.learners.svm.smo import Work
from swarm_ray.learners.svm.tournament import train
from swarm_ray.learners.svm.verdicts import Ballot, Rows, count_training

# Rows this long, of so few columns, are computed sooner than read from main memory.
LONG_ROW, FEW_COLUMNS = 6000, 10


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
        beta, known, gradient, bound = aligned_empty((4, problems, points), np.float64)
        self._duel = Duel(
            beta,
            known,
            gradient,
            bound,
            bias=np.empty(problems),
            running=np.empty(problems, bool),
            urge=aligned_empty((2, points)),
            listed=np.empty(points + 1, np.uint32),
            term_row=np.empty((problems, BATCH + 1), np.intp),
            term_move=np.empty((problems, BATCH + 1), np.float32),
        )
        self._members = Members(
            indices=np.empty(members, np.uint32),
            point=np.empty(members, np.uint32),
            is_member=np.zeros(points, bool),
            curvature=aligned_empty((members * (members + LANES),)),
            buckets=np.empty(BUCKETS, np.intp),
        )
        gradient, rise, fall = aligned_empty((3, problems, (members + LANES) | LANES))
        self._work = Work(
            gradient,
            rise,
            fall,
            boxes=np.empty((problems, members, 3)),
            turns=np.empty((problems, 3), np.uint32),
            steps=np.empty(problems, np.float32),
        )
        self._by_point = aligned_empty(((2 + sizes.classes) * problems * points,))
        self.ballot = Ballot(
            np.empty(BATCH, np.intp), aligned_empty((points,)), np.empty((sizes.classes,) * 2)
        )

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
        rows: Rows,
        cost: np.ndarray,
        heft: np.ndarray,
        resume: bool,
    ) -> Machines:
        """The result lasts until the next call, which may `resume` from its first problem."""
        (n_problems, n_classes), n_points = cost.shape, kernel.cache.rows.shape[1]
        lines = self._by_point[: (2 + n_classes) * n_problems * n_points].reshape(-1, n_points)
        alpha = lines[: n_problems * n_classes].reshape(n_problems, n_classes, n_points)
        alpha[resume:] = 0
        counts, margin = lines[-2 * n_problems : -n_problems], lines[-n_problems:]
        bias = np.zeros((n_problems, n_classes, n_classes))
        machines = Machines(class_start, cost, heft, counts, alpha, bias, margin)
        count_training(machines, rows)
        if not train(machines, kernel, self._duel, self._members, self._work, self._tolerance):
            warnings.warn(
                "an SVM stopped short of its tolerance; scale the columns or lower C",
                RuntimeWarning,
                stacklevel=1,
            )
        return machines
