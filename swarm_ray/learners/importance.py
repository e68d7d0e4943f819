"""A ranking by a tree model's own importances."""

from typing import Any

import numpy as np

from swarm_ray.learners.problem import Problem

IMPORTANCE = "importance"  # the ranking's name
SURVIVORS = 0.75  # of the features, after each fit; half while there are many
MANY = 100


def has_importances(estimator: Any) -> bool:
    """Ensembles of linear models have the attribute too, but nothing in it."""
    member, booster = getattr(estimator, "estimator", None), getattr(estimator, "booster", None)
    is_of_trees = booster != "gblinear" and (member is None or has_importances(member))
    return hasattr(type(estimator), "feature_importances_") and is_of_trees


def order_by_importance(learner: Any, problem: Problem) -> np.ndarray:
    """Recursive elimination: feature indices from the last one standing to the first dropped.

    `learner` is an `EstimatorLearner`.
    """
    order = np.arange(problem.matrix.n_features)
    count = len(order)
    while count > max(len(problem.keep), 1):
        standing = np.sort(order[:count])
        rest = problem.select(standing)
        importances = _gains(learner.train(rest).estimator)
        if len(importances) > count:  # it saw a category as several columns
            importances = np.bincount(rest.matrix.column_owners(), importances)
        importances = np.where(np.isin(standing, problem.keep), np.inf, importances)
        order[:count] = standing[np.argsort(-importances, kind="stable")]
        count = int(count * (0.5 if count > MANY else SURVIVORS))
    return order


def _gains(fitted: Any) -> np.ndarray:
    """The loss that each column's splits save. LightGBM would count splits and XGBoost average
    their gains, and both of those mislead."""
    if "importance_type" in fitted.get_params():
        is_xgboost = hasattr(fitted, "get_booster")
        fitted.importance_type = "total_gain" if is_xgboost else "gain"
    return np.asarray(fitted.feature_importances_, float)
