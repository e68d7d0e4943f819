"""Sequential minimal optimisation over a working set whose kernel entries are all at hand.

The dual is written in signed coefficients: each `beta` lies between `low` and `high` (one of them
0), they sum to 0, and `gradient = sign - K @ beta`. At the optimum some level, the bias, has no
gradient above it that may still rise, and none below it that may still fall.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.fitness.jit import helper
from swarm_ray.fitness.simd import (
    LANES,
    fma,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    tag_of,
    tagged,
)

BARRED = 1e30  # added to a gradient, takes it out of the running
_OPEN = 1e-30  # in place of 0, which a tag would turn into a denormal
SNAP = 1e-9  # a coefficient this near a bound, in widths of its box, is on it


class WorkingSet(NamedTuple):
    """One entry per member, padded to whole vectors with entries that cannot move."""

    curvature: np.ndarray  # float32 rows of K[i, i] - K[i, j], `stride` apart
    gradient: np.ndarray  # float32, less the bias so far: the tags need it to be near 0
    rise: np.ndarray  # float32: -BARRED where beta is at `high`
    fall: np.ndarray  # float32: BARRED where beta is at `low`
    beta: np.ndarray
    low: np.ndarray
    high: np.ndarray


@helper(inline="always")
def place(work: WorkingSet, member: int, beta: float) -> None:
    low, high = work.low[member], work.high[member]
    slack = SNAP * (high - low)
    at_high, at_low = beta >= high - slack, beta <= low + slack
    work.beta[member] = high if at_high else low if at_low else beta
    work.rise[member] = -BARRED if at_high else _OPEN
    work.fall[member] = BARRED if at_low else 0.0


@helper(_nrt=False)
def optimise(
    work: WorkingSet, size: int, stride: int, tolerance: float, limit: int, relax: float
) -> int:
    """Move pairs of coefficients until no pair's gradients differ by `tolerance`. Counts the steps.

    Pairs are picked by second-order gain, as in LIBSVM (Fan, Chen and Lin, 2005).
    """
    curvature, gradient = work.curvature, work.gradient
    i = j = 0
    step = 0.0
    for steps in range(1, limit):
        highest, lowest = splat(-np.inf, LANES), splat(np.inf, LANES)
        for k in range(0, size, LANES):
            change = load(curvature, i * stride + k, LANES) - load(curvature, j * stride + k, LANES)
            values = fma(change, step, load(gradient, k, LANES))
            store(gradient, k, values)
            highest = maximum(tagged(values + load(work.rise, k, LANES), k), highest)
            lowest = minimum(values + load(work.fall, k, LANES), lowest)
        i = tag_of(largest(highest))
        top = gradient[i] + work.rise[i]
        if not top - smallest(lowest) >= tolerance:
            return steps

        best = splat(0.0, LANES)
        for k in range(0, size, LANES):
            gap = maximum(top - (load(gradient, k, LANES) + load(work.fall, k, LANES)), 0.0)
            best = maximum(tagged(gap * gap / load(curvature, i * stride + k, LANES), k), best)
        j = tag_of(largest(best))

        room = min(work.high[i] - work.beta[i], work.beta[j] - work.low[j])
        step = min(room, relax * 0.5 * ((top - gradient[j]) / curvature[i * stride + j]))
        place(work, i, work.beta[i] + step)
        place(work, j, work.beta[j] - step)
    return limit
