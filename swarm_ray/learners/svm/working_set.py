"""Which points of a pair are in the working set, and the kernel entries between them.

All the problems of a pair share the set: the folds have nearly the same points near the margin.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import LANES, maximum, store
from swarm_ray.learners.svm.kernel import LINEAR, Cache, entries
from swarm_ray.learners.svm.pair import Pair, Span, point_at

LEAST_CURVATURE = 1e-12  # so that identical points take the longest step allowed
BUCKETS = 32
JOIN_WITHIN, STAY_WITHIN = 0.02, 0.15  # how far a point may be from violating optimality


class WorkingSet(NamedTuple):
    indices: np.ndarray  # of each member in the pair
    point: np.ndarray
    is_member: np.ndarray  # bool, for each index of the pair
    curvature: np.ndarray  # flat float32 rows of K[i, i] - K[i, j], `stride` apart
    buckets: np.ndarray  # (BUCKETS) scratch


@helper(_nrt=False)
def list_active(
    working_set: WorkingSet, pair: Pair, size: int, n_free: int, tolerance: float
) -> int:
    """List and count the members that violate optimality, or nearly do.

    "Nearly" narrows until they are not many more than twice the free points, which are those
    strictly between their bounds.
    """
    reach = STAY_WITHIN
    while True:
        count = 0
        for member in range(size):
            index, pair.listed[count] = working_set.indices[member], member
            count += max(pair.violation[0, index], pair.violation[1, index]) > -reach
        if count <= 2 * n_free + 64 or reach <= tolerance:
            return count
        reach /= 2


@helper(_nrt=False)
def shrink(working_set: WorkingSet, listed: np.ndarray, count: int, size: int, stride: int) -> None:
    """Keep only the `count` listed members."""
    indices, point, is_member, curvature, _ = working_set
    for member in range(size):
        is_member[indices[member]] = False
    for member in range(count):
        old = listed[member]
        indices[member], point[member] = indices[old], point[old]
        is_member[indices[member]] = True
        source, target = curvature[old * stride :], curvature[member * stride :]
        for other in range(count):
            target[other] = source[listed[other]]


@helper(_nrt=False)
def add_violators(
    working_set: WorkingSet, pair: Pair, span: Span, size: int, quota: int
) -> tuple[int, int]:
    """Add the worst violators and near violators: up to `quota` whose beta would rise, and as many
    whose beta would fall. Returns the new size, and how many of those added do violate.

    A histogram of the violations finds the worst without sorting them.
    """
    places, candidates, violators = working_set.buckets, pair.listed, 0
    for side in range(2):
        violation, count, most = pair.violation[side], 0, LEAST_CURVATURE
        for index in range(span.length):
            candidates[count] = index
            count += (violation[index] > -JOIN_WITHIN) & (not working_set.is_member[index])
        for k in range(count):
            most = max(most, violation[candidates[k]] + JOIN_WITHIN)
        # The worst must have the top bucket to itself, however this rounds: left out, it would be
        # left out of every later round too.
        scale, left = (BUCKETS - 1 + 1e-9) / most, quota
        for bucket in range(BUCKETS):
            places[bucket] = 0
        for k in range(count):
            places[np.uint64((violation[candidates[k]] + JOIN_WITHIN) * scale) % BUCKETS] += 1
        for bucket in range(BUCKETS - 1, -1, -1):
            places[bucket] = min(places[bucket], left)
            left -= places[bucket]
        for k in range(count):
            index = candidates[k]
            chosen = np.uint64((violation[index] + JOIN_WITHIN) * scale) % BUCKETS
            if places[chosen]:
                places[chosen] -= 1
                working_set.indices[size], working_set.point[size] = index, point_at(span, index)
                working_set.is_member[index] = True
                size, violators = size + 1, violators + (violation[index] > 0)
    return size, violators


@helper(_nrt=False)
def fill_curvature(
    working_set: WorkingSet,
    cache: Cache,
    decay: float,
    stride: int,
    old: int,
    size: int,
    first: int,
    count: int,
) -> None:
    """Fill in `curvature` for `count` of the new members, whose rows were just fetched."""
    curvature, diagonal = working_set.curvature, 0.0 if decay == LINEAR else 1.0
    for k in range(count):
        start = (first + k) * stride
        source, target = cache.rows[cache.wanted[k] // cache.rows.shape[1]], curvature[start:]
        for other in range(size):
            target[other] = source[working_set.point[other]]
        for at in range(start, start + size, LANES):
            difference = diagonal - entries(curvature, at, LANES, decay)
            store(curvature, at, maximum(difference, LEAST_CURVATURE))
    for other in range(old):
        source, target = curvature[first * stride + other :], curvature[other * stride + first :]
        for k in range(count):
            target[k] = source[np.uint64(k * stride)]
    for member in range(size if first + count == size else 0):
        for padding in range(size % LANES or LANES, LANES):
            curvature[member * stride + size - size % LANES + padding] = 1.0
