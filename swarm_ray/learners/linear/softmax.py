"""The gradient and the Hessian of penalised logistic regression, with a row in each lane.

Two classes have one output, for the second; the first scores 0. Weights are (outputs,
width), each output's intercept first. Rows go through in blocks that stay in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import (
    LANES,
    WIDE,
    exp2,
    fma,
    if_below,
    load,
    maximum,
    splat,
    store,
    total,
)

LOG2_E = 1 / np.log(2)
BLOCK = 1024  # rows
TILE = 4  # lines that a product takes at once; outputs and columns are padded to it with zeros
DAMPING = 3e-5  # of the diagonal: keeps a Hessian positive definite despite float32's rounding


class Batch(NamedTuple):
    """float32, but for `matrix`. Rows are padded with some that cost nothing."""

    values: np.ndarray  # (1 + columns, rows): ones, then the centred columns
    targets: np.ndarray  # (2, rows): the output of the row's class; C times the row's weight
    offsets: np.ndarray  # (outputs): added to the scores, to rule out a class without rows
    by_output: np.ndarray  # (outputs, block): scores, and then the loss's derivatives by them
    weighted: np.ndarray  # (1 + columns, block) scratch
    hessians: np.ndarray  # (outputs, 1 + columns, width), or their inverses; outputs not padded
    matrix: np.ndarray  # float64 scratch for one of them
    n_weights: int  # 1 + columns, not padded


@helper(inline="always")
def _block_length(batch: Batch, first: int) -> int:
    return min(BLOCK, batch.targets.shape[1] - first)


@helper(_nrt=False)
def block_scores(batch: Batch, weights: np.ndarray, first: int) -> None:
    """Fill `by_output` for the block that starts at row `first`."""
    values, out = batch.values, batch.by_output
    for row in range(0, _block_length(batch, first), WIDE):
        for output in range(0, len(out), TILE):
            s0, s1 = splat(batch.offsets[output], WIDE), splat(batch.offsets[output + 1], WIDE)
            s2, s3 = splat(batch.offsets[output + 2], WIDE), splat(batch.offsets[output + 3], WIDE)
            w0, w1 = weights[output], weights[output + 1]
            w2, w3 = weights[output + 2], weights[output + 3]
            for k in range(batch.n_weights):
                column = load(values, k * values.shape[1] + first + row, WIDE)
                s0, s1 = fma(column, w0[k], s0), fma(column, w1[k], s1)
                s2, s3 = fma(column, w2[k], s2), fma(column, w3[k], s3)
            at, stride = output * out.shape[1] + row, out.shape[1]
            store(out, at, s0)
            store(out, at + stride, s1)
            store(out, at + 2 * stride, s2)
            store(out, at + 3 * stride, s3)


@helper(_nrt=False)
def _to_derivatives(batch: Batch, first: int) -> None:
    """From scores to the cost times the probability, less the cost for the row's own class."""
    by_output, n_outputs, stride = batch.by_output, len(batch.hessians), batch.by_output.shape[1]
    for row in range(0, _block_length(batch, first), WIDE):
        highest = splat(0.0 if n_outputs == 1 else -np.inf, WIDE)
        for output in range(n_outputs):
            highest = maximum(highest, load(by_output, output * stride + row, WIDE))
        shift = highest * -LOG2_E
        norm = others = exp2(shift) if n_outputs == 1 else splat(0.0, WIDE)
        own = load(batch.targets, first + row, WIDE)
        for output in range(n_outputs):
            power = exp2(fma(load(by_output, output * stride + row, WIDE), LOG2_E, shift))
            store(by_output, output * stride + row, power)
            distance = own - output
            norm, others = norm + power, others + if_below(distance * distance, 0.5, 0.0, power)
        factor = load(batch.targets, batch.targets.shape[1] + first + row, WIDE) / norm
        for output in range(n_outputs):
            distance, at = own - output, output * stride + row
            # Summed from the other classes, 1 - p keeps its digits where p is nearly 1.
            share = if_below(distance * distance, 0.5, 0.0 - others, load(by_output, at, WIDE))
            store(by_output, at, share * factor)


@helper(forceinline=True, _nrt=False)
def _load_tile(array: np.ndarray, at: int) -> Any:
    stride = array.shape[1]
    a, b = load(array, at, LANES), load(array, at + stride, LANES)
    return a, b, load(array, at + 2 * stride, LANES), load(array, at + 3 * stride, LANES)


@helper(forceinline=True, _nrt=False)
def _fma_tile(a: Any, b: Any, sums: Any) -> Any:
    s0, s1 = fma(a, b[0], sums[0]), fma(a, b[1], sums[1])
    return s0, s1, fma(a, b[2], sums[2]), fma(a, b[3], sums[3])


@helper(forceinline=True, _nrt=False)
def _add_totals(line: np.ndarray, at: int, sums: Any) -> None:
    line[at] += total(sums[0])
    line[at + 1] += total(sums[1])
    line[at + 2] += total(sums[2])
    line[at + 3] += total(sums[3])


@helper(_nrt=False)
def _add_products(
    batch: Batch, first: int, lines: np.ndarray, out: np.ndarray, lower: bool
) -> None:
    """Add each of `lines` times each column to `out`; with `lower`, up to its diagonal."""
    values, length = batch.values, _block_length(batch, first)
    zero = splat(0.0, LANES)
    for line in range(0, len(lines), TILE):
        for k in range(0, line + 1 if lower else len(values), TILE):
            s0 = s1 = s2 = s3 = (zero, zero, zero, zero)
            for row in range(0, length, LANES):
                a = _load_tile(lines, line * lines.shape[1] + row)
                b = _load_tile(values, k * values.shape[1] + first + row)
                s0, s1 = _fma_tile(a[0], b, s0), _fma_tile(a[1], b, s1)
                s2, s3 = _fma_tile(a[2], b, s2), _fma_tile(a[3], b, s3)
            _add_totals(out[line], k, s0)
            _add_totals(out[line + 1], k, s1)
            _add_totals(out[line + 2], k, s2)
            _add_totals(out[line + 3], k, s3)


@helper(_nrt=False)
def _weigh_columns(batch: Batch, first: int, output: int) -> None:
    """By cost * p * (1 - p), which follows from the derivative's size."""
    values, weighted = batch.values, batch.weighted
    for row in range(0, _block_length(batch, first), WIDE):
        cost = load(batch.targets, batch.targets.shape[1] + first + row, WIDE)
        derivative = load(batch.by_output, output * weighted.shape[1] + row, WIDE)
        size = maximum(derivative, 0.0 - derivative)
        curvature = size * maximum(1.0 - size / maximum(cost, 1e-30), 0.0)
        for k in range(batch.n_weights):
            column = load(values, k * values.shape[1] + first + row, WIDE)
            store(weighted, k * weighted.shape[1] + row, column * curvature)


@helper(_nrt=False)
def differentiate(batch: Batch, weights: np.ndarray, gradient: np.ndarray, twice: bool) -> None:
    """Fill `gradient` and, if `twice`, the lower triangles of the loss's `hessians`."""
    n_outputs = len(batch.hessians)
    for at in range(0, weights.size, LANES):
        store(gradient, at, load(weights, at, LANES))
    for output in range(n_outputs):
        gradient[output, 0] = 0.0  # an intercept has no penalty
    for at in range(0, batch.hessians.size if twice else 0, LANES):
        store(batch.hessians, at, splat(0.0, LANES))
    for first in range(0, batch.targets.shape[1], BLOCK):
        block_scores(batch, weights, first)
        _to_derivatives(batch, first)
        _add_products(batch, first, batch.by_output, gradient, np.bool_(False))
        for output in range(n_outputs if twice else 0):
            _weigh_columns(batch, first, output)
            _add_products(batch, first, batch.weighted, batch.hessians[output], twice)


@helper(_nrt=False)
def invert_hessians(batch: Batch) -> float:
    """With the penalty, in place, by Gauss-Jordan. Returns the total curvature of the rows."""
    matrix, size, (n_outputs, _, width) = batch.matrix, batch.n_weights, batch.hessians.shape
    curvature = 0.0
    for output in range(n_outputs):
        curvature += batch.hessians[output, 0, 0]
    for output in range(n_outputs):
        hessian = batch.hessians[output]
        for at in range(0, matrix.size, LANES):
            store(matrix, at, load(hessian, at, LANES))
        for i in range(size):
            for j in range(i):
                matrix[j, i] = matrix[i, j]
            # A class without rows gives its intercept no curvature.
            penalty = 1.0 if i else 1e-6 * curvature + 1e-20
            matrix[i, i] = matrix[i, i] * (1 + DAMPING) + penalty
        for pivot in range(size):
            inverse, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
            for at in range(pivot * width, (pivot + 1) * width, LANES):
                store(matrix, at, load(matrix, at, LANES) * inverse)
            for i in range(size):
                if i != pivot:
                    factor = -matrix[i, pivot]
                    for j in range(0, width, LANES):
                        line, at = load(matrix, pivot * width + j, LANES), i * width + j
                        store(matrix, at, fma(line, factor, load(matrix, at, LANES)))
                    matrix[i, pivot] = factor * inverse
        for at in range(0, matrix.size, LANES):
            store(hessian, at, load(matrix, at, LANES))
    return curvature
