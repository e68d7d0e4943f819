"""Logistic regression on a few dense columns, by L-BFGS, in one call for all folds.

The preconditioner is the inverse of each class's own block of the Hessian, which for two classes
makes it Newton's method. The fit to all rows gives every fold its start and its preconditioner, and
the fold is then solved to the tolerance on its own rows.
"""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import helper, jit
from swarm_ray.kernels.simd import LANES, WIDEST, aligned_empty, fma, load, splat, store, total
from swarm_ray.learners.linear.model import ABSENT
from swarm_ray.learners.linear.softmax import (
    BLOCK,
    TILE,
    Batch,
    block_scores,
    differentiate,
    invert_hessians,
)

MOST_ITERATIONS = 1000
MOST_TRIALS = 20  # of a step's length
START_TOLERANCE = 0.02  # for the fit that only starts the folds
HISTORY = 8  # steps remembered
# Lines of `LbfgsState.vectors`. The steps follow, and then the changes in the gradient.
WEIGHTS, GRADIENT, DIRECTION, START, SPARE, STEPS = range(6)
CHANGES = STEPS + HISTORY


class LogisticRows(NamedTuple):
    values: np.ndarray  # float64 (rows, all columns)
    means: np.ndarray  # of the columns
    y: np.ndarray
    weights: np.ndarray
    roles: np.ndarray  # `Folds.fold_of_row`
    first_fold: np.ndarray
    class_costs: np.ndarray  # (1 + folds, classes), all rows first; 0 for a class without rows


class LbfgsState(NamedTuple):
    vectors: np.ndarray  # float32; each is (outputs, 1 + columns), padded
    figures: np.ndarray  # (2, HISTORY): each step times its change in the gradient; scratch


def _layout(n_rows: int, n_columns: int, n_outputs: int) -> list[tuple[int, ...]]:
    lines, outputs = (n + -n % TILE for n in (n_columns + 1, n_outputs))
    width, length = lines + -lines % LANES, n_rows + -n_rows % WIDEST
    block = min(length, BLOCK) + LANES  # an odd number of cache lines spreads lines over the cache
    return [
        (lines, length + LANES),
        (2, length),
        (outputs,),
        (outputs, block),
        (lines, block),
        (n_outputs, lines, width),
        (CHANGES + HISTORY, outputs, width),
    ]


def working_bytes(n_rows: int, n_columns: int, n_outputs: int) -> int:
    return 4 * sum(int(np.prod(shape)) for shape in _layout(n_rows, n_columns, n_outputs))


class LogisticSolver:
    """Working memory for subsets of one size. Not to be shared between threads."""

    def __init__(self, n_rows: int, n_columns: int, n_outputs: int) -> None:
        *arrays, vectors = map(aligned_empty, _layout(n_rows, n_columns, n_outputs))
        for array in arrays:
            array.fill(0)
        self._batch = Batch._make([*arrays, np.empty(arrays[-1].shape[1:]), n_columns + 1])
        self._search = LbfgsState(vectors, np.empty((2, HISTORY)))

    def solve(
        self,
        rows: LogisticRows,
        columns: np.ndarray,
        tolerance: float,
        out: np.ndarray,
        slopes: np.ndarray,
    ) -> bool:
        """Fill the tested rows of `out`, (rounds, rows, outputs). Says whether all converged.

        `slopes` is (folds, columns) for those of the first output, or (folds, 0) for none.
        """
        self._search.vectors.fill(0)
        return _fit_folds(rows, columns, self._batch, self._search, tolerance, out, slopes)

    def coefficients(self) -> np.ndarray:
        """Of the last fit: (1 + columns, outputs), the intercepts first, for centred values."""
        batch, weights = self._batch, self._search.vectors[WEIGHTS]
        return weights[: len(batch.hessians), : batch.n_weights].T.astype(float)


@jit(_nrt=False)
def _fit_folds(
    rows: LogisticRows,
    columns: np.ndarray,
    batch: Batch,
    search: LbfgsState,
    tolerance: float,
    out: np.ndarray,
    slopes: np.ndarray,
) -> bool:
    n_rows, n_outputs = out.shape[1:]
    n_problems, n_classes = rows.class_costs.shape
    for row in range(n_rows):
        batch.values[0, row], batch.targets[0, row] = 1.0, rows.y[row] - (n_classes - n_outputs)
        for k in range(len(columns)):
            column = np.uint64(columns[k])
            batch.values[k + 1, row] = rows.values[row, column] - rows.means[column]
    vectors, converged, repeat, curvature, remembered = search.vectors, True, 0, 0.0, np.int64(0)
    for problem in range(n_problems):
        fold, class_costs, n_present = problem - 1, rows.class_costs[problem], 0
        repeat += problem > 0 and fold == rows.first_fold[repeat + 1]
        roles = rows.roles[repeat]
        for row in range(n_rows):
            trains = (problem == 0) | ((roles[row] != fold) & (roles[row] != UNUSED))
            batch.targets[1, row] = trains * rows.weights[row] * class_costs[np.uint32(rows.y[row])]
        for label in range(n_classes):
            n_present += class_costs[label] > 0
            if n_outputs > 1:
                batch.offsets[label] = 0.0 if class_costs[label] > 0 else ABSENT
        _scale(vectors[WEIGHTS], 1.0, vectors[START])
        if n_present > 1:
            goal = START_TOLERANCE if problem == 0 and n_problems > 1 else tolerance
            met, curvature, remembered = _minimise(
                batch, search, goal, problem == 0, curvature, remembered
            )
            converged &= met
        if problem == 0:
            _scale(vectors[START], 1.0, vectors[WEIGHTS])
            continue
        for k in range(slopes.shape[1]):
            slopes[fold, k] = vectors[WEIGHTS, 0, k + 1]
        for first in range(0, n_rows, BLOCK):
            block_scores(batch, vectors[WEIGHTS], first)
            for row in range(first, min(first + BLOCK, n_rows)):
                if roles[row] == fold:
                    for output in range(n_outputs):
                        out[repeat, row, output] = batch.by_output[output, row - first]
    return converged


@helper(inline="always")
def _minimise(
    batch: Batch,
    search: LbfgsState,
    tolerance: float,
    is_cold: bool,
    curvature: float,
    remembered: Any,
) -> tuple[bool, float, Any]:
    """Until a step would change the scores by less than `tolerance`, in the root mean square.

    `curvature` is the rows' total, which weighs that mean, and `remembered` counts the steps since
    the preconditioner was made. Both carry over from one fold to the next.
    """
    vectors, met = search.vectors, False
    for iteration in range(MOST_ITERATIONS):
        # The Hessian costs several gradients, and changes less and less.
        is_due = iteration & (iteration - 1) == 0 and (is_cold or iteration >= 16)
        if is_due or iteration == 0:
            differentiate(batch, vectors[WEIGHTS], vectors[GRADIENT], is_due)
        if is_due:
            curvature, remembered = invert_hessians(batch), np.int64(0)
        _choose_direction(batch.hessians, batch.n_weights, search, remembered)
        slope = _dot(vectors[DIRECTION], vectors[GRADIENT])
        _add(vectors[WEIGHTS], 1.0, vectors[DIRECTION])
        if -slope <= tolerance * tolerance * curvature:
            met = True
            break
        slot, length = remembered % HISTORY, 1.0
        _scale(vectors[CHANGES + slot], -1.0, vectors[GRADIENT])
        for _ in range(MOST_TRIALS):  # the loss is convex, so its slope shows a step too long
            differentiate(batch, vectors[WEIGHTS], vectors[GRADIENT], np.bool_(False))
            new_slope = _dot(vectors[DIRECTION], vectors[GRADIENT])
            if new_slope <= -0.4 * slope:
                break
            shorter = length * max(slope / (slope - new_slope), 0.1)
            _add(vectors[WEIGHTS], shorter - length, vectors[DIRECTION])
            length = shorter
        _scale(vectors[STEPS + slot], length, vectors[DIRECTION])
        _add(vectors[CHANGES + slot], 1.0, vectors[GRADIENT])
        product = _dot(vectors[STEPS + slot], vectors[CHANGES + slot])
        search.figures[0, slot] = product
        remembered = remembered + 1 if product > 0 else np.int64(0)
    return met, curvature, remembered


@helper(_nrt=False)
def _choose_direction(inverses: np.ndarray, n_weights: int, search: LbfgsState, count: int) -> None:
    """Nocedal's two loops, over the last of `count` steps."""
    vectors, figures, oldest = search.vectors, search.figures, max(count - HISTORY, 0)
    n_outputs, lines, width = inverses.shape
    _scale(vectors[SPARE], -1.0, vectors[GRADIENT])
    for step in range(count - 1, oldest - 1, -1):
        slot = step % HISTORY
        figures[1, slot] = _dot(vectors[STEPS + slot], vectors[SPARE]) / figures[0, slot]
        _add(vectors[SPARE], -figures[1, slot], vectors[CHANGES + slot])
    direction = vectors[DIRECTION]
    for first in range(0, width, LANES):
        common = splat(0.0, LANES)
        for output in range(n_outputs):
            sums = splat(0.0, LANES)
            for k in range(n_weights):
                line = load(inverses, (output * lines + k) * width + first, LANES)
                sums = fma(line, vectors[SPARE, output, k], sums)
            store(direction, output * width + first, sums)
            common = common + sums
        # What all classes share changes no probability, and the penalty wants none of it.
        for at in range(first, n_outputs * width if n_outputs > 1 else 0, width):
            store(direction, at, load(direction, at, LANES) - common / n_outputs)
    for step in range(oldest, count):
        slot = step % HISTORY
        share = (
            figures[1, slot] - _dot(vectors[CHANGES + slot], vectors[DIRECTION]) / figures[0, slot]
        )
        _add(vectors[DIRECTION], share, vectors[STEPS + slot])


@helper(_nrt=False)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    sums = splat(0.0, LANES)
    for at in range(0, a.size, LANES):
        sums = fma(load(a, at, LANES), load(b, at, LANES), sums)
    return np.float64(total(sums))


@helper(_nrt=False)
def _scale(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for at in range(0, target.size, LANES):
        store(target, at, load(source, at, LANES) * factor)


@helper(_nrt=False)
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for at in range(0, target.size, LANES):
        store(target, at, fma(load(source, at, LANES), factor, load(target, at, LANES)))
