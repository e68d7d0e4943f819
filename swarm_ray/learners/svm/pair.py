"""The one-against-one problems of a pair of classes, over all their points, in float64.

There is a problem for each set of training rows: all rows, and each fold's.

The dual is written in signed coefficients: each `beta` lies between 0 and its `bound`, they sum to
0, and `gradient = sign - K @ beta`. At the optimum some level, the bias, has no gradient above it
whose beta may still rise, and none below it whose beta may still fall.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import (
    LANES,
    WIDE,
    double,
    fma,
    if_below,
    largest,
    load,
    maximum,
    minimum,
    prefetch,
    smallest,
    splat,
    store,
    total,
)
from swarm_ray.learners.svm.kernel import BATCH, Cache, entries

EXCLUDED = 1e30  # added to a gradient, keeps it from being picked
FAR_POINTS = 1500  # with more, kernel rows come from main memory and are worth asking for early
SNAP = 1e-9  # a coefficient this near a bound, in widths of its box, is on it


class Span(NamedTuple):
    """A pair indexes the points of its positive class, then from `split` those of the negative."""

    split: int
    length: int
    positive_start: int
    negative_start: int


class Pair(NamedTuple):
    """2-D arrays are (problems, indices)."""

    beta: np.ndarray
    last_beta: np.ndarray  # the beta that `gradient` belongs to
    gradient: np.ndarray
    bound: np.ndarray
    bias: np.ndarray  # (problems)
    running: np.ndarray  # bool (problems)
    violation: np.ndarray  # float32 (2, indices): of optimality, if beta could rise; and fall
    listed: np.ndarray  # (indices + 1) scratch
    term_row: np.ndarray  # (problems, BATCH + 1) scratch: kernel rows to add, then their number
    term_move: np.ndarray  # the factor of each of those rows


@helper(inline="always")
def point_at(span: Span, index: int) -> int:
    return index + (span.positive_start if index < span.split else span.negative_start - span.split)


@helper(_nrt=False)
def balance(beta: np.ndarray, bound: np.ndarray, length: int) -> None:
    """Move some coefficients, within their bounds, so that all sum to 0."""
    sums = widest = double(splat(0.0, LANES))
    for at in range(0, length, LANES):
        sums, widest = sums + load(beta, at, LANES), maximum(widest, load(bound, at, LANES))
    excess, negligible = total(sums), SNAP * largest(widest)
    for anywhere in range(2):  # support vectors first: their kernel rows are held already
        for index in range(length):
            if abs(excess) <= negligible:
                return
            if anywhere or beta[index] != 0:
                new = min(max(beta[index] - excess, min(bound[index], 0.0)), max(bound[index], 0.0))
                excess += new - beta[index]
                beta[index] = new


@helper(_nrt=False)
def list_moved(pair: Pair, n_problems: int, length: int) -> int:
    """List and count the indices whose beta has changed since the gradients were updated."""
    width, count = pair.beta.shape[1], 0
    for first in range(0, length, LANES):
        moved = double(splat(0.0, LANES))
        for at in range(first, n_problems * width, width):
            move = load(pair.beta, at, LANES) - load(pair.last_beta, at, LANES)
            moved = fma(move, move, moved)
        store(pair.violation, 0, if_below(0.0, moved, 1.0, 0.0))
        for lane in range(LANES):
            pair.listed[count] = first + lane
            count += pair.violation[0, lane] > 0
    return count


@helper(_nrt=False)
def update_gradients(
    pair: Pair, span: Span, n_problems: int, cache: Cache, decay: float, first: int, count: int
) -> None:
    """Update the gradients for `count` listed indices, whose rows were just fetched.

    Each piece of those rows is read from memory once, for all the problems.
    """
    term_row, term_move, width = pair.term_row, pair.term_move, pair.beta.shape[1]
    for problem in range(n_problems):
        n_terms = 0
        for k in range(count):
            index = pair.listed[first + k]
            move = pair.last_beta[problem, index] - pair.beta[problem, index]
            pair.last_beta[problem, index] = pair.beta[problem, index]
            term_row[problem, n_terms], term_move[problem, n_terms] = cache.wanted[k], move
            n_terms += move != 0
        term_row[problem, BATCH] = n_terms
    start = 0
    while start < span.length:
        wide = start + WIDE <= (span.split if start < span.split else span.length)
        point = point_at(span, start)
        if wide and cache.rows.shape[1] > FAR_POINTS:
            ahead = point + 128
            for k in range(count):
                for line in range(0, WIDE, LANES):
                    prefetch(cache.rows, cache.wanted[k] + ahead + line)
        for problem in range(n_problems):
            n_terms, at = term_row[problem, BATCH], problem * width + start
            if n_terms and wide:
                sums = splat(0.0, WIDE)
                for k in range(n_terms):
                    piece = entries(cache.rows, term_row[problem, k] + point, WIDE, decay)
                    sums = fma(piece, term_move[problem, k], sums)
                store(pair.gradient, at, load(pair.gradient, at, WIDE) + sums)
            elif n_terms:
                rest = splat(0.0, LANES)
                for k in range(n_terms):
                    end = entries(cache.rows, term_row[problem, k] + point, LANES, decay)
                    rest = fma(end, term_move[problem, k], rest)
                store(pair.gradient, at, load(pair.gradient, at, LANES) + rest)
        start += WIDE if wide else LANES


@helper(_nrt=False)
def check_optimality(
    pair: Pair, n_problems: int, length: int, tolerance: float, most_counted: int
) -> tuple[float, int]:
    """Set the running problems' biases, and stop those that are within `tolerance`.

    Of the first `most_counted` that still run, `violation` gets each point's worst. Returns their
    widest gap between gradients (0 if none still runs), and the most free points that one has.
    """
    width, gap, most_free, n_counted = pair.beta.shape[1], 0.0, 0, 0
    for problem in range(n_problems):
        if not pair.running[problem]:
            continue
        top = double(splat(-EXCLUDED, LANES))
        bottom, free_sum, n_free = 0.0 - top, top * 0.0, top * 0.0
        for at in range(problem * width, problem * width + length, LANES):
            gradient, beta = load(pair.gradient, at, LANES), load(pair.beta, at, LANES)
            low, high = (
                minimum(load(pair.bound, at, LANES), 0.0),
                maximum(load(pair.bound, at, LANES), 0.0),
            )
            top = maximum(top, if_below(beta, high, gradient, -EXCLUDED))
            bottom = minimum(bottom, if_below(low, beta, gradient, EXCLUDED))
            free = if_below(beta, high, if_below(low, beta, 1.0, 0.0), 0.0)
            free_sum, n_free = fma(free, gradient, free_sum), n_free + free
        highest, lowest, count = largest(top), smallest(bottom), total(n_free)
        bias = pair.bias[problem] = total(free_sum) / count if count else (highest + lowest) / 2
        pair.running[problem] = highest - lowest >= tolerance
        if not pair.running[problem] or n_counted == most_counted:
            continue
        gap, most_free = max(gap, highest - lowest), max(most_free, int(count))
        for index in range(0, length, LANES):
            at = problem * width + index
            above, beta = load(pair.gradient, at, LANES) - bias, load(pair.beta, at, LANES)
            rise = if_below(beta, maximum(load(pair.bound, at, LANES), 0.0), above, -EXCLUDED)
            fall = if_below(minimum(load(pair.bound, at, LANES), 0.0), beta, 0.0 - above, -EXCLUDED)
            if n_counted:
                rise = maximum(rise, load(pair.violation, index, LANES))
                fall = maximum(fall, load(pair.violation, width + index, LANES))
            store(pair.violation, index, rise)
            store(pair.violation, width + index, fall)
        n_counted += 1
    return gap, most_free
