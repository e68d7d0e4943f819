"""Predicts the tested rows: each pair of classes gives a decision value, and its winner a vote."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, exp2, fma, if_below, load, maximum, minimum, splat, store
from swarm_ray.learners.svm.kernel import BATCH, Cache, Kernel, fetch
from swarm_ray.learners.svm.one_against_one import Solutions


class TestedRows(NamedTuple):
    """The folds from `first_fold` to `last_fold` are the last problems, in that order."""

    point: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    roles: np.ndarray  # as in `Folds.fold_of_row`
    first_fold: int
    last_fold: int


class Votes(NamedTuple):
    """Scratch for a batch of one fold's rows, with a row in each lane."""

    rows: np.ndarray  # (rows): all that wait for a vote
    support: np.ndarray  # (points): the support vectors, by class
    class_start: np.ndarray  # in `support`
    entries: np.ndarray  # float32 (points, LANES): the kernel between `support` and the rows
    sums: np.ndarray  # float32 (classes * classes + 3, LANES): over class a, with `alpha[b]`
    totals: np.ndarray  # float32 (classes, 2, LANES): votes, and the sum of decision values


@jit(_nrt=False)
def weigh_points(solutions: Solutions, rows: TestedRows) -> None:
    """Fill `weights`, and clear `margin`."""
    weights, n_problems = solutions.weights, len(solutions.weights)
    for at in range(0, weights.size, LANES):
        store(weights, at, splat(0.0, LANES))
        store(solutions.margin, at, splat(np.inf, LANES))
    for row in range(len(rows.point)):
        role, point = rows.roles[row], np.uint64(rows.point[row])
        if role != UNUSED:
            tester = n_problems - 1 - rows.last_fold + role if role >= rows.first_fold else -1
            for problem in range(n_problems):
                weights[problem, point] += np.float32(rows.weights[row] * (problem != tester))


@jit(_nrt=False)
def predict_tested(
    solutions: Solutions,
    kernel: Kernel,
    rows: TestedRows,
    labels: np.ndarray,
    margins: np.ndarray,
    scores: np.ndarray,
    votes: Votes,
) -> None:
    """Give each tested row its label, its own class's margin and, if wanted, its `class_scores`."""
    (n_problems, n_classes), n_scores = solutions.cost.shape, scores.shape[1]
    for fold in range(rows.first_fold, rows.last_fold + 1):
        problem, n_waiting = n_problems - 1 - rows.last_fold + fold, 0
        for row in range(len(labels)):
            if rows.roles[row] != fold:
                continue
            own, margin = rows.y[row], solutions.margin[problem, rows.point[row]]
            margins[row] = margin = margin if solutions.cost[problem, own] > 0 else -np.inf
            # A class that beats every other one wins, whatever the other pairs say.
            labels[row], votes.rows[n_waiting] = own if margin > 0 else 1 - own, row
            n_waiting += (n_scores > 2) | (margin == 0) | ((margin < 0) & (n_classes > 2))
            if n_scores == 2:
                scores[row, own], scores[row, 1 - own] = margin, -margin
        if n_waiting:
            _list_support(solutions, problem, votes)
        for first in range(0, n_waiting, BATCH):
            batch = votes.rows[first : min(first + BATCH, n_waiting)]
            for lane in range(len(batch)):
                kernel.cache.wanted[lane] = rows.point[batch[lane]]
            fetch(kernel, len(batch))
            _vote(solutions, problem, kernel.cache, kernel.decay, len(batch), votes)
            _report(votes.totals, batch, labels, scores)


@helper(_nrt=False)
def _list_support(solutions: Solutions, problem: int, votes: Votes) -> None:
    alpha, starts, count = solutions.alpha[problem], solutions.class_start, 0
    for a in range(len(alpha)):
        for first in range(starts[a], starts[a + 1], LANES):
            most = splat(0.0, LANES)
            for b in range(len(alpha)):
                most = maximum(most, load(alpha, b * alpha.shape[1] + first, LANES))
            store(votes.entries, 0, most)
            for lane in range(LANES):
                votes.support[count] = first + lane
                count += votes.entries[0, lane] > 0
        votes.class_start[a + 1] = count


@helper(_nrt=False)
def _vote(
    solutions: Solutions, problem: int, cache: Cache, decay: float, count: int, votes: Votes
) -> None:
    """Fill `totals` for the `count` rows that were just fetched. An absent class gets -1 votes."""
    alpha, cost, bias = solutions.alpha[problem], solutions.cost[problem], solutions.bias[problem]
    support, starts, n_classes = votes.support, votes.class_start, len(cost)
    for lane in range(count):
        row = cache.rows[cache.wanted[lane] // cache.rows.shape[1]]
        for k in range(starts[n_classes]):
            votes.entries[k, lane] = row[support[k]]
    for at in range(0, starts[n_classes] * LANES if decay > 0 else 0, LANES):
        store(votes.entries, at, exp2(minimum(load(votes.entries, at, LANES), 0.0) * decay))
    for a in range(n_classes):
        for b in range(0, n_classes, 4):  # four sums at once share the loads and hide the latency
            last = n_classes - 1
            a0, a1 = alpha[b], alpha[min(b + 1, last)]
            a2, a3 = alpha[min(b + 2, last)], alpha[min(b + 3, last)]
            s0 = s1 = s2 = s3 = splat(0.0, LANES)
            for k in range(starts[a], starts[a + 1]):
                entry, point = load(votes.entries, k * LANES, LANES), support[np.uint64(k)]
                s0, s1 = fma(entry, a0[point], s0), fma(entry, a1[point], s1)
                s2, s3 = fma(entry, a2[point], s2), fma(entry, a3[point], s3)
            at = (a * n_classes + b) * LANES  # what runs past class a is written again
            store(votes.sums, at, s0)
            store(votes.sums, at + LANES, s1)
            store(votes.sums, at + 2 * LANES, s2)
            store(votes.sums, at + 3 * LANES, s3)
    for a in range(n_classes):
        wins, confidence = splat(0.0 if cost[a] > 0 else -1.0, LANES), splat(0.0, LANES)
        for b in range(n_classes):
            if a != b and cost[a] > 0 and cost[b] > 0:
                decision = load(votes.sums, (a * n_classes + b) * LANES, LANES)
                decision = decision - load(votes.sums, (b * n_classes + a) * LANES, LANES)
                decision = decision + bias[a, b]
                tie = 1.0 if b < a else 0.0  # as in LIBSVM
                wins = wins + if_below(0.0, decision, 1.0, if_below(decision, 0.0, 0.0, tie))
                confidence = confidence + decision
        store(votes.totals, 2 * a * LANES, wins)
        store(votes.totals, (2 * a + 1) * LANES, confidence)


@helper(_nrt=False)
def _report(totals: np.ndarray, batch: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> None:
    """The class with most votes wins, and the lowest in a tie."""
    for lane in range(len(batch)):
        row, winner = batch[lane], 0
        for label in range(len(totals)):
            wins, confidence = totals[label, 0, lane], totals[label, 1, lane]
            winner = label if wins > totals[winner, 0, lane] else winner
            if scores.shape[1] > 2:
                scores[row, label] = wins + confidence / (3 * (abs(confidence) + 1))
        for label in range(len(totals), scores.shape[1]):  # classes that no row has
            scores[row, label] = -1
        labels[row] = winner
