"""Fits an L2-penalised linear model to every class of several folds at once.

By nonlinear conjugate gradients: one pass over the data serves all the problems, and the line
search needs no pass at all.
"""

from typing import Literal

import numpy as np

from swarm_ray.kernels.simd import LANES, aligned_empty
from swarm_ray.learners.linear.design import DenseDesign, SparseDesign
from swarm_ray.learners.linear.dual import solve_dual
from swarm_ray.learners.linear.losses import LineSearch
from swarm_ray.learners.linear.steps import N_FIGURES, DescentState, choose_direction, take_step
from swarm_ray.learners.margins import warn_unconverged

LinearLoss = Literal["linear-svm", "logistic"]

MOST_ITERATIONS = 3000
ROW_ARRAYS, COLUMN_ARRAYS = 7, 5  # held at once, of one float32 for each problem


def padded_width(n_outputs: int, n_folds: int) -> int:
    return n_outputs * n_folds + -(n_outputs * n_folds) % LANES


def _zeros(n_rows: int, width: int) -> np.ndarray:
    array = aligned_empty((n_rows + 1, width))  # the softmax runs past the last row
    array[:] = 0
    return array[:-1]


def descend(
    design: DenseDesign | SparseDesign, loss: LinearLoss, costs: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The weights (weights, outputs x folds), and every row's scores in the shape of `costs`.

    `costs` is (rows, outputs, folds), as `losses` describes; two classes have one output.
    """
    n_rows, n_outputs, n_folds = costs.shape
    used, width, hinge = n_outputs * n_folds, padded_width(n_outputs, n_folds), loss == "linear-svm"
    padded, scores, weights = (
        _zeros(n_rows, width),
        _zeros(n_rows, width),
        _zeros(len(design.mean_squares), width),
    )
    padded[:, :used] = costs.reshape(n_rows, used)
    solved = False
    if hinge and design.separable:
        solved = solve_dual(design.rows(), padded, weights, 10 * tolerance)
        design.times(weights, scores)
    if not solved:
        coupled = not hinge and n_outputs > 1
        trial = LineSearch(
            hinge,
            n_folds,
            np.empty((n_outputs * coupled, LANES), np.float32),
            padded,
            scores,
            _zeros(n_rows, width),
            np.zeros(width, np.float32),
            _zeros(n_rows, width),
            _zeros(n_rows, width),
            np.zeros((3, width), np.float32),
        )
        problem = np.arange(width)
        problem[:used] %= n_folds if coupled else used
        search = DescentState(
            weights,
            _zeros(*weights.shape),
            _zeros(*weights.shape),
            _zeros(*weights.shape),
            design.mean_squares,
            # As in scikit-learn, but for a trace that keeps a class with no rows finite.
            1.0 if hinge else 1e-6 * float(costs.max()),
            problem,
            np.zeros((N_FIGURES, width)),
            np.empty((3, width), np.float32),
        )
        scores = _iterate(design, search, trial, tolerance)
    return weights[:, :used], scores[:, :used].reshape(costs.shape)


def _iterate(
    design: DenseDesign | SparseDesign, search: DescentState, trial: LineSearch, tolerance: float
) -> np.ndarray:
    """Until three steps in a row hardly change the scores, which it returns."""
    take_step(search, trial, tolerance)  # of length 0, for the derivatives
    other, calm = trial._replace(scores=trial.new_scores, new_scores=trial.scores), 0
    for iteration in range(MOST_ITERATIONS):
        design.transposed_times(trial.derivatives, search.gradient)
        # Conjugacy suffers from a new preconditioner, so they come ever more rarely.
        choose_direction(search, trial, iteration < 4 or iteration.bit_count() == 1)
        design.times(search.direction, trial.direction)
        calm = calm + 1 if take_step(search, trial, tolerance) else 0
        trial, other = other, trial
        if calm == 3:
            break
    else:
        warn_unconverged("a linear model")
    return trial.scores
