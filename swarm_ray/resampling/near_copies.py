"""Rows far closer to each other than to the rest: jittered copies, repeats, edited documents."""

import numpy as np

from swarm_ray.resampling.copies import FALSE_DISCOVERY_RATE, discoveries, expected_matches
from swarm_ray.resampling.folds import codes, components
from swarm_ray.resampling.points import CHUNK_CELLS, Points, spread, squared_distances

MAX_COPIES = 40  # near copies of one row; more than that is a cluster
MAX_CLASS_SHARE = 0.25  # of its class in one set of near copies; more is the class itself
CLOSER = 0.7  # a near copy's distance at most, as a share of the next row's
# Once a table is known to have near copies, a missed link costs more than a needless one.
LINKED_CLOSER = 0.85
MIN_SHARE = 0.05  # of some class with a near copy; fewer cannot move a score
MIN_TERMS = 8  # in a sparse row; shorter ones are alike by chance
LEAF_ROWS = 1024  # compared with each other; a quarter as many in a large table
LARGE_ROWS = 20_000
PROBE_ROWS = 512  # examined to decide whether there are near copies at all
N_TREES = 4


def near_copies(points: Points, rows: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """Each row's group, if enough of the distinct `rows` are far closer than the rest."""
    rows = points.without_blank(rows)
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


def _leaves(points: Points, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Places in `rows`, in sets that random planes cut out. Close rows are seldom parted."""
    if len(rows) <= 2 * LEAF_ROWS:
        return [np.arange(len(rows))]
    size = LEAF_ROWS if len(rows) <= LARGE_ROWS else LEAF_ROWS // 4
    n_leaves = -(-len(rows) // size)
    sample = points[rows[spread(len(rows), PROBE_ROWS)]]
    planes = rng.normal(size=(sample.shape[1], n_leaves.bit_length()))
    middles, digits = np.median(sample @ planes, axis=0), 2 ** np.arange(planes.shape[1])
    chunks = np.array_split(rows, len(rows) * sample.shape[1] // CHUNK_CELLS + 1)
    cells = np.concatenate([(points[chunk] @ planes > middles) @ digits for chunk in chunks])
    by_cell = np.argsort(cells, kind="stable")
    ends = np.flatnonzero(np.diff(cells[by_cell], append=-1)) + 1
    # Small cells share a leaf, and only a very large one is cut.
    ends = ends[np.diff(ends // size, prepend=0) > 0]
    leaves = np.split(
        by_cell, ends[(np.diff(ends, prepend=0) > size // 4) & (ends < len(rows) - size // 4)]
    )
    return [part for leaf in leaves for part in np.array_split(leaf, len(leaf) // (3 * size) + 1)]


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
            # Rows that share their categories lie apart from the others without being copies. So
            # the test is made again with the distance in those columns lowered, by up to half of
            # its mean. A row counts as a near copy only if it passes both times.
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
    found = discoveries(chance, len(chance))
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

    return expected_matches(others_as_close(4), others_as_close(2), outside.sum(axis=1))
