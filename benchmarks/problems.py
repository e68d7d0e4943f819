"""Arrays as the package's problems, for the benchmarks and tests that work below its interfaces."""

from dataclasses import replace

import numpy as np

from swarm_ray.api.arguments import as_learner
from swarm_ray.config import Settings
from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.matrix import FeatureMatrix, is_sparse
from swarm_ray.engine import Engine
from swarm_ray.learners import make_learner
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.saved import Saved
from swarm_ray.procedure.selection import select_features, with_inner_folds
from swarm_ray.progress.listener import Listener, Stages
from swarm_ray.rankings import rank_all
from swarm_ray.resampling import choose_resampling
from swarm_ray.tasks import Classification, Regression, Target


def problem_of(X, y, splits=(), scoring=None, positive=None, weights=None, **fields):
    """A float `y` is a quantity."""
    matrix, y = X if isinstance(X, FeatureMatrix) else FeatureMatrix(X), np.asarray(y)
    if y.dtype.kind == "f":
        return Problem(matrix, Target(Regression(), y, weights), list(splits), scoring, **fields)
    if positive is None and len(set(y)) == 2 and 1 in set(y):
        positive = 1
    task, codes = Classification.of(y, positive)
    return Problem(matrix, Target(task, codes, weights), list(splits), scoring, **fields)


def learner_for(problem, estimator):
    """From settings, a name or an object."""
    if isinstance(estimator, LearnerOptions):
        sparse = problem.matrix.is_sparse
        return make_learner(estimator.named_learner, problem.task, sparse, estimator)
    return as_learner(estimator, problem)[0]


def build_objective(X, y, splits, estimator, scoring=None, **fields):
    problem = problem_of(X, y, splits, scoring, **fields)
    return learner_for(problem, estimator).objective(problem)


def fit_learner(X, y, estimator, seed=0, n_classes=None, **fields):
    """With `n_classes`, `y` holds codes, of which some may have no rows."""
    problem = problem_of(X, y, seed=seed, **fields)
    if n_classes:
        problem = replace(
            problem, target=Target(Classification(np.arange(n_classes)), y, problem.weights)
        )
    return learner_for(problem, estimator).train(problem)


def reloaded(fitted, X, state=None):
    """The model again, from its arrays or from these."""
    n_classes = getattr(fitted.loss, "n_classes", 0)
    task = Classification(np.arange(n_classes)) if n_classes else Regression()
    return FittedLearner.load(Saved(state or fitted.state(), task, X.shape[1], is_sparse(X)))


def rank(name, X, y, seed=0):
    return rank_all([name], problem_of(X, y, seed=seed))[name]


def search(X, y, settings: Settings, engine=None, **fields):
    """The selection that a run with these settings makes on shuffled folds, or on `splits`."""
    problem = problem_of(X, y, scoring=settings.scoring, seed=settings.seed, **fields)
    learner = make_learner(settings.learner_name, problem.task, problem.matrix.is_sparse, settings)
    if not problem.splits:
        shuffled = settings.model_copy(update={"split": "shuffled"})
        rule = choose_resampling(problem.matrix, problem.target, shuffled)
        problem = with_inner_folds(problem, rule, learner, settings)
    with engine or Engine(settings) as running:
        return select_features([problem], learner, settings, running, Stages(Listener()))[0]
