"""From each row's neighbours to its class."""

import numpy as np

from swarm_ray.fitness.jit import jit
from swarm_ray.fitness.knn.keys import ROW_BITS, VACANT, distance_of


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
    votes = np.zeros(n_classes)
    for mask in range(len(keys)):
        for row in range(len(roles)):
            if roles[row] < 0:
                continue
            total, most, winner = 0.0, 0.0, np.uint32(0)
            for rank in range(keys.shape[1]):
                key = keys[mask, rank, row]
                if key == VACANT:
                    break
                weight = 1.0
                if power:
                    distance = np.float64(distance_of(key))
                    if keys[mask, 0, row] <= ROW_BITS:
                        weight = distance == 0
                    else:
                        weight = 1 / (distance if power == 1 else np.sqrt(distance))
                label = np.uint32(y[np.uint32(key)])
                count = votes[label] + weight
                votes[label] = count
                total += weight
                ahead = (count > most) | ((count == most) & (label < winner))
                most, winner = max(most, count), label if ahead else winner
            at = np.uint64(order[row])
            labels[mask, repeat, at] = winner
            credit[mask, repeat, at] = votes[np.uint32(y[row])] / total
            for label in range(scores.shape[3]):
                scores[mask, repeat, at, label] = votes[label] / total
            for label in range(n_classes):
                votes[label] = 0
