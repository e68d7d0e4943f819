"""The evaluation service: cross-validated scores of feature subsets, for any optimiser."""

from typing import Any, Self

import numpy as np

from swarm_ray.api.arguments import (
    as_learner,
    as_matrix,
    as_splits,
    as_target,
    as_weights,
    stated_task,
)
from swarm_ray.config import Settings
from swarm_ray.config.engine import EngineOptions, for_n_jobs
from swarm_ray.config.loading import validate
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Target


class Evaluator:
    """Gives `cross_val_score(estimator, X[:, mask], y, ...).mean()` for each mask, much faster.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (rows, features)
    y : class labels, numbers, or scikit-survival's structured array of events and times
    estimator : a scikit-learn classifier, regressor or pipeline, or a learner's name
    cv : a number of folds (stratified, not shuffled), a splitter, or splits
    scoring : a scikit-learn scorer's name, or a callable `(estimator, X, y)`; by default
        accuracy, or R²
    groups : a group for each row. A number of folds keeps each whole; a splitter is given them.
    n_jobs : workers. 1 is this process, on one thread; -1 is one for each CPU; None starts them
        only once the work is long enough to pay for it.
    address : an existing Ray cluster to score on
    random_state : seeds the order that breaks ties between neighbours
    worker_memory : GiB that a worker may use beside the shared data
    task : "classification" or "regression"; by default, what the estimator or `y` implies
    sample_weight : a weight for each row, in the fits and in the scores
    loss, quantile : what a named model of a number minimises; by default what `scoring` implies

    Attributes
    ----------
    path : "tuned" and the classifier's name, or "scikit-learn:" and the reason
    n_features : the length of a mask

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> with Evaluator(*load_wine(return_X_y=True), estimator="knn") as evaluator:
    ...     scores = evaluator.evaluate(np.eye(13, dtype=bool))  # each feature alone
    >>> evaluator.path, scores.shape
    ('tuned knn', (13,))
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        estimator: Any = "knn",
        cv: Any = 10,
        scoring: Any = None,
        groups: Any = None,
        n_jobs: int | None = 1,
        address: str | None = None,
        random_state: int | None = 0,
        worker_memory: float = 1.0,
        task: str | None = None,
        sample_weight: Any = None,
        loss: str | None = None,
        quantile: float | None = None,
    ) -> None:
        matrix = as_matrix(X)
        named = scoring if isinstance(scoring, str) else None
        options = validate(Settings, {"scoring": named, "loss": loss, "quantile": quantile})
        kind, y = as_target(y, matrix.n_rows, stated_task(estimator, task), options)
        settings = for_n_jobs(n_jobs, address) | {"worker_memory": worker_memory}
        self._engine = Engine(validate(EngineOptions, settings))
        problem = Problem(
            matrix,
            Target(kind, y, as_weights(sample_weight, matrix.n_rows)),
            as_splits(cv, matrix.values, kind, y, groups),
            scoring,
            random_state or 0,
            self._engine.memory_budget,
        ).without_weightless_rows()
        learner, problem = as_learner(estimator, problem)
        self._objective = learner.objective(problem)
        self.n_features = matrix.n_features
        self.path = self._objective.path

    def evaluate(self, masks: Any) -> np.ndarray:
        """The mean score of each row of `masks` (masks, features). An empty mask scores NaN."""
        return self.evaluate_folds(masks).mean(axis=1)

    def evaluate_folds(self, masks: Any) -> np.ndarray:
        """Each mask's score on each fold: (masks, folds)."""
        return self._engine.evaluate(self._objective, self._checked(masks)).folds

    def _checked(self, masks: Any) -> np.ndarray:
        if np.shape(masks) == (0,):
            return np.empty((0, self.n_features), bool)
        masks = np.atleast_2d(masks)
        if masks.ndim != 2 or masks.shape[1] != self.n_features:
            raise InputError(
                f"masks must have the shape (any, {self.n_features}), not {masks.shape}"
            )
        if masks.dtype != bool and not np.isin(masks, (0, 1)).all():
            raise InputError("masks must hold True and False, or 1 and 0, and nothing else")
        return masks.astype(bool, copy=False)

    def close(self) -> None:
        """Release the workers. A `with` block does this when it ends."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Evaluator of {self.n_features} features; {self.path}>"
