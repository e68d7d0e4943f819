"""The entries of one mask, weighted, and arranged both by column and by row."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import jit

EUCLIDEAN, COSINE, MANHATTAN = range(3)

POSTING = np.dtype([("row", np.uint32), ("weight", np.float32)])
# A rare entry's column has the postings first:end, with its own at `middle`. A frequent entry's
# column starts at `first` in the panel.
ENTRY = np.dtype(
    [("first", np.uint32), ("middle", np.uint32), ("end", np.uint32), ("weight", np.float32)]
)


class MaskIndex(NamedTuple):
    """Row i and row j are `own[i] + own[j] - overlap(i, j)` apart."""

    own: np.ndarray  # float32 per row
    postings: np.ndarray  # of the rare columns
    panel: np.ndarray  # float32 (frequent columns, padded rows), flat
    entries: np.ndarray
    bounds: np.ndarray  # row i has rare entries from bounds[2i], frequent ones from bounds[2i + 1]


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
    own, postings, panel, entries, bounds = index
    n_rows = len(own)
    factors, sizes = np.zeros(n_rows), np.zeros(n_rows)
    for at in range(len(bounds)):
        bounds[at] = 0
    for column in chosen:
        kind, factor = frequent[column] + 2, scale[column]
        for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            row, value = rows[posting], values[posting] * factor
            factors[row] += value * value
            sizes[row] += abs(value)
            bounds[np.uint64(2 * row + kind)] += 1
    for at in range(2, len(bounds)):
        bounds[at] += bounds[at - 1]
    for row, square in enumerate(factors):
        scaled = (unit_rows or metric == COSINE) and square > 0
        factors[row] = 1 / np.sqrt(square) if scaled else 1.0
        if metric == MANHATTAN:
            own[row] = sizes[row] * factors[row]
        else:
            own[row] = 0.5 if scaled or metric == COSINE else square / 2

    n_postings = n_panel = 0
    for column in chosen:
        is_frequent, factor = frequent[column], scale[column]
        start, count = starts[column], starts[column + 1] - starts[column]
        first = n_panel if is_frequent else n_postings
        if is_frequent:
            n_panel += n_rows
            for at in range(np.uint64(first), np.uint64(n_panel)):
                panel[at] = 0
        else:
            n_postings += count
        for at in range(count):
            row = rows[np.uint64(start + at)]
            weight = np.float32(values[np.uint64(start + at)] * factor * factors[row])
            if is_frequent:
                panel[np.uint64(first + row)] = weight
            else:
                posting = postings[np.uint64(first + at)]
                posting.row, posting.weight = row, weight
            # Each list's cursor sits one place on, and so ends as the start of the next list.
            cursor = np.uint64(2 * row + is_frequent + 1)
            entry = entries[np.uint64(bounds[cursor])]
            bounds[cursor] += 1
            entry.first, entry.middle, entry.end = first, first + at, first + count
            entry.weight = weight
