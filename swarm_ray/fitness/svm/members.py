"""Which points of a duel are in the working set, and the kernel entries between them.

The set outlives a solve: every fold of a duel has nearly the same points near its margin.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.fitness.jit import helper
from swarm_ray.fitness.simd import LANES
from swarm_ray.fitness.svm.kernel import BATCH, Kernel, fetch

FLAT = 1e-12  # the least curvature, so that identical points take the longest step allowed
BUCKETS = 64


class Members(NamedTuple):
    index: np.ndarray  # of each member in the duel
    point: np.ndarray
    is_member: np.ndarray  # bool, for each of the duel's points
    kept: np.ndarray  # scratch for `drop_idle`
    buckets: np.ndarray  # (2, BUCKETS) scratch for `nominate`


@helper(_nrt=False)
def nominate(
    members: Members, urge: np.ndarray, rising: np.ndarray, size: int, quota: int, reach: float
) -> int:
    """List after the first `size` members the outsiders with the most `urge`, if above `-reach`.

    At most `quota` that would rise and as many that would fall. Returns the new size.
    """
    most_rising = most_falling = 0.0
    for index in range(len(urge)):
        outside = 0.0 if members.is_member[index] else urge[index] + reach
        most_rising = max(most_rising, outside if rising[index] else 0.0)
        most_falling = max(most_falling, 0.0 if rising[index] else outside)
    scales = ((BUCKETS - 1) / (most_falling + FLAT), (BUCKETS - 1) / (most_rising + FLAT))

    places = members.buckets
    for side in range(2):
        for bucket in range(BUCKETS):
            places[side, bucket] = 0
    for index in range(len(urge)):
        if urge[index] > -reach and not members.is_member[index]:
            side = int(rising[index])
            places[side, int((urge[index] + reach) * scales[side])] += 1
    for side in range(2):
        left = quota
        for bucket in range(BUCKETS - 1, -1, -1):
            places[side, bucket] = min(places[side, bucket], left)
            left -= places[side, bucket]
    for index in range(len(urge)):
        if urge[index] > -reach and not members.is_member[index]:
            side = int(rising[index])
            bucket = int((urge[index] + reach) * scales[side])
            if places[side, bucket]:
                places[side, bucket] -= 1
                members.index[size] = index
                members.is_member[index] = True
                size += 1
    return size


@helper(_nrt=False)
def admit(
    members: Members, kernel: Kernel, curvature: np.ndarray, stride: int, old: int, size: int
) -> None:
    """Give `curvature` the rows and columns of members `old` to `size`."""
    cache = kernel.cache
    diagonal = np.float32(0.0 if kernel.linear else 1.0)
    for first in range(old, size, BATCH):
        count = min(BATCH, size - first)
        for k in range(count):
            cache.wanted[k] = members.point[first + k]
        fetch(kernel, count)
        for k in range(count):
            row = cache.rows[cache.slot_of_point[cache.wanted[k]]]
            target = curvature[(first + k) * stride :]
            for other in range(size):
                target[other] = max(diagonal - row[members.point[other]], np.float32(FLAT))
        for other in range(old):
            source, target = (
                curvature[first * stride + other :],
                curvature[other * stride + first :],
            )
            for k in range(count):
                target[k] = source[np.uint64(k * stride)]
    for member in range(size):
        for padding in range(size, size + -size % LANES):
            curvature[member * stride + padding] = 1.0


@helper(_nrt=False)
def drop_idle(
    members: Members, urge: np.ndarray, reach: float, curvature: np.ndarray, stride: int, size: int
) -> int:
    """Keep the members whose `urge` is above `-reach`. Returns their number."""
    kept, n_kept = members.kept, 0
    for member in range(size):
        index = members.index[member]
        members.is_member[index] = urge[index] > -reach
        if members.is_member[index]:
            members.index[n_kept], members.point[n_kept] = index, members.point[member]
            kept[n_kept] = member
            n_kept += 1
    for member in range(n_kept):
        source, target = curvature[kept[member] * stride :], curvature[member * stride :]
        for other in range(n_kept):
            target[other] = source[kept[other]]
    return n_kept
