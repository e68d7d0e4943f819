"""Rows that are copies, or near copies, of each other and not alike by chance.

Both tests ask how many matches a row could expect if its quarters (the first quarter of the
columns, the second, ...) were drawn independently. In categorical or coarse data that is many.
"""

from itertools import pairwise

import numpy as np

from swarm_ray.matrix import FeatureMatrix
from swarm_ray.resampling.folds import codes, components
from swarm_ray.resampling.points import Points, spread, squared_distances

FALSE_DISCOVERY_RATE = 0.01
CHUNK_CELLS = 2**16  # hashed or projected at a time, to stay in the processor's cache

MAX_COPIES = 40  # near copies of one row; more than that is a cluster
MAX_CLASS_SHARE = 0.25  # of its class in one set of near copies; more is the class itself
CLOSER = 0.7  # a near copy's distance at most, as a share of the next row's
# Once a table is known to have near copies, a missed link costs more than a needless one.
LINKED_CLOSER = 0.85
MIN_SHARE = 0.05  # of some class with a near copy; fewer cannot move a score
MIN_TERMS = 8  # in a sparse row; shorter ones are alike by chance
LEAF_ROWS = 1024  # compared with each other
PROBE_ROWS = 512  # examined to decide whether there are near copies at all
N_TREES = 4


def exact_copies(matrix: FeatureMatrix) -> tuple[np.ndarray, np.ndarray | None]:
    """One row of each distinct value, and each row's group if any rows are copies."""
    quarters, n_rows = _hash_quarters(matrix), matrix.n_rows
    hashes = quarters.sum(axis=0)
    if np.diff(np.sort(hashes)).all():
        return np.arange(n_rows), None
    _, firsts, value, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = np.flatnonzero((counts > 1) & (counts <= n_rows / 2))

    def others_sharing(part: np.ndarray) -> np.ndarray:
        keys, sizes = np.unique(part, return_counts=True)
        return sizes[np.searchsorted(keys, part[firsts[repeated]])] - counts[repeated]

    expected = _expected_matches(
        [others_sharing(quarter) for quarter in quarters],
        [others_sharing(half) for half in quarters[::2] + quarters[1::2]],
        n_rows - counts[repeated],
    )
    is_copy = np.isin(value, repeated[_discoveries(expected, len(firsts))])
    # Where nearly all repeats are common cases, the few others are too.
    if is_copy.sum() <= counts[repeated].sum() / 5:
        return np.sort(firsts), None
    return np.sort(firsts), codes(np.where(is_copy, firsts[value], np.arange(n_rows)))


def near_copies(points: Points, rows: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """Each row's group, if enough of the distinct `rows` are far closer than the rest."""
    if points.is_sketch:
        rows = rows[np.diff(points.matrix.values.indptr)[rows] >= MIN_TERMS]
    if len(rows) < 20:
        return None
    room = np.clip(MAX_CLASS_SHARE * np.bincount(classes[rows])[classes[rows]], 2, MAX_COPIES)
    rng = np.random.default_rng(0)
    leaves = _leaves(points, rows, rng)
    share = _share_with_near_copies(points, rows, classes[rows], room, leaves)
    if not share:
        return None
    for _ in range(N_TREES - 1 if len(leaves) > 1 else 0):
        leaves += _leaves(points, rows, rng)
    links = []
    for leaf in leaves:
        distances = squared_distances(*[points[rows[leaf]]] * 2)
        radius, chance = _gaps(distances, room[leaf], LINKED_CLOSER)
        start, end = np.nonzero(distances <= radius[:, None])
        # A link must hold from both ends, or a stray row would join the sets around it.
        mutual = distances[end, start] <= radius[end]
        start, end = start[mutual], end[mutual]
        links.append((rows[leaf[start]], rows[leaf[end]], chance[start]))
    starts, ends, chances = map(np.concatenate, zip(*links, strict=True))
    # The commoner near copies are, the likelier a doubtful link is true. Where such links chain
    # into too large a group, only the surer ones are kept.
    groups = np.arange(len(classes))
    for level, doubt in enumerate(share**2 * np.array([0.001, 0.05, 1]), 1):
        joined = components(len(classes), starts[chances < doubt], ends[chances < doubt])
        fits = np.bincount(joined)[joined] <= room.max()
        groups = np.where(fits, level * len(classes) + joined, groups)
    return codes(groups)


def _hash_quarters(matrix: FeatureMatrix) -> np.ndarray:
    """Four hashes of each row, one for each quarter of the features."""
    values, owners = matrix.values, matrix.column_owners()
    quarter = owners * 4 // matrix.n_features
    factors = np.random.default_rng(0).integers(2**63, size=len(owners), dtype=np.uint64) * 2 + 1
    edges = np.searchsorted(quarter, range(5))
    hashes = np.zeros((4, matrix.n_rows), dtype=np.uint64)
    row_cells = values.nnz // matrix.n_rows + 1 if matrix.is_sparse else len(owners)
    step = CHUNK_CELLS // row_cells + 1
    for start in range(0, matrix.n_rows, step):
        rows, into = values[start : start + step], hashes[:, start : start + step]
        if matrix.is_sparse:
            row = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
            np.add.at(into, (quarter[rows.indices], row), _bits(rows.data) * factors[rows.indices])
            continue
        bits = _bits(rows)
        for part, (low, high) in enumerate(pairwise(edges)):
            into[part] = np.einsum("ij,j->i", bits[:, low:high], factors[low:high])
    return hashes


def _bits(numbers: np.ndarray) -> np.ndarray:
    """Round numbers differ only in their high bits, which a product would lose."""
    bits = np.add(numbers, 0.0, dtype=float).view(np.uint64)  # adding turns -0.0 into 0.0
    bits ^= bits >> np.uint64(32)
    return bits


def _discoveries(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Which tests pass, by Benjamini and Hochberg's rule. The tests not given have failed."""
    ordered = np.sort(p_values)
    passing = ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / n_tests
    return p_values <= ordered[passing].max(initial=-1)


def _leaves(points: Points, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Places in `rows`, in sets that random planes cut out. Close rows are seldom parted."""
    if len(rows) <= 2 * LEAF_ROWS:
        return [np.arange(len(rows))]
    n_leaves = -(-len(rows) // LEAF_ROWS)
    sample = points[rows[spread(len(rows), PROBE_ROWS)]]
    planes = rng.normal(size=(sample.shape[1], n_leaves.bit_length()))
    middles, digits = np.median(sample @ planes, axis=0), 2 ** np.arange(planes.shape[1])
    chunks = np.array_split(rows, len(rows) * sample.shape[1] // CHUNK_CELLS + 1)
    cells = np.concatenate([(points[chunk] @ planes > middles) @ digits for chunk in chunks])
    by_cell = np.argsort(cells, kind="stable")
    ends = np.flatnonzero(np.diff(cells[by_cell], append=-1)) + 1
    # Small cells share a leaf, and only a very large one is cut.
    ends = ends[np.diff(ends // LEAF_ROWS, prepend=0) > 0]
    leaves = np.split(by_cell, ends[ends < len(rows) - MAX_COPIES * 2])
    return [part for leaf in leaves for part in np.array_split(leaf, len(leaf) // 3000 + 1)]


def _gaps(
    distances: np.ndarray, room: np.ndarray, closer: float = CLOSER
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the squared distance after which its neighbours most plainly break off, and
    the chance of such a break. A set, with the row itself, has at most `room` rows.

    Among independent points in D dimensions, k log(r[k+1] / r[k]) is exponential with rate D,
    where r[k] is the distance to the kth neighbour (Levina and Bickel's estimate rests on this).
    """
    count = min(MAX_COPIES + 1, distances.shape[1] - 1)
    nearest = np.sort(np.partition(distances, count, axis=1)[:, : count + 1], axis=1)[:, 1:]
    steps = np.diff(np.log(nearest + 1e-9), axis=1) / 2
    k = np.arange(1, count)
    dimension = np.log(2) / max(np.median(k * steps), 1e-3)
    surprise = dimension * k * steps - np.log(k * (k + 1))  # the second term pays for trying each k
    surprise[(steps < -np.log(closer)) | (k >= room[:, None])] = 0
    best, each = surprise.argmax(axis=1), np.arange(len(distances))
    # Halfway across the gap, so that rounding cannot put a neighbour on the wrong side.
    radius = (nearest[each, best] + nearest[each, best + 1]) / 2
    return radius, np.exp(-surprise[each, best])


def _share_with_near_copies(
    points: Points,
    rows: np.ndarray,
    classes: np.ndarray,
    room: np.ndarray,
    leaves: list[np.ndarray],
) -> float:
    """The share of a few leaves' rows with a gap that chance does not explain; 0 if few have."""
    probed = [leaves[place] for place in spread(len(leaves), 4)]
    elsewhere = spread(len(rows), 2 * LEAF_ROWS)
    results = []
    for leaf in probed:
        members, probes = points[rows[leaf]], spread(len(leaf), PROBE_ROWS // len(probed))
        distances = squared_distances(members[probes], members)
        radius, chance = _gaps(distances, room[leaf[probes]])
        if points.is_discrete.any() and chance.min() < FALSE_DISCOVERY_RATE:
            # Discrete columns make gaps of their own. A true gap outlasts
            # forgiving half of the usual difference in those columns.
            levels = members[:, points.is_discrete]
            between = squared_distances(levels[probes], levels)
            forgiven = np.minimum(between, between.mean() / 2)
            remaining = np.maximum(distances - forgiven, 0)
            chance = np.maximum(chance, _gaps(remaining, room[leaf[probes]])[1])
        distances[np.arange(len(probes)), probes] = np.inf
        apart = np.flatnonzero(chance < FALSE_DISCOVERY_RATE)
        outside = (distances[apart] > radius[apart, None]) & np.isfinite(distances[apart])
        twins = members[distances[apart].argmin(axis=1)]
        expected = _expected_twins(members[probes[apart]], twins, members, outside)
        # A cluster's corner, cut off by the leaf's planes, has more of the cluster beyond them.
        beyond = squared_distances(
            members[probes[apart]], points[rows[np.setdiff1d(elsewhere, leaf)]]
        )
        expected[np.count_nonzero(beyond <= radius[apart, None], axis=1) > 1] = 1
        chance[apart] = np.maximum(chance[apart], expected)
        results.append((classes[leaf[probes]], chance))
    of_class, chance = map(np.concatenate, zip(*results, strict=True))
    found = _discoveries(chance, len(chance))
    enough = np.bincount(of_class, found) >= np.maximum(MIN_SHARE * np.bincount(of_class), 3)
    return float(found.mean()) if found.sum() >= 6 and enough.any() else 0


def _expected_twins(
    rows: np.ndarray, twins: np.ndarray, others: np.ndarray, outside: np.ndarray
) -> np.ndarray:
    """How many of the `others` chance would put as close to each row as its twin."""

    def others_as_close(n_parts: int) -> list[np.ndarray]:
        counts = []
        for columns in np.array_split(np.arange(rows.shape[1]), n_parts):
            reach = np.square(rows[:, columns] - twins[:, columns]).sum(axis=1, keepdims=True)
            distances = squared_distances(rows[:, columns], others[:, columns])
            counts.append(np.count_nonzero((distances <= reach + 1e-9) & outside, axis=1))
        return counts

    return _expected_matches(others_as_close(4), others_as_close(2), outside.sum(axis=1))


def _expected_matches(
    quarters: list[np.ndarray], halves: list[np.ndarray], n_others: np.ndarray
) -> np.ndarray:
    """From how many other rows match each row in each quarter, and in each half, of the columns.

    Quarters that depend on each other match together more often, which the halves show.
    """
    by_quarters = n_others * np.prod((np.array(quarters) + 1) / (n_others + 1), axis=0)
    return np.maximum(by_quarters, halves[0] * halves[1] / (n_others + 1))
