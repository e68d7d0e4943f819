"""From each row's neighbours to its class or its number."""

import numpy as np

from swarm_ray.kernels.jit import helper, jit, readonly
from swarm_ray.kernels.simd import LANES, load, maximum, splat, store
from swarm_ray.learners.base import Predictions
from swarm_ray.learners.knn.keys import ROW_BITS, distance_of
from swarm_ray.learners.knn.lanes import if_equal
from swarm_ray.tasks import Target

_LIGHTEST = 1e-30  # a lighter row's vote could round to zero in float32


class Voters:
    """The training rows' targets and weights. A vote also weighs distance ** -power (0, 1/2, 1)."""

    def __init__(self, target: Target, power: float) -> None:
        y, self.n_classes, self.power = target.y, target.task.n_classes, power
        # The extra row has no weight, and stands for a missing neighbour.
        self.table = np.zeros((len(y) + 1, 2), np.float32 if self.n_classes else np.float64)
        self.table[:-1, 0] = y
        self.table[:-1, 1] = np.maximum(target.row_weights, _LIGHTEST)

    def predict(
        self, keys: np.ndarray, roles: np.ndarray, places: np.ndarray, repeat: int, out: Predictions
    ) -> None:
        """Fill one round of `out` for the rows whose role is a fold, each at its place."""
        shared = (keys, readonly(self.table), self.power, readonly(roles), readonly(places), repeat)
        if self.n_classes:
            ballots = np.empty((2, keys.shape[1] * LANES), np.float32)
            votes = np.empty((self.n_classes + 2) * LANES, np.float32)
            _vote(*shared, self.n_classes, ballots, votes, out.labels, out.surrogate, out.scores)
        else:
            _average(*shared, out.scores)


@helper
def _closeness(key: int, nearest: int, power: float) -> np.float32:
    """Relative to the nearest neighbour, so that it cannot overflow. As in scikit-learn, if some
    neighbours are at distance zero then only they count."""
    distance = distance_of(key)
    ratio = np.float32(distance == 0) if nearest <= ROW_BITS else distance_of(nearest) / distance
    return ratio if power == 1 else np.sqrt(ratio)


@jit(_nrt=False)
def _average(
    keys: np.ndarray,
    table: np.ndarray,
    power: float,
    roles: np.ndarray,
    places: np.ndarray,
    repeat: int,
    scores: np.ndarray,
) -> None:
    missing = np.uint32(len(table) - 1)
    for mask in range(len(keys)):
        for row in range(len(roles)):
            if roles[row] < 0:
                continue
            weighted = total = 0.0
            for rank in range(keys.shape[1]):
                key = keys[mask, rank, row]
                voter = min(np.uint32(key), missing)
                weight = table[voter, 1]
                if power:
                    weight *= _closeness(key, keys[mask, 0, row], power)
                weighted, total = weighted + weight * table[voter, 0], total + weight
            scores[mask, repeat, np.uint64(places[row]), 0] = weighted / total


@jit(_nrt=False)
def _vote(
    keys: np.ndarray,
    table: np.ndarray,
    power: float,
    roles: np.ndarray,
    places: np.ndarray,
    repeat: int,
    n_classes: int,
    ballots: np.ndarray,
    votes: np.ndarray,
    labels: np.ndarray,
    surrogate: np.ndarray,
    scores: np.ndarray,
) -> None:
    """LANES rows at a time. A tie goes to the lowest class, as in scikit-learn.

    The working arrays hold vectors: `ballots` each neighbour's class and weight, and `votes` each
    class's sum, then the winners, then the totals.
    """
    depth, missing = keys.shape[1], np.uint32(len(table) - 1)
    choices, weights = ballots[0], ballots[1]
    for mask in range(len(keys)):
        for first in range(0, len(roles), LANES):
            for rank in range(depth):
                for lane in range(LANES):
                    voter = min(np.uint32(keys[mask, rank, np.uint64(first + lane)]), missing)
                    at = np.uint64(rank * LANES + lane)
                    choices[at], weights[at] = table[voter, 0], table[voter, 1]
                for lane in range(LANES if power else 0):
                    key, nearest = keys[mask, rank, first + lane], keys[mask, 0, first + lane]
                    weights[rank * LANES + lane] *= _closeness(key, nearest, power)
            most = total = winners = splat(0, LANES)
            for label in range(n_classes - 1, -1, -1):
                count = splat(0, LANES)
                for start in range(0, depth * LANES, LANES):
                    added = count + load(weights, start, LANES)
                    count = if_equal(load(choices, start, LANES), label, added, count)
                store(votes, label * LANES, count)
                most, total = maximum(most, count), total + count
                winners = if_equal(count, most, label, winners)
            store(votes, n_classes * LANES, winners)
            store(votes, (n_classes + 1) * LANES, total)
            for lane in range(min(LANES, len(roles) - first)):
                row = np.uint64(first + lane)
                if roles[row] >= 0:
                    place = np.uint64(places[row])
                    actual = int(table[min(np.uint32(row), missing), 0])  # a new row has none
                    all_votes = np.float64(votes[np.uint64((n_classes + 1) * LANES + lane)])
                    labels[mask, repeat, place] = votes[np.uint64(n_classes * LANES + lane)]
                    surrogate[mask, repeat, place] = (
                        votes[np.uint64(actual * LANES + lane)] / all_votes
                    )
                    for label in range(scores.shape[3]):
                        scores[mask, repeat, place, label] = votes[label * LANES + lane] / all_votes
