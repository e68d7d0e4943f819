"""Elimination by neighbourhood component analysis, which sees columns that act only together.

Each column has a weight in the distance between rows. The weights climb the chance that a row's
soft nearest neighbour agrees with it: is of its class, or has a target near its own. The lightest
columns go.

Arrays of pairs are (rows, anchors), so that a vector holds one row's place for many anchors.
"""

from typing import Any

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import (
    LANES,
    WIDE,
    aligned_empty,
    exp2,
    fma,
    if_below,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
)
from swarm_ray.rankings.elimination import eliminate
from swarm_ray.tasks import Target

STEPS = 4  # between eliminations
STEP_LENGTH = 0.3  # in log weight
ANCHORS = 192  # rows whose neighbours one step looks at
REFERENCES = 2048  # rows among which it looks
REACH = 30  # a row this far down the list of neighbours counts e² times less than the nearest
BATCH = 64  # anchors that are worked on together; whole vectors of any width
_FAR = 1e30
_VECTOR_SUMS = {"reassoc", "contract"}


def neighbor_order(values: np.ndarray, target: Target, seed: int) -> np.ndarray:
    rng, n_rows = np.random.default_rng(seed), len(values)
    log_weights, averaged = np.zeros((2, values.shape[1]), np.float32)
    y = (target.y / target.task.disagreement).astype(np.float32)
    row_weights = target.row_weights.astype(np.float32)
    pairs = aligned_empty((min(n_rows, REFERENCES), BATCH))
    n_batches = min(max(round(n_rows / BATCH), 1), ANCHORS // BATCH)

    def usefulness(columns: np.ndarray) -> np.ndarray:
        sample = rng.choice(n_rows, len(pairs), replace=False)
        rows = values.take(sample, axis=0).take(columns, axis=1)
        logs, average = log_weights[columns], averaged[columns]
        anchors, scratch = aligned_empty((2, len(columns), BATCH))
        n_steps = 2 * STEPS if len(columns) == len(averaged) else STEPS
        _climb(
            rows,
            y[sample],
            row_weights[sample],
            n_steps,
            n_batches,
            pairs,
            anchors,
            scratch,
            logs,
            average,
        )
        log_weights[columns], averaged[columns] = logs, average
        return average

    return eliminate(values.shape[1], usefulness)


@jit(fastmath=_VECTOR_SUMS)
def _climb(
    rows: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    n_steps: int,
    n_batches: int,
    pairs: np.ndarray,
    anchors: np.ndarray,
    pulled: np.ndarray,
    logs: np.ndarray,
    average: np.ndarray,
) -> None:
    """Steps along the gradient of the anchors' log chance to agree, which update the last two."""
    n_rows, n_columns = rows.shape
    weights, slopes = np.empty(n_columns, np.float32), np.empty(n_columns, np.float32)
    lengths, received = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    own = np.empty((2, BATCH), np.float32)  # the anchors' targets and weights
    for step in range(n_steps):
        for column in range(n_columns):
            weights[column], slopes[column] = np.exp(logs[column]), 0
        typical = 0.0
        for row in range(n_rows):
            length = np.float32(0)
            for column in range(n_columns):
                length += weights[column] * rows[row, column] ** 2
            lengths[row], received[row] = length, 0
            typical += length / n_rows
        for batch in range(step * n_batches, (step + 1) * n_batches):
            for lane in range(BATCH):
                row = (batch * BATCH + lane) % n_rows
                own[0, lane], own[1, lane] = y[row], row_weights[row] * (lane < n_rows)
                for column in range(n_columns):
                    anchors[column, lane] = 2 * weights[column] * rows[row, column]
            # Nearness: minus the squared distance, but for a term that is the anchor's alone.
            for at in range(0, pairs.size, LANES):
                store(pairs, at, splat(-lengths[at // BATCH], LANES))
            _add_product(rows, n_columns, 1, anchors, pairs)
            for lane in range(BATCH):
                pairs[(batch * BATCH + lane) % n_rows, lane] = -_FAR
            _pull(pairs, y, row_weights, own, 1e-3 * typical + 1e-12, received)
            for at in range(0, pulled.size, LANES):
                store(pulled, at, splat(0.0, LANES))
            _add_product(rows, 1, n_columns, pairs, pulled)
            for column in range(n_columns):
                products = load(anchors[column], 0, BATCH) * load(pulled[column], 0, BATCH)
                slopes[column] += total(products) / weights[column]
        for row in range(n_rows):
            for column in range(n_columns):
                slopes[column] -= received[row] * rows[row, column] ** 2
        _step(slopes, weights, logs, average)


@helper(_nrt=False)
def _step(slopes: np.ndarray, weights: np.ndarray, logs: np.ndarray, average: np.ndarray) -> None:
    """The scale of all the weights means nothing, so they keep a mean of 1."""
    mass = mean = variance = new_mass = 0.0
    for column in range(len(logs)):
        mass += weights[column]
        mean += weights[column] * slopes[column]
    for column in range(len(logs)):
        slopes[column] -= mean / mass
        variance += weights[column] * slopes[column] ** 2
    spread = np.sqrt(variance / mass) + 1e-12
    for column in range(len(logs)):
        logs[column] += STEP_LENGTH * min(max(slopes[column] / spread, -3.0), 3.0)
        new_mass += np.exp(logs[column])
    excess = np.log(new_mass / len(logs))
    for column in range(len(logs)):
        # Capped, because a subset gives its columns equal weights.
        logs[column] = min(max(logs[column] - excess, -20.0), 1.0)
        average[column] += 0.3 * (logs[column] - average[column])


@helper(_nrt=False)
def _pull(
    pairs: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    own: np.ndarray,
    least_width: float,
    received: np.ndarray,
) -> None:
    """Turns each pair's nearness into how much the anchor would gain by more of it."""
    nearest = splat(-_FAR, BATCH)
    for row in range(len(y)):
        nearest = maximum(nearest, load(pairs[row], 0, BATCH))
    sharpness = np.float32(np.log2(np.e) / (_gap(pairs, nearest, least_width) / 2 + least_width))
    own_y, everyone, agreeing = load(own[0], 0, BATCH), splat(1e-30, BATCH), splat(0.0, BATCH)
    for row in range(len(y)):
        # Without the floor, denormal numbers slow the products many times over.
        votes = exp2(maximum((load(pairs[row], 0, BATCH) - nearest) * sharpness, -40.0))
        votes = votes * row_weights[row]
        store(pairs[row], 0, votes)
        everyone, agreeing = everyone + votes, fma(votes, _agreement(own_y, y[row]), agreeing)
    chance = agreeing / everyone
    # The 0.1 bounds what a mislabelled row can do.
    factor = load(own[1], 0, BATCH) / ((chance + 0.1) * everyone)
    for row in range(len(y)):
        pulls = load(pairs[row], 0, BATCH) * factor * (_agreement(own_y, y[row]) - chance)
        store(pairs[row], 0, pulls)
        received[row] += total(pulls)


@helper(inline="always")
def _agreement(one: Any, other: float) -> Any:
    return maximum(1.0 - (one - other) * (one - other), 0.0)


@helper(_nrt=False)
def _gap(pairs: np.ndarray, nearest: Any, tie: float) -> float:
    """The anchors' mean gap in nearness, from the nearest row to the one at `REACH`.

    It always reaches past the rows that tie with the nearest, among which there is no slope.
    """
    place = maximum(_count_from(pairs, nearest - tie) + 1.0, REACH + 1)
    place = minimum(place, len(pairs) - 1)
    logs, stride = splat(0.0, BATCH), 8.0
    for _ in range(8):  # bisection on its logarithm needs no sorting
        count = _count_from(pairs, nearest - exp2(logs))
        logs, stride = logs + if_below(count, place, stride, -stride), stride / 2
    return (total(exp2(logs * 0.5)) / BATCH) ** 2  # of roots, so that one far row cannot set it


@helper(_nrt=False)
def _count_from(pairs: np.ndarray, threshold: Any) -> Any:
    count = splat(0.0, BATCH)
    for row in range(len(pairs)):
        count = count + if_below(load(pairs[row], 0, BATCH), threshold, 0.0, 1.0)
    return count


@helper(_nrt=False)
def _add_product(
    left: np.ndarray, line_step: int, inner_step: int, right: np.ndarray, out: np.ndarray
) -> None:
    """`out += left @ right`, four lines at a time. The steps say which way `left` is read."""
    flat, last = left.reshape(left.size), len(out) - 1
    for start in range(0, len(right), 128):  # so much of `right` stays in the first cache
        for lane in range(0, BATCH, WIDE):
            for i in range(0, len(out), 4):
                j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                a, b = load(out[i], lane, WIDE), load(out[j], lane, WIDE)
                c, d = load(out[k], lane, WIDE), load(out[m], lane, WIDE)
                for inner in range(start, min(start + 128, len(right))):
                    vector, at = load(right, inner * BATCH + lane, WIDE), inner * inner_step
                    a = fma(vector, flat[np.uint64(at + i * line_step)], a)
                    b = fma(vector, flat[np.uint64(at + j * line_step)], b)
                    c = fma(vector, flat[np.uint64(at + k * line_step)], c)
                    d = fma(vector, flat[np.uint64(at + m * line_step)], d)
                store(out[i], lane, a)
                store(out[j], lane, b)
                store(out[k], lane, c)
                store(out[m], lane, d)
