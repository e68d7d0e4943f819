"""Which points of a duel are in the working set, and the kernel entries between them.

All the problems of a duel share the set: the folds have nearly the same points near the margin.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import LANES, maximum, store
from swarm_ray.learners.svm.duel import Duel, Span, point_at
from swarm_ray.learners.svm.kernel import LINEAR, Cache, entries

FLAT = 1e-12  # the least curvature, so that identical points take the longest step allowed
BUCKETS = 32
JOINING, STAYING = 0.02, 0.15  # how far short of wanting to move a member may be


class Members(NamedTuple):
    indices: np.ndarray  # of each member in the duel
    point: np.ndarray
    is_member: np.ndarray  # bool, for each index of the duel
    curvature: np.ndarray  # flat float32 rows of K[i, i] - K[i, j], `stride` apart
    buckets: np.ndarray  # (BUCKETS) scratch


@helper(_nrt=False)
def list_busy(members: Members, duel: Duel, size: int, n_free: int, tolerance: float) -> int:
    """List and count the members that want to move or nearly so: if possible, not many more than
    twice the free points."""
    reach = STAYING
    while True:
        count = 0
        for member in range(size):
            index, duel.listed[count] = members.indices[member], member
            count += max(duel.urge[0, index], duel.urge[1, index]) > -reach
        if count <= 2 * n_free + 64 or reach <= tolerance:
            return count
        reach /= 2


@helper(_nrt=False)
def keep_listed(members: Members, listed: np.ndarray, count: int, size: int, stride: int) -> None:
    for member in range(size):
        members.is_member[members.indices[member]] = False
    for member in range(count):
        old = listed[member]
        members.indices[member], members.point[member] = members.indices[old], members.point[old]
        members.is_member[members.indices[member]] = True
        source, target = members.curvature[old * stride :], members.curvature[member * stride :]
        for other in range(count):
            target[other] = source[listed[other]]


@helper(_nrt=False)
def nominate(members: Members, duel: Duel, span: Span, size: int, quota: int) -> tuple[int, int]:
    """Add the outsiders with the most urge: about the best `quota` that would (nearly)
    rise, and as many that would fall. Returns the new size, and how many of them violate."""
    places, candidates, violators = members.buckets, duel.listed, 0
    for side in range(2):
        urge, count, most = duel.urge[side], 0, FLAT
        for index in range(span.length):
            candidates[count] = index
            count += (urge[index] > -JOINING) & (not members.is_member[index])
        for k in range(count):
            most = max(most, urge[candidates[k]] + JOINING)
        scale, left = (BUCKETS - 1) / most, quota
        for bucket in range(BUCKETS):
            places[bucket] = 0
        for k in range(count):
            places[np.uint64((urge[candidates[k]] + JOINING) * scale) % BUCKETS] += 1
        for bucket in range(BUCKETS - 1, -1, -1):
            places[bucket] = min(places[bucket], left)
            left -= places[bucket]
        for k in range(count):
            index = candidates[k]
            chosen = np.uint64((urge[index] + JOINING) * scale) % BUCKETS
            if places[chosen]:
                places[chosen] -= 1
                members.indices[size], members.point[size] = index, point_at(span, index)
                members.is_member[index] = True
                size, violators = size + 1, violators + (urge[index] > 0)
    return size, violators


@helper(_nrt=False)
def admit(
    members: Members,
    cache: Cache,
    decay: float,
    stride: int,
    old: int,
    size: int,
    first: int,
    count: int,
) -> None:
    """Fill in `curvature` for `count` of the new members, whose rows were just fetched."""
    curvature, diagonal = members.curvature, 0.0 if decay == LINEAR else 1.0
    for k in range(count):
        start = (first + k) * stride
        source, target = cache.rows[cache.wanted[k] // cache.rows.shape[1]], curvature[start:]
        for other in range(size):
            target[other] = source[members.point[other]]
        for at in range(start, start + size, LANES):
            store(curvature, at, maximum(diagonal - entries(curvature, at, LANES, decay), FLAT))
    for other in range(old):
        source, target = curvature[first * stride + other :], curvature[other * stride + first :]
        for k in range(count):
            target[k] = source[np.uint64(k * stride)]
    for member in range(size if first + count == size else 0):
        for padding in range(size % LANES or LANES, LANES):
            curvature[member * stride + size - size % LANES + padding] = 1.0
