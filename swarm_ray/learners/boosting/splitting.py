"""The best split of a node, from its histogram."""

from typing import Any

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import (
    LANES,
    fma,
    if_below,
    largest,
    load,
    maximum,
    minimum,
    splat,
    tag_of,
    tagged,
)
from swarm_ray.learners.boosting.histograms import HESSIAN_BITS, HistogramLayout
from swarm_ray.learners.boosting.intrinsics import load_sums

DRAWS = 2**14 - 3  # places to start reading random numbers from

# Rows whose bin is from `low` to `high` go to the node `child`, and the others to the one after it.
NODE = np.dtype(
    [
        ("sums", np.int64),  # packed, of the rows that the tree learns from
        ("count", np.int64),  # of those rows
        ("value", np.float32),  # what its rows get, in the mean
        ("gain", np.float32),  # of its best split; 0 if it has none
        ("variable", np.int32),
        ("low", np.int16),
        ("high", np.int16),
        ("child", np.int16),  # 0 in a leaf
        ("depth", np.int16),
        ("histogram", np.int16),  # which one is its own, while it is a leaf
    ],
    align=True,
)


@helper(_nrt=False)
def find_split(
    layout: HistogramLayout,
    histogram: np.ndarray,
    node: Any,
    least: float,
    penalty: float,
    draws: np.ndarray,
    turn: int,
) -> None:
    """Each side must have a hessian above `least`, and the two must keep to a constraint.

    With `draws`, each variable offers only one of its useful splits, at random (Geurts, 2006).
    """
    gradient, hessian = np.float32(node.sums >> 32), np.float32(node.sums & HESSIAN_BITS)
    unsplit = gradient * gradient / (hessian + penalty)
    for block in range(len(layout.block_has_missing)):
        first, end = layout.block_starts[block], layout.block_starts[block + 1]
        shift = (turn * 7919 + block * 4099) % DRAWS - first
        # Sums run on over the bins of a number. A category sets one level against the rest.
        carry = load(layout.is_ordered, block * LANES, LANES)
        direction = splat(0, LANES)
        if len(layout.directions):
            direction = load(layout.directions, block * LANES, LANES)
        for low in range(1 - layout.block_has_missing[block], 2):
            left_gradient, left_hessian = load_sums(histogram, first)
            left_gradient, left_hessian = left_gradient * (1 - low), left_hessian * (1 - low)
            best = luckiest = splat(-1, LANES)
            for at in range(first + LANES, end, LANES):
                gradients, hessians = load_sums(histogram, at)
                left_gradient = fma(left_gradient, carry, gradients)
                left_hessian = fma(left_hessian, carry, hessians)
                right_gradient, right_hessian = gradient - left_gradient, hessian - left_hessian
                left, right = left_hessian + penalty, right_hessian + penalty
                both = fma(
                    left_gradient * left_gradient, right, right_gradient * right_gradient * left
                )
                gain = both / (left * right) - unsplit
                gain = if_below(least, minimum(left_hessian, right_hessian), gain, -1)
                if len(layout.directions):
                    rise = left_gradient * right - right_gradient * left
                    gain = if_below(direction * rise, 0, -1, gain)
                gain = tagged(gain, at - first)
                if len(draws):
                    luck = if_below(0, gain, load(draws, shift + at, LANES), -1)
                    best, luckiest = if_below(luckiest, luck, gain, best), maximum(luckiest, luck)
                else:
                    best = maximum(best, gain)
            top = largest(best)
            if top > node.gain and top > 1e-6 * unsplit + 1e-30:  # less is rounding
                node.gain, node.variable = top, block * LANES + tag_of(top) % LANES
                node.low, node.high = low, tag_of(top) // LANES


@helper(_nrt=False)
def settle_split(layout: HistogramLayout, histogram: np.ndarray, node: Any) -> int:
    """Decide on the bins that no row of the node is in. Returns the sums of the first child."""
    first = layout.block_starts[node.variable // LANES] + node.variable % LANES
    if not layout.is_ordered[node.variable]:
        node.low = node.high
    sums, last_filled = 0, node.low
    for number in range(node.low, node.high + 1):
        own = histogram[np.uint64(first + number * LANES)]
        sums += own
        last_filled = number if own else last_filled
    node.high = (last_filled + node.high + 1) // 2
    if layout.is_ordered[node.variable] and not histogram[first]:
        # If no training row was missing here, a missing value goes with the majority.
        node.low = 2 * (sums & HESSIAN_BITS) < (node.sums & HESSIAN_BITS)
    return sums
