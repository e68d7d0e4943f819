"""Nearest neighbours: the settings, the cross-validator and the fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import TRAIN_ONLY, UNUSED, Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, State, Training, Validator
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.empty_rows import EmptyRowRule, mean_when_empty
from swarm_ray.learners.fitted import Preparation
from swarm_ray.learners.knn.parents import Parents
from swarm_ray.learners.knn.spaces import make_space, require_float32_range
from swarm_ray.learners.knn.vote import Voters
from swarm_ray.learners.scorer import allocate
from swarm_ray.matrix import is_sparse

KEY_BYTES = 32 << 20  # a longer batch is searched in parts
PREDICTION_ROWS = 16_384
# Up to this many pairs of rows, a model compares them all: that is quicker than compiling the tree.
PAIRS_WITHOUT_TREE = 2e8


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
            if self.neighbors > folds.class_counts(np.zeros(len(training.y), int), 1)[0].min():
                raise NoFastPath("a fold has fewer training rows than n_neighbors")
            require_float32_range(training.values)
        return KnnValidator(self, training, folds, scaling)

    # An empty row is equally far from all others, so the rule for it serves quantities too.

    def complete_validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None = None
    ) -> Validator:
        validator = self.validator(training, folds, scaling)
        return EmptyRowRule(validator, training, folds, True) if training.unit_rows else validator

    def prepared(self, raw: Training) -> tuple[Training, Preparation]:
        training, preparation = super().prepared(raw)
        if training.unit_rows:
            preparation = replace(preparation, empty_shares=mean_when_empty(training))
        return training, preparation

    def fit(self, training: Training) -> "KnnModel":
        return KnnModel(self, *_take(training, tie_order(training)), training.n_classes)


def _take(training: Training, rows: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray | None]:
    weights = None if training.weights is None else training.weights[rows]
    return training.values[rows], training.y[rows], weights


def tie_order(training: Training) -> np.ndarray:
    """Of equally distant rows, the first in this order is the nearer."""
    return np.random.default_rng(training.seed).permutation(len(training.y))


class KnnValidator:
    def __init__(
        self, knn: Knn, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> None:
        self.order = order = tie_order(training)
        values, y, weights = _take(training, order)
        self.space = make_space(values, len(order), knn.metric, training.unit_rows)
        self.voters = Voters(y, weights, training.n_classes, knn.power)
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
            results = Predictions(out.labels[part], out.credit[part], out.scores[part])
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


@dataclass(frozen=True)
class KnnModel:
    knn: Knn
    values: Any  # in tie order
    y: np.ndarray
    weights: np.ndarray | None
    n_classes: int  # 0 for quantities

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        labels = np.empty(values.shape[0], np.int32)
        scores = np.empty((len(labels), self.n_classes or 1))
        use_tree = len(labels) * len(self.y) > PAIRS_WITHOUT_TREE
        for start in range(0, len(labels), PREDICTION_ROWS):
            part = slice(start, start + PREDICTION_ROWS)
            labels[part], scores[part] = self._predict(values[part], use_tree)
        return labels if self.n_classes else scores[:, 0].copy(), scores

    def _predict(self, values: Any, use_tree: bool) -> tuple[np.ndarray, np.ndarray]:
        """The new rows join the training rows as the one fold of a round."""
        n_known, n_new = len(self.y), values.shape[0]
        sparse = is_sparse(values)
        if sparse:
            from scipy.sparse import vstack
        stacked = (
            vstack([self.values, values], "csr") if sparse else np.vstack([self.values, values])
        )
        space = make_space(stacked, n_known, self.knn.metric, unit_rows=sparse, use_tree=use_tree)
        roles = np.repeat(np.array([TRAIN_ONLY, 0], np.int32), [n_known, n_new])
        every_column = np.ones((1, values.shape[1]), bool)
        keys = space.search(every_column, roles, min(self.knn.neighbors, n_known), None)
        out = allocate(1, Folds(roles[None, n_known:], np.arange(2)), self.n_classes or 1)
        voters = Voters(self.y, self.weights, self.n_classes, self.knn.power)
        voters.predict(keys, roles, np.arange(-n_known, n_new), 0, out)
        return out.labels[0, 0], out.scores[0, 0]

    def state(self) -> State:
        state = {name: np.array(value) for name, value in self.knn.parameters.items()}
        state |= {"y": self.y, "n_classes": np.array(self.n_classes)}
        if self.weights is not None:
            state["row_weights"] = self.weights
        if not is_sparse(self.values):
            return {**state, "values": self.values}
        arrays = {name: getattr(self.values, name) for name in ("data", "indices", "indptr")}
        return {**state, **arrays, "shape": np.array(self.values.shape)}
