"""The features that a sparse linear model picks: the lasso, for any loss."""

from collections.abc import Iterator
from itertools import islice
from threading import Lock
from typing import Any

import numpy as np

from swarm_ray.core import plan
from swarm_ray.core.cost import Cost
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.kernels.loss_cases import USUAL_CASES
from swarm_ray.learners.prepare import unit_rows
from swarm_ray.learners.problem import Problem
from swarm_ray.rankings.columns import as_numbers, standardised

MOST_FEATURES = 2000  # the filter's first; at least four for each one wanted
STEP = 2.0  # by which the penalty falls until enough features are in
MOST_STEPS = 12
_liblinear = Lock()  # its random numbers are the whole process's


def sparse_linear_features(problem: Problem, cost: Cost, filter_order: np.ndarray) -> np.ndarray:
    """Feature indices within the budget, ascending, with the kept ones among them."""
    filtered = cost.affordable(filter_order)
    shortlist = np.union1d(filter_order[: max(MOST_FEATURES, 4 * len(filtered))], filtered)
    shortlist = shortlist[[len(cost.affordable(each)) > 0 for each in shortlist[:, None]]]
    is_kept = np.isin(shortlist, problem.keep)
    problem = problem.sample(plan.MOST_L1_BASELINE_ROWS).select(shortlist)
    matrix = as_numbers(problem.matrix)
    owners, values = matrix.column_owners(), matrix.values
    values = unit_rows(values) if matrix.is_sparse else standardised(values, owners)
    weights = problem.target.row_weights
    weights = weights / weights.mean()
    strengths: np.ndarray = np.zeros(len(shortlist))
    loss = problem.task.loss
    path = _plain_path if loss.case in USUAL_CASES else _newton_path
    for squares in islice(path(values, problem, weights), MOST_STEPS):
        strengths = np.bincount(owners, squares)
        chosen = shortlist[strengths + is_kept > 0]
        if cost.total(chosen) >= cost.budget or len(chosen) >= cost.max_features:
            break
    strengths = np.where(is_kept, np.inf, strengths)
    bought = cost.affordable(shortlist[np.argsort(-strengths, kind="stable")])
    useful = bought[np.isin(bought, shortlist[strengths > 0])]
    return cost.whole(useful if len(useful) else bought[:1])


def _plain_path(values: Any, problem: Problem, weights: np.ndarray) -> Iterator[Any]:
    """The squares of the slopes, as the penalty falls."""
    targets = problem.task.loss.ranking_outputs(problem.y)
    # Each model is empty while its penalty is above its steepest slope at zero.
    centred = (targets - weights @ targets / len(weights)) * weights[:, None]
    steepest = np.abs(values.T @ centred).max(axis=0)
    penalty, fit = steepest.max(initial=0), _FITS[problem.task.sparse_baseline]
    while penalty := penalty / STEP:
        fits = (fit(values, y, weights, penalty).coef_ for y in targets.T[steepest > penalty])
        yield sum(np.square(each).ravel() for each in fits)


def _newton_path(values: Any, problem: Problem, weights: np.ndarray) -> Iterator[Any]:
    """Likewise for any other loss, by a lasso on its quadratic approximation, as in glmnet."""
    loss: Any = problem.task.loss
    terms = loss.newton_terms(loss.standardised(problem.y, weights)[0], weights)
    outputs = np.zeros(problem.n_rows)
    penalty = np.abs(values.T @ terms(outputs)[1]).max(initial=0)
    while penalty := penalty / STEP**0.5:
        for _ in range(2):
            _, gradients, curvatures = terms(outputs)
            curvatures = curvatures + 1e-3 * curvatures.mean()
            model = _lasso(values, outputs - gradients / curvatures, curvatures, penalty)
            outputs = model.predict(values).astype(float)
        yield np.square(model.coef_)


def _l1_logistic(values: Any, y: np.ndarray, weights: np.ndarray, penalty: float) -> Any:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(l1_ratio=1, random_state=0)
    if hasattr(model, "alpha"):  # scikit-learn 1.10 deprecates C and liblinear
        model.set_params(alpha=penalty, solver="newton-cd")
    else:  # liblinear penalises the intercept too, but hardly, at this scaling
        model.set_params(C=1 / penalty, solver="liblinear", tol=1e-2, intercept_scaling=10)
    with _liblinear, ignoring_warnings():
        return model.fit(values, y, sample_weight=weights)


def _lasso(values: Any, y: np.ndarray, weights: np.ndarray, penalty: float) -> Any:
    from sklearn.linear_model import Lasso

    with _liblinear, ignoring_warnings():
        return Lasso(penalty / weights.sum(), tol=1e-3).fit(values, y, sample_weight=weights)


_FITS = {"l1_logistic": _l1_logistic, "lasso": _lasso}
