"""The entries of one mask, weighted, and arranged both by column and by row."""

from typing import NamedTuple

import numpy as np

from swarm_ray.fitness.jit import jit

EUCLIDEAN, COSINE, MANHATTAN = range(3)


class MaskIndex(NamedTuple):
    """Row i and row j are `own[i] + own[j] - overlap(i, j)` apart."""

    own: np.ndarray  # float32 per row
    weights: np.ndarray  # float32 per posting
    panel: np.ndarray  # float32 (the mask's frequent columns, padded rows), flat
    # Row i has its rare entries from bounds[2i], its frequent ones from bounds[2i + 1].
    bounds: np.ndarray  # int64
    places: np.ndarray  # uint32 per entry: its column if rare, else its line of the panel
    postings: np.ndarray  # uint32 per entry


@jit
def build_index(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    frequent: np.ndarray,
    scale: np.ndarray,
    metric: int,
    unit_rows: bool,
    chosen: np.ndarray,
    index: MaskIndex,
) -> None:
    own, weights, panel, bounds, places, postings = index
    n_rows = len(own)
    squares, sizes = np.zeros(n_rows), np.zeros(n_rows)
    for at in range(len(bounds)):
        bounds[at] = 0
    for column in chosen:
        kind, factor = frequent[column] + 2, scale[column]
        for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            row, value = rows[posting], values[posting] * factor
            squares[row] += value * value
            sizes[row] += abs(value)
            bounds[np.uint64(2 * row + kind)] += 1
    for at in range(2, len(bounds)):
        bounds[at] += bounds[at - 1]
    inverse = np.empty(n_rows)
    for row in range(n_rows):
        scaled = (unit_rows or metric == COSINE) and squares[row] > 0
        inverse[row] = 1 / np.sqrt(squares[row]) if scaled else 1.0
        if metric == MANHATTAN:
            own[row] = sizes[row] * inverse[row]
        else:
            own[row] = 0.5 if scaled or metric == COSINE else squares[row] / 2

    line = 0
    for column in chosen:
        kind, factor = frequent[column] + 1, scale[column]
        is_frequent, line_start = frequent[column], np.uint64(line * n_rows)
        for row in range(np.uint64(n_rows * is_frequent)):
            panel[line_start + row] = 0
        for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            row = rows[posting]
            weights[posting] = values[posting] * factor * inverse[row]
            if is_frequent:
                panel[line_start + row] = weights[posting]
            # Each cursor ends on the start of the next list, one place before its own.
            cursor = np.uint64(2 * row + kind)
            entry = np.uint64(bounds[cursor])
            bounds[cursor] += 1
            places[entry], postings[entry] = line if is_frequent else column, posting
        line += is_frequent
