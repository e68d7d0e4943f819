"""Labelled rows, and how a model of them is cross-validated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from swarm_ray.config.learners import CUSTOM_SCORE
from swarm_ray.core.cost import Cost
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.core.objective import Splits
from swarm_ray.resampling import Resampling
from swarm_ray.resampling.samples import training_sample
from swarm_ray.tasks import Target, Task

DEFAULT_MEMORY_BUDGET = 1 << 30


@dataclass(frozen=True)
class Problem:
    matrix: FeatureMatrix
    target: Target
    splits: Splits
    scoring: Any = None  # a metric's name, a callable (estimator, X, y), or None for the default
    seed: int = 0
    memory_budget: int = DEFAULT_MEMORY_BUDGET  # bytes that one fit may use
    keep: Sequence[int] = ()  # features that every subset must have
    name: str = "final"  # files its work in a checkpoint
    resampling: Resampling | None = None  # what made the splits, unless a user did
    class_weights: np.ndarray | None = None  # on rows, in the smooth criterion alone
    cost: Cost = field(default_factory=Cost)  # of its features, where they have prices

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def y(self) -> np.ndarray:
        return self.target.y

    @property
    def weights(self) -> np.ndarray | None:
        return self.target.weights

    @property
    def metric(self) -> Any:
        return self.task.default_scoring if self.scoring is None else self.scoring

    @property
    def metric_name(self) -> str:
        return CUSTOM_SCORE if callable(self.metric) else self.metric

    @property
    def n_rows(self) -> int:
        return len(self.y)

    def dummy_score(self) -> float:
        """The named metric's value for the best guess that ignores the features."""
        return self.target.score(self.metric, self.target.dummy(self.n_rows))

    def weighted(self, weights: np.ndarray | None) -> "Problem":
        return replace(self, target=self.target.weighted(weights))

    def select(self, features: np.ndarray) -> "Problem":
        """Only these features, given by their indices."""
        matrix = self.matrix.select(self.matrix.mask(features))
        return replace(self, matrix=matrix, keep=(), cost=Cost())

    def without_weightless_rows(self) -> "Problem":
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def take(self, rows: np.ndarray) -> "Problem":
        """Only these rows, each in the folds that it was in. A fold left empty is dropped."""
        place = np.full(self.n_rows, -1)
        place[rows] = np.arange(len(rows))
        moved = ((place[train], place[test]) for train, test in self.splits)
        splits = [(train[train >= 0], test[test >= 0]) for train, test in moved]
        return replace(
            self,
            matrix=self.matrix.take(rows),
            target=self.target.take(rows),
            splits=[(train, test) for train, test in splits if len(train) and len(test)],
            resampling=self.resampling and self.resampling.take(rows),
        )

    def sample(self, count: int) -> "Problem":
        """About `count` rows to train on. Rare classes keep theirs, with lower weights."""
        if self.n_rows <= count:
            return self
        classes = self.target.sampling_classes
        resampling = self.resampling or Resampling("shuffled", "", classes, np.arange(self.n_rows))
        rows, weights = training_sample(resampling, classes, self.weights, count, self.seed)
        return self.take(rows).weighted(weights)
