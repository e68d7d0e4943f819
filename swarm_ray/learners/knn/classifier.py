"""Nearest neighbours: the settings, the cross-validator and the fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED, Folds
from swarm_ray.kernels.jit import readonly
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, State, Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.knn.parents import Parents
from swarm_ray.learners.knn.spaces import make_space, require_float32_range
from swarm_ray.learners.knn.vote import vote
from swarm_ray.matrix import is_sparse

KEY_BYTES = 32 << 20  # a longer batch is searched in parts
PREDICTION_ROWS = 16_384


@dataclass(frozen=True)
class Knn(CompiledLearner):
    neighbors: int
    weights: str
    metric: str
    is_estimator: bool = False  # it stands in for a scikit-learn object

    name = "knn"
    has_probabilities = True
    ranking = "neighbors"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"neighbors": self.neighbors, "weights": self.weights, "metric": self.metric}

    @property
    def power(self) -> float:
        """Turns a distance as the kernels find it (squared, if Euclidean) into a vote."""
        return 0.0 if self.weights == "uniform" else 0.5 if self.metric == "euclidean" else 1.0

    def score_weight(self, n_rows: int) -> float:
        """The share of the votes can stand in for accuracy, which pays on few rows."""
        return 0 if n_rows < 2000 else 0.5

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "KnnValidator":
        if self.is_estimator:
            counts = folds.class_counts(training.y, training.n_classes)[0]
            if self.neighbors > counts.sum(axis=1).min():
                raise NoFastPath("a fold has fewer training rows than n_neighbors")
            require_float32_range(training.values)
        return KnnValidator(self, training, folds, scaling)

    def fit(self, training: Training) -> "KnnModel":
        order = tie_order(training)
        return KnnModel(self, training.values[order], training.y[order], training.n_classes)


def tie_order(training: Training) -> np.ndarray:
    """Of equally distant rows, the first in this order is the nearer."""
    return np.random.default_rng(training.seed).permutation(len(training.y))


class KnnValidator:
    def __init__(
        self, knn: Knn, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> None:
        self.order = order = tie_order(training)
        self.space = make_space(training.values[order], len(order), knn.metric, training.unit_rows)
        self.y, self.n_classes = training.y[order], training.n_classes
        self.folds = Folds(np.ascontiguousarray(folds.fold_of_row[:, order]), folds.first_fold)
        self.k, self.power, self.scaling = min(knn.neighbors, len(order)), knn.power, scaling
        self.parents = Parents()

    @property
    def _key_bytes(self) -> int:
        return 24 * self.k * len(self.y)

    @property
    def memory_bytes(self) -> int:
        return self.space.memory_bytes + max(KEY_BYTES, self._key_bytes)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        voters = (readonly(self.y), self.n_classes, self.power)
        step = max(1, KEY_BYTES // self._key_bytes)
        for start in range(0, len(masks), step):
            part = slice(start, start + step)
            results = (out.labels[part], out.credit[part], out.scores[part])
            for repeat, roles, scaling in self._searches():
                if scaling is None:
                    keys = self.parents.search(self.space, masks[part], repeat, roles, self.k)
                else:
                    keys = self.space.search(masks[part], roles, self.k, scaling)
                vote(keys, *voters, readonly(roles), readonly(self.order), repeat, *results)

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


@dataclass(frozen=True)
class KnnModel:
    knn: Knn
    values: Any  # in tie order
    y: np.ndarray
    n_classes: int

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        labels = np.empty(values.shape[0], np.int32)
        scores = np.empty((len(labels), self.n_classes))
        for start in range(0, len(labels), PREDICTION_ROWS):
            part = slice(start, start + PREDICTION_ROWS)
            labels[part], scores[part] = self._predict(values[part])
        return labels, scores

    def _predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        """The new rows join the training rows as the one fold of a round."""
        n_known, n_new = len(self.y), values.shape[0]
        sparse = is_sparse(values)
        if sparse:
            from scipy.sparse import vstack
        stacked = (
            vstack([self.values, values], "csr") if sparse else np.vstack([self.values, values])
        )
        space = make_space(stacked, n_known, self.knn.metric, unit_rows=sparse)
        roles = np.repeat(np.array([TRAIN_ONLY, 0], np.int32), [n_known, n_new])
        every_column = np.ones((1, values.shape[1]), bool)
        keys = space.search(every_column, roles, min(self.knn.neighbors, n_known), None)
        labels, credit = np.empty((1, 1, n_new), np.int32), np.empty((1, 1, n_new))
        scores = np.empty((1, 1, n_new, self.n_classes))
        voters = (readonly(np.pad(self.y, (0, n_new))), self.n_classes, self.knn.power)
        order = readonly(np.arange(-n_known, n_new))
        vote(keys, *voters, readonly(roles), order, 0, labels, credit, scores)
        return labels[0, 0], scores[0, 0]

    def state(self) -> State:
        state = {name: np.array(value) for name, value in self.knn.parameters.items()}
        state |= {"y": self.y, "n_classes": np.array(self.n_classes)}
        if not is_sparse(self.values):
            return {**state, "values": self.values}
        arrays = {name: getattr(self.values, name) for name in ("data", "indices", "indptr")}
        return {**state, **arrays, "shape": np.array(self.values.shape)}
