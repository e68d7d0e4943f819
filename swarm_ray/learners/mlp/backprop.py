"""Trains a net of two hidden layers on small batches, by backpropagation and AdamW.

A hidden unit gives x² / (1 + x²) of its input x. Like a kernel SVM's bell, that responds to a range
of values and is flat far from it, which suits tables better than the usual ramp (ReLU) does.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.loss_cases import CLASS_CASES, TWEEDIE
from swarm_ray.kernels.simd import exp2, fma, load, maximum, minimum, splat, store, total

BATCH = 32  # rows, and also the lanes of a vector. A layer's units are a multiple of it.
LOG2_E = np.float32(1 / np.log(2))
LARGEST_LOG = np.float32(20)  # of a prediction, as a multiple of the mean
MEAN_RATE, SQUARE_RATE = np.float32(0.1), np.float32(0.01)  # Adam's 1 - beta1 and 1 - beta2
EPSILON = np.float32(1e-6)
TINY = np.float32(1e-12)  # added to each gradient, since sums that decay to denormals are slow


class Layers(NamedTuple):
    """A net's weights, or their gradients."""

    first: np.ndarray  # (columns, units)
    first_bias: np.ndarray
    second: np.ndarray  # (units, units)
    second_bias: np.ndarray
    last: np.ndarray  # (outputs, units)
    last_bias: np.ndarray


class Batches(NamedTuple):
    """One for each step, in float32."""

    inputs: np.ndarray  # (steps, BATCH, columns)
    targets: np.ndarray  # (steps, outputs, BATCH): numbers, or indicators of classes
    weights: np.ndarray  # (steps, BATCH)
    rates: np.ndarray  # (steps,): the learning rate


@jit(_nrt=False)
def descend(
    batches: Batches,
    case: int,
    net: Layers,
    gradient: Layers,
    state: np.ndarray,
    decay: float,
    hidden: np.ndarray,
    flipped: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Take a step on each batch. `net` and `gradient` are views of the first two rows of `state`.

    The rest is room to work in: `hidden` is (5, BATCH, units), `flipped` has units x units
    elements, and `errors` is (outputs, BATCH).
    """
    first, first_slopes, second, second_slopes = hidden[0], hidden[1], hidden[2], hidden[3]
    back = hidden[4]
    for step in range(len(batches.rates)):
        inputs = batches.inputs[step]
        _multiply(inputs, False, net.first, first)
        _activate(first, net.first_bias, first_slopes)
        _multiply(first, False, net.second, second)
        _activate(second, net.second_bias, second_slopes)
        _transpose(second, flipped)
        _multiply(net.last, False, flipped, errors)
        _to_errors(errors, net.last_bias, case, batches.targets[step], batches.weights[step])

        for output in range(len(errors)):
            gradient.last_bias[output] = total(load(errors, output * BATCH, BATCH))
        _multiply(errors, False, second, gradient.last)
        _multiply(errors, True, net.last, back)
        _through_units(back, second_slopes, gradient.second_bias)
        _multiply(first, True, back, gradient.second)
        _transpose(net.second, flipped)
        _multiply(back, False, flipped, second)
        _through_units(second, first_slopes, gradient.first_bias)
        _multiply(inputs, True, second, gradient.first)
        _adamw(state, batches.rates[step], np.float32(decay))


@helper(_nrt=False)
def _multiply(left: np.ndarray, is_transposed: bool, right: np.ndarray, out: np.ndarray) -> None:
    """`out = left @ right`, four rows at a time. On matrices this small, BLAS takes twice as long.

    `right` is read as if its rows were as long as those of `out`.
    """
    last, width = len(out) - 1, out.shape[1]
    cells, length = left.flat, left.shape[1]
    down, across, n_terms = (1, length, len(left)) if is_transposed else (length, 1, length)
    for a in range(0, len(out), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for start in range(0, width, BATCH):
            sum_a = sum_b = sum_c = sum_d = splat(0, BATCH)
            for term in range(n_terms):
                vector, at = load(right, term * width + start, BATCH), term * across
                sum_a = fma(vector, cells[a * down + at], sum_a)
                sum_b = fma(vector, cells[b * down + at], sum_b)
                sum_c = fma(vector, cells[c * down + at], sum_c)
                sum_d = fma(vector, cells[d * down + at], sum_d)
            store(out, a * width + start, sum_a)
            store(out, b * width + start, sum_b)
            store(out, c * width + start, sum_c)
            store(out, d * width + start, sum_d)


@helper(_nrt=False)
def _transpose(matrix: np.ndarray, out: np.ndarray) -> None:
    for column in range(matrix.shape[1]):
        for row in range(len(matrix)):
            out.flat[column * len(matrix) + row] = matrix[row, column]


@helper(_nrt=False)
def _activate(sums: np.ndarray, bias: np.ndarray, slopes: np.ndarray) -> None:
    """Turn each unit's weighted sum into its activation, and note the derivative."""
    for start in range(0, len(bias), BATCH):
        for at in range(start, sums.size, len(bias)):
            x = load(sums, at, BATCH) + load(bias, start, BATCH)
            bell = 1 / fma(x, x, 1)
            store(sums, at, 1 - bell)
            store(slopes, at, 2 * x * bell * bell)


@helper(_nrt=False)
def _through_units(back: np.ndarray, slopes: np.ndarray, bias_gradient: np.ndarray) -> None:
    """Turn the gradients by a layer's activations into those by its weighted sums."""
    for start in range(0, len(bias_gradient), BATCH):
        summed = splat(0, BATCH)
        for at in range(start, back.size, len(bias_gradient)):
            product = load(back, at, BATCH) * load(slopes, at, BATCH)
            store(back, at, product)
            summed = summed + product
        store(bias_gradient, start, summed)


@helper(_nrt=False)
def _to_errors(
    sums: np.ndarray, bias: np.ndarray, case: int, targets: np.ndarray, weights: np.ndarray
) -> None:
    """Turn the last layer's sums into the gradient of the mean log loss, or squared error.

    Under a log link it is that of Poisson's loss, which finds the mean whatever the variance is.
    """
    top = splat(0 if len(bias) == 1 else -np.inf, BATCH)
    for output in range(len(bias)):
        value = load(sums, output * BATCH, BATCH) + bias[output]
        store(sums, output * BATCH, value)
        top = maximum(top, value)
    divisor = splat(1, BATCH)
    if case == TWEEDIE:
        store(sums, 0, exp2(minimum(load(sums, 0, BATCH), LARGEST_LOG) * LOG2_E))
    elif case in CLASS_CASES:
        # The softmax. Of two classes, the first has no output, and its logit is 0.
        divisor = exp2(top * -LOG2_E) if len(bias) == 1 else splat(0, BATCH)
        for at in range(0, sums.size, BATCH):
            power = exp2((load(sums, at, BATCH) - top) * LOG2_E)
            store(sums, at, power)
            divisor = divisor + power
    shares = load(weights, 0, BATCH) / BATCH
    for at in range(0, sums.size, BATCH):
        store(sums, at, (load(sums, at, BATCH) / divisor - load(targets, at, BATCH)) * shares)


@helper(_nrt=False, fastmath=True)
def _adamw(state: np.ndarray, rate: np.float32, decay: np.float32) -> None:
    """Loshchilov and Hutter (2019). A rate that starts low takes the place of bias correction."""
    weights, gradients, means, squares = state[0], state[1], state[2], state[3]
    for at in range(len(weights)):
        gradient = gradients[at] + TINY
        mean = means[at] + MEAN_RATE * (gradient - means[at])
        square = squares[at] + SQUARE_RATE * (gradient * gradient - squares[at])
        means[at], squares[at] = mean, square
        weights[at] -= rate * (mean / (np.sqrt(square) + EPSILON) + decay * weights[at])
