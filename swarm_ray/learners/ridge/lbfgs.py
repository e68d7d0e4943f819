"""Fits a penalised linear model to any of `loss_terms`' losses, on each fold, by L-BFGS.

The folds' problems are nearly the same. So each starts from the solution of the one before, and
from what that one has learned of the curvature.
"""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.loss_cases import COX, QUANTILE
from swarm_ray.kernels.loss_terms import KernelLoss, loss_terms

MEMORY = 12  # steps that the curvature is estimated from
MOST_STEPS = 300
TOLERANCE = 1e-6  # of what one more step would gain, in the summed loss
SMOOTHING = 0.03  # of the pinball loss's corner, as a share of the mean absolute error
_FAST = {"reassoc", "contract"}


class Design(NamedTuple):
    """The columns of a subset, and last one of ones. They are either dense or sparse."""

    dense: np.ndarray  # (columns, rows)
    starts: np.ndarray  # these three are as in a CSC matrix
    rows: np.ndarray
    values: np.ndarray
    inverse: np.ndarray  # a first guess at the inverse Hessian; or only its diagonal, as one row


class _State(NamedTuple):
    coefficients: np.ndarray
    outputs: np.ndarray
    moves: np.ndarray  # (MEMORY, columns), the latest first
    changes: np.ndarray  # of the gradient, by those moves


@jit(fastmath=_FAST)
def fit_folds(
    design: Design,
    loss: KernelLoss,
    y: np.ndarray,
    weights: np.ndarray,
    fold_of_row: np.ndarray,
    first_fold: np.ndarray,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's coefficients, and each tested row's output. `penalties` is (folds, columns)."""
    n_rows, n_columns = len(y), penalties.shape[1]
    history = np.zeros((2, MEMORY, n_columns))
    state = _State(np.zeros(n_columns), np.zeros(n_rows), history[0], history[1])
    fitted, tested = np.zeros(penalties.shape), np.zeros(fold_of_row.shape)
    own = np.empty(n_rows)
    for number, roles in enumerate(fold_of_row):
        for fold in range(first_fold[number], first_fold[number + 1]):
            for row in range(n_rows):
                own[row] = weights[row] * (roles[row] != fold and roles[row] != UNUSED)
            for _ in range(MOST_STEPS):  # the errors shrink, and the smoothing follows them
                smoothing = _smoothing(y, state.outputs, own)
                _minimise(design, loss, y, own, smoothing, penalties[fold], state)
                if loss.case != QUANTILE or _smoothing(y, state.outputs, own) > 0.7 * smoothing:
                    break
            # Cox's likelihood has no intercept, so the mean training row gets a risk of 0.
            shift = _dot(own, state.outputs) / own.sum() if loss.case == COX else 0.0
            for column in range(n_columns):
                fitted[fold, column] = state.coefficients[column]
            fitted[fold, -1] -= shift
            for row in range(n_rows):
                if roles[row] == fold:
                    tested[number, row] = state.outputs[row] - shift
    return fitted, tested


@helper(_nrt=False, fastmath=_FAST)
def _smoothing(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
    errors = total = 0.0
    for row in range(len(y)):
        errors, total = errors + weights[row] * abs(y[row] - outputs[row]), total + weights[row]
    return SMOOTHING * errors / total + 1e-6


@helper(fastmath=_FAST)
def _minimise(
    design: Design,
    loss: KernelLoss,
    y: np.ndarray,
    weights: np.ndarray,
    smoothing: float,
    penalties: np.ndarray,
    state: _State,
) -> None:
    coefficients, outputs = state.coefficients, state.outputs
    by_row, by_column = np.empty((6, len(y))), np.empty((4, len(coefficients)))
    terms, along, tried = by_row[:4], by_row[4], by_row[5]
    gradient, before, step, pull = by_column[0], by_column[1], by_column[2], by_column[3]
    value = loss_terms(loss, outputs, y, weights, smoothing, terms)
    for count in range(MOST_STEPS):
        for at in range(len(pull)):
            before[at], pull[at] = gradient[at], penalties[at] * coefficients[at]
            gradient[at] = pull[at] + _column_dot(design, at, terms[0])
        if count:
            _remember(state, step, gradient, before)
        _direction(design.inverse, state, gradient, step)
        promise = _dot(gradient, step)
        if not promise > TOLERANCE:
            return
        _multiply(design, step, along)
        length, slope, bend = 1.0, _dot(pull, step), 0.0
        for at in range(len(step)):
            bend += penalties[at] * step[at] ** 2 / 2
        while True:  # Armijo's rule
            for row in range(len(y)):
                tried[row] = outputs[row] - length * along[row]
            reached = loss_terms(loss, tried, y, weights, smoothing, terms)
            if reached + length * (length * bend - slope) <= value - 1e-4 * length * promise:
                break
            length /= 3
            if length < 1e-12:
                return
        value = reached
        for row in range(len(y)):
            outputs[row] = tried[row]
        for at in range(len(step)):
            step[at] *= -length
            coefficients[at] += step[at]


@helper(_nrt=False, fastmath=_FAST)
def _remember(state: _State, move: np.ndarray, gradient: np.ndarray, before: np.ndarray) -> None:
    if _dot(move, gradient) - _dot(move, before) > 1e-14:
        for at in range(len(move)):
            for age in range(MEMORY - 1, 0, -1):
                state.moves[age, at] = state.moves[age - 1, at]
                state.changes[age, at] = state.changes[age - 1, at]
            state.moves[0, at], state.changes[0, at] = move[at], gradient[at] - before[at]


@helper(fastmath=_FAST)
def _direction(inverse: np.ndarray, state: _State, gradient: np.ndarray, step: np.ndarray) -> None:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4). An unused move is all zeros."""
    moves, changes, rest = state.moves, state.changes, gradient.copy()
    inverses, shares = np.zeros(MEMORY), np.zeros(MEMORY)
    for age in range(MEMORY):
        curvature = _dot(moves[age], changes[age])
        if curvature > 0:
            inverses[age], shares[age] = 1 / curvature, _dot(moves[age], rest) / curvature
            _add(rest, -shares[age], changes[age])
    _precondition(inverse, changes[0], 1.0, step)
    scale = 1 / (inverses[0] * _dot(changes[0], step)) if inverses[0] else 1.0
    _precondition(inverse, rest, scale, step)
    for age in range(MEMORY - 1, -1, -1):
        _add(step, shares[age] - inverses[age] * _dot(changes[age], step), moves[age])


@helper(_nrt=False, fastmath=_FAST)
def _precondition(inverse: np.ndarray, vector: np.ndarray, scale: float, out: np.ndarray) -> None:
    for at in range(len(vector)):
        own = _dot(inverse[at], vector) if len(inverse) > 1 else inverse[0, at] * vector[at]
        out[at] = scale * own


@helper(_nrt=False, fastmath=_FAST)
def _multiply(design: Design, coefficients: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = 0
    for column, coefficient in enumerate(coefficients):
        if len(design.dense):
            _add(out, coefficient, design.dense[column])
        else:
            for at in range(design.starts[column], design.starts[column + 1]):
                out[design.rows[at]] += coefficient * design.values[at]


@helper(_nrt=False, fastmath=_FAST)
def _column_dot(design: Design, column: int, by_row: np.ndarray) -> float:
    if len(design.dense):
        return _dot(design.dense[column], by_row)
    total = 0.0
    for at in range(design.starts[column], design.starts[column + 1]):
        total += design.values[at] * by_row[design.rows[at]]
    return total


@helper(_nrt=False, fastmath=_FAST)
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@helper(_nrt=False, fastmath=_FAST)
def _add(to: np.ndarray, factor: float, added: np.ndarray) -> None:
    for at in range(len(to)):
        to[at] += factor * added[at]
