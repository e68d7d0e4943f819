"""`linear-svm` and `logistic` as compiled learners.

They are scikit-learn's `LinearSVC` (squared hinge, one against the rest) and `LogisticRegression`
(multinomial), solved to convergence.
"""

import math
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.kernels.folds import UNUSED, Folds
from swarm_ray.kernels.simd import LANES
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, Training, require_defaults
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.linear.descent import COLUMN_ARRAYS, ROW_ARRAYS, Loss, descend, padded_width
from swarm_ray.learners.linear.design import design_of
from swarm_ray.learners.linear.model import ABSENT, LinearModel, class_scores
from swarm_ray.learners.margins import ClassWeight, credit_for, positive

BATCH_BYTES = 128 << 20  # folds are solved together up to this; a fixed figure keeps one result
MOST_PROBLEMS = 128  # classes times folds; more than this no longer fit the cache


@dataclass(frozen=True)
class Linear(CompiledLearner):
    name: Loss
    c: float = 1.0
    class_weight: ClassWeight = field(default_factory=ClassWeight)
    tolerance: float = 3e-4  # on the change in scores

    @property
    def has_probabilities(self) -> bool:  # type: ignore[override]
        return self.name == "logistic"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"C": self.c, "class_weight": self.class_weight.setting}

    def cost(self, n_rows: int, n_classes: int) -> float:
        return max(10, n_classes)

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "LinearValidator":
        if scaling is not None:  # the speed comes from the folds' sharing one matrix
            raise NoFastPath("a linear model after a scaler has no compiled path")
        return LinearValidator(self, training, folds)

    def fit(self, training: Training) -> LinearModel:
        return self.fit_values(training.values, training.y, training.n_classes)

    def fit_values(self, values: Any, y: np.ndarray, n_classes: int) -> LinearModel:
        """Fit on an array or a sparse matrix, as it is."""
        counts = np.bincount(y, minlength=n_classes)
        design = design_of(values.astype(float), centre=self.has_probabilities)
        weights = descend(design, self.name, self.costs(y, counts[None]), self.tolerance)[0]
        return LinearModel(*design.original(weights), counts > 0, self.has_probabilities)

    def costs(self, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """As `descend` takes them, for training rows counted by (fold, class)."""
        n_classes = counts.shape[1]
        weights = self.c * self.class_weight.weights(counts).T[:, None]
        own = np.eye(n_classes, dtype=bool)[:, int(n_classes == 2) :, None]
        # Against the rest, LinearSVC weighs only the one class.
        others = self.c if self.name == "linear-svm" and n_classes > 2 else weights
        return np.where(own, weights, -others).astype(np.float32)[y]


class LinearValidator:
    def __init__(self, linear: Linear, training: Training, folds: Folds) -> None:
        self._linear, self._y, self._folds = linear, training.y, folds
        self._unit_rows, self._sparse = training.unit_rows, training.is_sparse
        self._values = training.values.tocsc() if self._sparse else training.values
        self._counts = folds.class_counts(training.y, training.n_classes)[0]
        self._n_outputs = training.n_classes - (training.n_classes == 2)
        entries = training.values.size  # stored ones, if sparse
        # The softmax has a fold in each lane, and so needs as many as it can get.
        fitting = min(max(MOST_PROBLEMS // self._n_outputs, 1), LANES)
        self._most_together = LANES if linear.has_probabilities else fitting
        n_folds = min(folds.n_folds, self._most_together)
        solving = min(self._bytes(training.values.shape[1], n_folds), BATCH_BYTES)
        solving = max(solving, self._bytes(training.values.shape[1], 1))
        self.memory_bytes = solving + entries * (48 if self._sparse else 16)

    def _bytes(self, n_columns: int, n_folds: int) -> int:
        lines = ROW_ARRAYS * len(self._y) + COLUMN_ARRAYS * n_columns
        return 4 * lines * padded_width(self._n_outputs, n_folds)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        for number, mask in enumerate(masks):
            columns = np.flatnonzero(mask)
            together = self._most_together
            while together > 1 and self._bytes(len(columns), together) > BATCH_BYTES:
                together -= 1
            design = design_of(self._cut(columns), centre=self._linear.has_probabilities)
            for round_, roles in enumerate(self._folds.fold_of_row):
                in_round = np.arange(*self._folds.first_fold[round_ : round_ + 2])
                for group in np.array_split(in_round, math.ceil(len(in_round) / together)):
                    costs = self._linear.costs(self._y, self._counts[group])
                    costs *= ((roles[:, None] != group) & (roles[:, None] != UNUSED))[:, None]
                    scores = descend(design, self._linear.name, costs, self._linear.tolerance)[1]
                    rows = np.flatnonzero((roles >= group[0]) & (roles <= group[-1]))
                    outputs = scores[rows, :, roles[rows] - group[0]]
                    self._record(outputs, roles[rows], out, (number, round_, rows))

    def _cut(self, columns: np.ndarray) -> Any:
        values = self._values[:, columns]
        if self._unit_rows:
            values.data /= np.sqrt(np.bincount(values.indices, values.data**2))[values.indices]
        return values

    def _record(self, outputs: np.ndarray, folds: np.ndarray, out: Predictions, at: Any) -> None:
        scores = class_scores(outputs, self._counts[folds] > 0, self._linear.has_probabilities)
        out.labels[at] = scores.argmax(axis=1)
        if out.scores.shape[-1]:
            out.scores[at] = scores
        truth = np.arange(len(scores)), self._y[at[-1]]
        own = scores[truth]
        if self._linear.has_probabilities:
            out.credit[at] = own
        else:
            scores[truth] = ABSENT
            out.credit[at] = credit_for((own - scores.max(axis=1)) / 2)


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Linear:
    weight = ClassWeight("balanced" if options.linear.balanced else None)
    return Linear(cast(Loss, name), options.linear.c, weight)


def from_estimator(estimator: Any) -> Linear:
    """Only for an object that asks for the optimum itself: any solver then gives the same model."""
    kind = type(estimator).__name__
    require_defaults(estimator, ("C", "class_weight", "tol", "max_iter", "random_state", "dual"))
    if positive(estimator.tol, "tol") > 1e-6 or positive(estimator.max_iter, "max_iter") < 1000:
        raise NoFastPath(
            f"where {kind} stops depends on its own solver, unless tol <= 1e-6 and max_iter >= 1000"
        )
    name: Loss = "linear-svm" if kind == "LinearSVC" else "logistic"
    return Linear(name, positive(estimator.C, "C"), ClassWeight.of_estimator(estimator), 1e-5)
