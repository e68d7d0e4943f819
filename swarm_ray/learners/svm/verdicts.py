"""Between rows and points: which rows train each problem, and what the tested rows get."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, fma, load, splat, store, total
from swarm_ray.learners.svm.kernel import BATCH, Kernel, entries, fetch
from swarm_ray.learners.svm.machines import Machines


class Rows(NamedTuple):
    """The folds from `first_fold` to `last_fold` are the last problems, in that order."""

    point: np.ndarray
    y: np.ndarray
    roles: np.ndarray  # as in `Folds.fold_of_row`
    first_fold: int
    last_fold: int


class Ballot(NamedTuple):
    """Scratch for `judge`."""

    rows: np.ndarray  # (BATCH)
    entries: np.ndarray  # float32 (points)
    sums: np.ndarray  # (classes, classes)


@jit(_nrt=False)
def count_training(machines: Machines, rows: Rows) -> None:
    """Fill `counts`, and clear `margin`."""
    counts, n_points = machines.counts, machines.counts.shape[1]
    for at in range(0, n_points, LANES):
        store(counts, at, splat(0.0, LANES))
    for row in range(len(rows.point)):
        counts[0, rows.point[row]] += rows.roles[row] != UNUSED
    for problem in range(len(counts)):
        for at in range(0, n_points, LANES):
            store(counts, problem * n_points + at, load(counts, at, LANES))
            store(machines.margin, problem * n_points + at, splat(np.inf, LANES))
    for row in range(len(rows.point)):
        if rows.first_fold <= rows.roles[row] <= rows.last_fold:
            counts[rows.roles[row] - rows.last_fold - 1, rows.point[row]] -= 1


@jit(_nrt=False)
def judge(
    machines: Machines,
    kernel: Kernel,
    rows: Rows,
    labels: np.ndarray,
    margins: np.ndarray,
    tallies: np.ndarray,
    ballot: Ballot,
) -> None:
    """Give each tested row its label, and its own class's margin.

    `tallies` is (rows, 2, classes) for each class's votes and summed decisions. Where they
    are not wanted it has one row, as scratch.
    """
    n_problems, n_classes = machines.cost.shape
    unsure, count = ballot.rows, np.int64(0)
    for row in range(len(labels)):
        if rows.first_fold <= rows.roles[row] <= rows.last_fold:
            problem, own = n_problems - 1 - rows.last_fold + rows.roles[row], rows.y[row]
            trained = machines.cost[problem, own] > 0
            margins[row] = machines.margin[problem, rows.point[row]] if trained else -np.inf
            # A class that wins all its duels needs no count of the other duels.
            labels[row] = own if margins[row] > 0 else 1 - own
            if len(tallies) > 1 or margins[row] == 0 or (margins[row] < 0 and n_classes > 2):
                unsure[count], kernel.cache.wanted[count] = row, rows.point[row]
                count += 1
        if count == BATCH or (count and row == len(labels) - 1):
            fetch(kernel, count)
            for k in range(count):
                problem = n_problems - 1 - rows.last_fold + rows.roles[unsure[k]]
                tally = tallies[unsure[k] % len(tallies)]
                for point in range(0, machines.class_start[-1], LANES):
                    at = kernel.cache.wanted[k] + point
                    store(
                        ballot.entries, point, entries(kernel.cache.rows, at, LANES, kernel.decay)
                    )
                labels[unsure[k]] = _vote(machines, problem, ballot.entries, ballot.sums, tally)
            count = np.int64(0)


@helper(_nrt=False)
def _vote(
    machines: Machines, problem: int, row: np.ndarray, sums: np.ndarray, tally: np.ndarray
) -> int:
    """The class that wins most duels; the lowest in a tie. One with no rows gets -1 votes."""
    starts, cost, winner = machines.class_start, machines.cost[problem], 0
    for a in range(len(cost)):
        for b in range(len(cost)):
            alpha, running = machines.alpha[problem, b], splat(0.0, LANES)
            for point in range(starts[a], starts[a + 1] if a != b else 0, LANES):
                running = fma(load(alpha, point, LANES), load(row, point, LANES), running)
            sums[a, b] = total(running)
    for a in range(len(cost)):
        votes, confidence = 0 if cost[a] > 0 else -1, 0.0
        for b in range(len(cost)):
            if cost[a] > 0 and cost[b] > 0:
                decision = sums[a, b] - sums[b, a] + machines.bias[problem, a, b]
                votes += (decision > 0) | ((decision == 0) & (b < a))  # as in LIBSVM
                confidence += decision
        tally[0, a], tally[1, a] = votes, confidence
        winner = a if votes > tally[0, winner] else winner
    return winner
