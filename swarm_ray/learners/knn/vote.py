"""From each row's neighbours to its class."""

import numpy as np

from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import LANES, load, maximum, splat, store
from swarm_ray.learners.knn.keys import ROW_BITS, VACANT, distance_of
from swarm_ray.learners.knn.lanes import if_equal


@jit
def vote(
    keys: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    power: float,
    roles: np.ndarray,
    order: np.ndarray,
    repeat: int,
    labels: np.ndarray,
    credit: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill one round of `Predictions` for the rows whose role is a fold; `order` says where each
    row belongs. A vote weighs distance ** -power, which is 0, 1/2 or 1. A tie goes to the lowest
    class, and neighbours at distance zero silence the rest, as in scikit-learn."""
    depth, last_row = keys.shape[1], np.uint32(len(y) - 1)
    voters, weights = np.empty(depth * LANES, np.float32), np.empty(depth * LANES, np.float32)
    votes = np.empty((n_classes + 2) * LANES, np.float32)  # then the winners, then the totals
    for mask in range(len(keys)):
        for first in range(0, len(roles), LANES):
            for rank in range(depth):
                for lane in range(LANES):
                    key, at = (
                        keys[mask, rank, np.uint64(first + lane)],
                        np.uint64(rank * LANES + lane),
                    )
                    voters[at] = y[min(np.uint32(key), last_row)]
                    weights[at] = key != VACANT
                for lane in range(LANES if power else 0):
                    nearest = keys[mask, 0, first + lane]
                    distance = distance_of(keys[mask, rank, first + lane])
                    # Against the nearest, so that no weight overflows.
                    ratio = (
                        distance == 0 if nearest <= ROW_BITS else distance_of(nearest) / distance
                    )
                    weights[rank * LANES + lane] *= ratio if power == 1 else np.sqrt(ratio)
            most = total = winners = splat(0, LANES)
            for label in range(n_classes - 1, -1, -1):
                count = splat(0, LANES)
                for start in range(0, depth * LANES, LANES):
                    added = count + load(weights, start, LANES)
                    count = if_equal(load(voters, start, LANES), label, added, count)
                store(votes, label * LANES, count)
                most, total = maximum(most, count), total + count
                winners = if_equal(count, most, label, winners)
            store(votes, n_classes * LANES, winners)
            store(votes, (n_classes + 1) * LANES, total)
            for lane in range(min(LANES, len(roles) - first)):
                row = np.uint64(first + lane)
                if roles[row] >= 0:
                    place = np.uint64(order[row])
                    all_votes = np.float64(votes[np.uint64((n_classes + 1) * LANES + lane)])
                    labels[mask, repeat, place] = votes[np.uint64(n_classes * LANES + lane)]
                    credit[mask, repeat, place] = (
                        votes[np.uint64(y[row] * LANES + lane)] / all_votes
                    )
                    for label in range(scores.shape[3]):
                        scores[mask, repeat, place, label] = votes[label * LANES + lane] / all_votes
