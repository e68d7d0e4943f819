"""Rows that were made between two others of their class, as SMOTE makes them.

They cannot be grouped with their parents: the links would chain through the whole class.
"""

import numpy as np

from swarm_ray.resampling.points import Points, spread, squared_distances

STRAIGHT, NEARLY_STRAIGHT = np.cos(0.01), np.cos(0.1)  # the first allows for rounded values
MIN_COLUMNS = 4  # in which the parents differ; in fewer, rows line up by chance
MIN_ORIGINALS = 5
MAX_CLASS_ROWS = 20_000  # every pair of a class's rows is compared
N_DIRECTIONS = 8  # a row's line is looked for through this many of its nearest rows
BATCH_ROWS = 24


def find_parents(points: Points, rows: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """The two rows that each row lies between; an original is its own parent twice.

    Only the distinct `rows` are examined. None if all are originals.
    """
    if points.is_sketch or np.count_nonzero(~points.is_discrete) < MIN_COLUMNS:
        return None
    made, ends = [], []
    sizes = np.bincount(classes[rows])
    for label in np.flatnonzero((sizes > 2 * N_DIRECTIONS) & (sizes <= MAX_CLASS_ROWS)):
        members = rows[classes[rows] == label]
        values = points[members][:, ~points.is_discrete]
        extents = np.linalg.svd(np.diff(values[spread(len(values), 64)], axis=0), compute_uv=False)
        if extents[MIN_COLUMNS - 1] < 0.01 * extents[0]:  # the columns span few dimensions
            continue
        straightness = _lines(values, spread(len(members), BATCH_ROWS))[0]
        # Rows on a smooth curve, or in few dimensions, are nearly straight just as often.
        straight = np.count_nonzero(straightness > STRAIGHT)
        if straight < 2 or straight < 0.75 * np.count_nonzero(straightness > NEARLY_STRAIGHT):
            continue
        batches = np.array_split(np.arange(len(members)), len(members) // BATCH_ROWS + 1)
        lines = [_lines(values, batch) for batch in batches]
        straightness, pairs = map(np.concatenate, zip(*lines, strict=True))
        between = straightness > STRAIGHT
        between &= ~between[pairs].any(axis=1)
        if len(np.unique(pairs[between])) >= MIN_ORIGINALS and between.mean() > 0.05:
            made.append(members[between])
            ends.append(members[pairs[between]])
    if not made:
        return None
    parents = np.repeat(np.arange(len(classes))[:, None], 2, axis=1)
    parents[np.concatenate(made)] = np.concatenate(ends)
    return parents


def _lines(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cosine of the straightest line through each row, and the rows at that line's ends."""
    distances = np.sqrt(squared_distances(values[rows], values))
    distances[distances < 1e-5] = np.inf  # the row itself gives no direction

    def opposite(others: np.ndarray) -> np.ndarray:
        """For each row, the cosine of every row to the direction away from its other."""
        away = values[rows] - values[others]
        away /= np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-12)
        return (away @ values.T - (away * values[rows]).sum(axis=1, keepdims=True)) / distances

    def farthest(cosines: np.ndarray) -> np.ndarray:
        return np.where(cosines > STRAIGHT, distances, 0).argmax(axis=1)

    nearest = np.argpartition(distances, N_DIRECTIONS, axis=1)[:, :N_DIRECTIONS]
    best = np.array([opposite(others).max(axis=1) for others in nearest.T])
    first = farthest(opposite(nearest[np.arange(len(rows)), best.argmax(axis=0)]))
    second = farthest(opposite(first))
    straightness = best.max(axis=0)
    by_chance = np.count_nonzero(values[first] != values[second], axis=1) < MIN_COLUMNS
    straightness[by_chance & (straightness > STRAIGHT)] = STRAIGHT
    return straightness, np.column_stack([first, second])
