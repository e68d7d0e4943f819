"""Nearest neighbours: the learner and its cross-validator."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED, Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.knn.model import KnnModel, KnnSettings
from swarm_ray.learners.knn.parents import Parents
from swarm_ray.learners.knn.spaces import make_space, require_float32_range
from swarm_ray.learners.knn.vote import Voters

KEY_BYTES = 32 << 20  # a longer batch is searched in parts


@dataclass(frozen=True)
class Knn(CompiledLearner):
    settings: KnnSettings
    is_estimator: bool = False  # it stands in for a scikit-learn object

    name = "knn"
    has_probabilities = True
    ranking = "neighbors"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.settings._asdict()

    def score_weight(self, n_rows: int) -> float:
        """The share of the votes can stand in for accuracy, which pays on few rows."""
        return 0 if n_rows < 2000 else 0.5

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "KnnValidator":
        if self.is_estimator:
            if (
                self.settings.neighbors
                > folds.class_counts(np.zeros(len(training.y), int), 1)[0].min()
            ):
                raise NoFastPath("a fold has fewer training rows than n_neighbors")
            require_float32_range(training.values)
        return KnnValidator(self.settings, training, folds, scaling)

    def fit(self, training: Training) -> KnnModel:
        order = tie_order(training)
        return KnnModel(self.settings, training.values[order], training.target.take(order))


def tie_order(training: Training) -> np.ndarray:
    """Of equally distant rows, the first in this order is the nearer."""
    return np.random.default_rng(training.seed).permutation(len(training.y))


class KnnValidator:
    def __init__(
        self, knn: KnnSettings, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> None:
        self.order = order = tie_order(training)
        self.space = make_space(training.values[order], len(order), knn.metric, training.unit_rows)
        self.voters = Voters(training.target.take(order), knn.power)
        self.folds = Folds(np.ascontiguousarray(folds.fold_of_row[:, order]), folds.first_fold)
        self.k, self.scaling = min(knn.neighbors, len(order)), scaling
        self.parents, self.batch_size = Parents(), getattr(self.space, "batch_size", 1)

    @property
    def _key_bytes(self) -> int:
        return 24 * self.k * len(self.order)

    @property
    def memory_bytes(self) -> int:
        return self.space.memory_bytes + max(KEY_BYTES, self._key_bytes)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        step = max(1, KEY_BYTES // self._key_bytes)
        for start in range(0, len(masks), step):
            part = slice(start, start + step)
            results = Predictions(out.labels[part], out.surrogate[part], out.scores[part])
            for repeat, roles, scaling in self._searches():
                if scaling is None:
                    keys = self.parents.search(self.space, masks[part], repeat, roles, self.k)
                else:
                    keys = self.space.search(masks[part], roles, self.k, scaling)
                self.voters.predict(keys, roles, self.order, repeat, results)

    def _searches(self) -> Iterator[tuple[int, np.ndarray, FoldScaling | None]]:
        """One search serves a whole round, unless each fold has its own scaling."""
        for repeat, roles in enumerate(self.folds.fold_of_row):
            if self.scaling is None:
                yield repeat, roles, None
                continue
            for fold in self.folds.in_round(repeat):
                alone = np.where((roles == fold) | (roles == UNUSED), roles, TRAIN_ONLY)
                yield (
                    repeat,
                    alone,
                    FoldScaling(self.scaling.center[fold], self.scaling.scale[fold]),
                )
