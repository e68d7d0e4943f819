"""Scores subsets as `cross_val_score` does, with one fit for each fold."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarm_ray.learners.callable_scorer import score_model
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.fitted import Preparation
from swarm_ray.learners.learner import Fitted, Learner, SubsetObjective
from swarm_ray.learners.scorer import require_probabilities
from swarm_ray.problem import Problem
from swarm_ray.tasks.losses import Loss


class RefittedLearner(Learner):
    def cost(self, n_rows: int, loss: Loss) -> float:
        return 100

    def score_weight(self, n_rows: int) -> float:
        return 1

    def general_objective(self, problem: Problem, reason: str) -> SubsetObjective:
        if isinstance(problem.metric, str):
            problem.task.needs(problem.metric)
        scorer = _FoldFits(self, problem)
        return SubsetObjective(self, f"scikit-learn: {reason}", scorer, len(problem.splits), None)

    @abstractmethod
    def score_fold(self, train: Problem, test: Problem) -> tuple[float, float]:
        """The score, and the smooth criterion."""


class RefittedCompiled(RefittedLearner):
    """A compiled learner under a scorer, or on folds, that no validator can take."""

    def __init__(self, learner: CompiledLearner, reason: str) -> None:
        self._learner, self._reason = learner, reason
        self.name, self.has_probabilities = learner.name, learner.has_probabilities

    @property
    def parameters(self) -> dict[str, Any]:
        return self._learner.parameters

    def objective(self, problem: Problem) -> SubsetObjective:
        if isinstance(problem.metric, str):
            require_probabilities(problem, self)
        if not problem.matrix.is_sparse:  # a name standardises once, on all the rows
            values = self._learner.prepared(self._learner.raw_training(problem))[0].values
            problem = replace(problem, matrix=replace(problem.matrix, values=values))
        return self.general_objective(problem, self._reason)

    def train(self, problem: Problem) -> Fitted:
        if problem.matrix.is_sparse:
            return self._learner.train(problem)
        scaled = self._learner.raw_training(problem)
        return self._learner.train_on(scaled, Preparation.none(scaled.values.shape[1]))

    def score_fold(self, train: Problem, test: Problem) -> tuple[float, float]:
        model, metric, values = self.train(train), test.metric, test.matrix.values
        if callable(metric):
            score = score_model(metric, model, values, test.target)
        else:
            score = test.target.score(metric, model.predict(values))
        return score, score


@dataclass(frozen=True)
class _FoldFits:
    """Its masks are over features."""

    learner: RefittedLearner
    problem: Problem

    @property
    def memory_bytes(self) -> int:
        """A guess: the masked copy, the fold's copy and the estimator's own."""
        return 3 * self.problem.matrix.n_bytes

    def on_folds(self, folds: range) -> Self:
        splits = [self.problem.splits[fold] for fold in folds]
        return replace(self, problem=replace(self.problem, splits=splits))

    def score(self, masks: np.ndarray) -> np.ndarray:
        whole, by_mask = replace(self.problem, splits=[], resampling=None), []
        for mask in masks:
            subset = whole.select(np.flatnonzero(mask))
            sides = (map(subset.take, split) for split in self.problem.splits)
            by_mask.append([self.learner.score_fold(*each) for each in sides])
        return np.array(by_mask, float).transpose(0, 2, 1)
