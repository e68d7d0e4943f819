"""What is to be predicted, for some rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarm_ray.tasks.base import Prediction, Task
from swarm_ray.tasks.losses import Loss


@dataclass(frozen=True)
class Target:
    """The values travel with their task and their weights, so nothing has to guess either."""

    task: Task
    y: np.ndarray  # as `task` encodes it
    weights: np.ndarray | None = None  # all above zero

    def __len__(self) -> int:
        return len(self.y)

    @property
    def loss(self) -> Loss:
        return self.task.loss

    @property
    def row_weights(self) -> np.ndarray:
        """The weights, or a 1 for each row."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.y))

    @property
    def classes(self) -> np.ndarray:
        """Each row's class. The rows of a numeric target are all of one."""
        return self.task.class_codes(self.y)

    @property
    def strata(self) -> np.ndarray:
        return self.task.strata(self.y)

    @property
    def sampling_classes(self) -> np.ndarray:
        return self.task.sampling_classes(self.y)

    @property
    def informative_rows(self) -> int:
        return self.task.informative_rows(self.y)

    @property
    def ranking_outputs(self) -> np.ndarray:
        return self.loss.ranking_outputs(self.y).astype(np.float32)

    def take(self, rows: Any) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    def weighted(self, weights: np.ndarray | None) -> Self:
        return replace(self, weights=weights)

    def per(self, exposures: np.ndarray) -> Self:
        return replace(self, y=self.y / exposures, weights=self.row_weights * exposures)

    def dummy(self, n_rows: int) -> Prediction:
        """The best guess that ignores the features, for so many rows."""
        return self.task.dummy(self.y, self.weights, n_rows)

    def score(self, metric: str, answer: Prediction) -> float:
        return self.task.score(metric, self.y, answer, self.weights)

    def for_ranking(self) -> "Target":
        """With weights of mean 1, only the classes that occur, and no extreme values."""
        weights = self.row_weights / self.row_weights.mean(dtype=float)
        return Target(*self.task.for_ranking(self.y, weights), weights)

    def for_trees(self) -> "Target":
        weights = self.row_weights / self.row_weights.mean(dtype=float)
        return Target(*self.task.for_trees(self.y, weights), weights)


def joined(targets: list[Target]) -> Target:
    """The rows of all of them, end to end."""
    weights = [each.weights for each in targets if each.weights is not None]
    y = np.concatenate([each.y for each in targets])
    return Target(targets[0].task, y, np.concatenate(weights) if weights else None)
