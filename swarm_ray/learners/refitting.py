"""Scores subsets as `cross_val_score` does, with one fit for each fold."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from swarm_ray.learners.learner import Learner, SubsetObjective
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks.losses import Loss


class RefittedLearner(Learner):
    def relative_time(self, n_rows: int, loss: Loss) -> float:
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
