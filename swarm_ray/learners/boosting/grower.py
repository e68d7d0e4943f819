"""The boosting loop, which grows each tree by always splitting the leaf that gains most.

Rows are never reordered. Each knows its node, and a split passes over all of them, a word at a
time. So the rows that a tree does not learn from, test rows among them, get its value as well.

A forest is the same loop, in which every tree corrects the baseline rather than the trees before.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.loss_cases import CLASS_CASES, COX, LOG_CASES, QUANTILE, SQUARED
from swarm_ray.kernels.loss_terms import KernelLoss
from swarm_ray.kernels.risk_sets import expect_events
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.boosting.histograms import HESSIAN_BITS, HistogramLayout, fill_histogram
from swarm_ray.learners.boosting.intrinsics import WORD, count_bits, route
from swarm_ray.learners.boosting.leaf_quantiles import fill_quantiles
from swarm_ray.learners.boosting.losses import exact_step, fill_means, pack_gradients
from swarm_ray.learners.boosting.splitting import find_split, settle_split

LEAST_HESSIAN = 1e-3  # a leaf with less has nothing left to learn


class Growth(NamedTuple):
    """The settings, with nothing left to the data."""

    trees: int
    depth: int
    leaves: int
    learning_rate: float
    bins: int
    leaf_rows: int
    l2: float
    row_share: float
    forest: bool


class Workspace(NamedTuple):
    scores: np.ndarray  # float32 (outputs, rows)
    priors: np.ndarray  # likewise: what the trees correct. In boosting, `scores` itself.
    means: np.ndarray  # likewise
    draws: np.ndarray  # random numbers for a forest; else empty
    hessians: np.ndarray
    hessian_bits: np.ndarray  # the same memory, as int32
    packed: np.ndarray  # each row's gradient and hessian
    node_of_row: np.ndarray  # uint8
    sparse_bins: np.ndarray  # one sparse variable, written out
    sides: np.ndarray  # (2, words): the sampled rows of each child
    rows: np.ndarray
    histograms: np.ndarray  # one for each leaf
    values: np.ndarray  # of the nodes
    bounds: np.ndarray  # (2, nodes): the lowest and highest value that constraints allow
    error_counts: np.ndarray  # (nodes, bins), for a quantile
    hazards: np.ndarray  # float64 (2, rows), for Cox's loss


@jit(_nrt=False)
def boost(
    layout: HistogramLayout,
    growth: Growth,
    loss: KernelLoss,
    targets: np.ndarray,
    weights: np.ndarray,
    samples: np.ndarray,
    work: Workspace,
    nodes: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Add trees to `work.scores`. Each round learns from one set of rows in `samples`.

    With `sizes`, trees are kept one after another in `nodes`, and their lengths go there.
    """
    first, n_outputs, case = 0, len(work.scores), loss.case
    node_of_row, values = work.node_of_row, work.values
    for number in range(growth.trees):
        fill_means(work.priors, case, work.means)
        if case == COX:  # and from here on, it is Poisson's loss
            expect_events(loss.sets, targets, weights, work.means[0], work.hazards)
        for output in range(n_outputs):
            scores, tree = work.scores[output], nodes[first:]
            index, prior, l2 = number * n_outputs + output, work.means[output, 0], growth.l2
            if growth.forest and case in CLASS_CASES:  # as if more rows had the classes' shares
                l2 *= prior * (1 - prior)
            elif growth.forest and case == SQUARED:  # a mean needs no such help
                l2 = 0
            priors, means = work.priors[output], work.means[output]
            gradient_scale, hessian_scale = pack_gradients(
                priors, means, targets, weights, loss, output, work.hessians, work.packed
            )
            size = _grow(layout, growth, samples[number], index, l2, hessian_scale, work, tree)
            if case == QUANTILE:
                fill_quantiles(priors, targets, weights, loss.parameter, size, work)
            for at in range(size):
                node = tree[at]
                if node.child:
                    continue
                if case == QUANTILE:
                    values[at] = node.value = growth.learning_rate * values[at]
                else:
                    hessian = (node.sums & HESSIAN_BITS) / hessian_scale + l2 + LEAST_HESSIAN
                    step = -(node.sums >> 32) / gradient_scale / hessian
                    if case in LOG_CASES or (growth.forest and case in CLASS_CASES):
                        step = exact_step(step, prior, case)
                    values[at] = node.value = growth.learning_rate * step
            _average_children(tree, size)
            if len(layout.directions):
                _bound_leaves(layout.directions, tree, size, work)
                _average_children(tree, size)
            for row in range(len(scores)):
                scores[row] += values[node_of_row[row]]
            if len(sizes):
                sizes[index] = size
                first += size


@helper(_nrt=False)
def _average_children(tree: np.ndarray, size: int) -> None:
    for at in range(size - 1, -1, -1):
        node = tree[at]
        if node.child:
            one, other = tree[node.child], tree[node.child + 1]
            node.value = (one.count * one.value + other.count * other.value) / node.count


@helper(_nrt=False)
def _bound_leaves(directions: np.ndarray, tree: np.ndarray, size: int, work: Workspace) -> None:
    """Under a split on a constrained variable, no leaf may cross the middle between the two sides.

    This follows the leaves' values, so it holds however a loss has worked them out.
    """
    lowest, highest = work.bounds[0], work.bounds[1]
    lowest[0], highest[0] = -np.inf, np.inf
    for at in range(size):
        node, low, high = tree[at], lowest[at], highest[at]
        if not node.child:
            work.values[at] = node.value = min(max(node.value, low), high)
            continue
        first, second = node.child, node.child + 1
        lowest[first] = lowest[second] = low
        highest[first] = highest[second] = high
        middle = min(max((tree[first].value + tree[second].value) / 2, low), high)
        if directions[node.variable] > 0:
            highest[first] = lowest[second] = middle
        elif directions[node.variable] < 0:
            lowest[first] = highest[second] = middle


@helper(_nrt=False)
def _grow(
    layout: HistogramLayout,
    growth: Growth,
    sample: np.ndarray,
    index: int,
    l2: float,
    hessian_scale: float,
    work: Workspace,
    tree: np.ndarray,
) -> int:
    """Returns the number of nodes."""
    histograms, root, node_of_row = work.histograms, tree[0], work.node_of_row
    for row in range(len(node_of_row)):
        node_of_row[row] = 0
    root.count = root.depth = root.histogram = root.child = root.gain = 0
    for word in range(len(sample)):
        root.count += count_bits(sample[word])
    fill_histogram(layout, sample, work.packed, work.rows, histograms[0])
    root.sums = 0
    for place in range(0, layout.block_starts[1], LANES):  # any one variable has every row
        root.sums += histograms[0, place]
    size, penalty = 1, np.float32(l2 * hessian_scale + 1)
    while size < 2 * growth.leaves - 1:
        for at in range(max(size - 2, 0), size):
            node = tree[at]
            if _may_split(growth, node, size):
                # Histograms hold no counts, so rows are taken to have their node's mean hessian.
                least = (growth.leaf_rows - 0.5) * (node.sums & HESSIAN_BITS) / node.count
                least = max(least, LEAST_HESSIAN * hessian_scale)
                histogram, turn = histograms[node.histogram], index * 256 + at
                find_split(layout, histogram, node, least, penalty, work.draws, turn)
        best, gain = -1, np.float32(0)
        for at in range(size):
            if tree[at].gain > gain and not tree[at].child:
                best, gain = at, tree[at].gain
        if best < 0:
            break

        parent, first, second = tree[best], tree[size], tree[size + 1]
        whole = histograms[parent.histogram]
        first.sums, parent.child = settle_split(layout, whole, parent), size
        first.count = _route_rows(layout, parent, best, sample, work)
        second.sums, second.count = parent.sums - first.sums, parent.count - first.count
        first.depth = second.depth = parent.depth + 1
        first.child = second.child = first.gain = second.gain = 0
        side = np.int64(second.count < first.count)
        smaller, larger = tree[size + side], tree[size + 1 - side]
        size += 2
        if _may_split(growth, larger, size):
            smaller.histogram, larger.histogram = size // 2, parent.histogram
            part = histograms[smaller.histogram]
            fill_histogram(layout, work.sides[side], work.packed, work.rows, part)
            for place in range(len(whole)):
                whole[place] -= part[place]
    return size


@helper(_nrt=False)
def _may_split(growth: Growth, node: Any, size: int) -> bool:
    has_room = node.depth < growth.depth and size < 2 * growth.leaves - 1
    return has_room and node.count >= 2 * growth.leaf_rows


@helper(_nrt=False)
def _route_rows(
    layout: HistogramLayout, node: Any, number: int, sample: np.ndarray, work: Workspace
) -> int:
    """Send a node's rows to its children. Returns how many sampled rows the first one gets."""
    start = layout.column_starts[node.variable]
    bins = layout.column_bins[start:]
    if len(layout.zero_bins):
        written, zero_bin = work.sparse_bins, layout.zero_bins[node.variable]
        for row in range(len(written)):
            written[row] = zero_bin
        for at in range(layout.column_starts[node.variable + 1] - start):
            written[layout.column_rows[start + at]] = bins[at]
        bins = written
    count, child, low, high, sides = 0, node.child, node.low, node.high, work.sides
    for word in range(len(sample)):
        first, second = route(work.node_of_row, bins, word * WORD, number, child, low, high)
        first, second = first & sample[word], second & sample[word]
        sides[0, word], sides[1, word] = first, second
        count += count_bits(first)
    return count
