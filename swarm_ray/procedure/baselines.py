"""The features that a sparse linear model picks: the lasso, or L1 logistic regression."""

from threading import Lock
from typing import Any

import numpy as np

from swarm_ray.core import plan
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.learners.prepare import unit_rows
from swarm_ray.learners.problem import Problem
from swarm_ray.rankings.columns import as_numbers, standardised

MOST_FEATURES = 2000  # the filter's first; at least four for each one wanted
STEP = 2.0  # by which the penalty falls until enough features are in
MOST_STEPS = 12
_liblinear = Lock()  # its random numbers are the whole process's


def sparse_linear_features(problem: Problem, size: int, filter_order: np.ndarray) -> np.ndarray:
    """At most `size` feature indices, ascending, with the kept ones among them."""
    shortlist = np.sort(filter_order[: max(MOST_FEATURES, 4 * size)])
    is_kept = np.isin(shortlist, problem.keep)
    problem = problem.sample(plan.MOST_L1_BASELINE_ROWS).select(shortlist)
    matrix = as_numbers(problem.matrix)
    owners, values = matrix.column_owners(), matrix.values
    values = unit_rows(values) if matrix.is_sparse else standardised(values, owners)
    weights = problem.target.row_weights
    weights = weights / weights.mean()
    targets = problem.task.loss.ranking_outputs(problem.y)
    # Each model is empty while its penalty is above its steepest slope at zero.
    centred = (targets - weights @ targets / len(weights)) * weights[:, None]
    steepest = np.abs(values.T @ centred).max(axis=0)
    penalty = steepest.max(initial=0)
    strengths: np.ndarray = np.zeros(len(shortlist))
    fit = _FITS[problem.task.sparse_baseline]
    for _ in range(MOST_STEPS if penalty else 0):
        penalty /= STEP
        fits = (fit(values, y, weights, penalty) for y in targets.T[steepest > penalty])
        strengths = np.bincount(owners, sum(map(np.square, fits)))
        if np.count_nonzero(strengths + is_kept) >= size:
            break
    strengths = np.where(is_kept, np.inf, strengths)
    count = np.clip(np.count_nonzero(strengths), 1, size)
    return np.sort(shortlist[np.argsort(-strengths, kind="stable")[:count]])


def _l1_logistic(values: Any, y: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(l1_ratio=1, random_state=0)
    if hasattr(model, "alpha"):  # scikit-learn 1.10 deprecates C and liblinear
        model.set_params(alpha=penalty, solver="newton-cd")
    else:  # liblinear penalises the intercept too, but hardly, at this scaling
        model.set_params(C=1 / penalty, solver="liblinear", tol=1e-2, intercept_scaling=10)
    with _liblinear, ignoring_warnings():
        return model.fit(values, y, sample_weight=weights).coef_[0]


def _lasso(values: Any, y: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    from sklearn.linear_model import Lasso

    with _liblinear, ignoring_warnings():
        return Lasso(penalty / len(y), tol=1e-3).fit(values, y, sample_weight=weights).coef_


_FITS = {"l1_logistic": _l1_logistic, "lasso": _lasso}
