"""`linear-svm` and `logistic` as compiled learners.

They are scikit-learn's `LinearSVC` (squared hinge, one against the rest) and `LogisticRegression`
(multinomial), solved to convergence.
"""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.kernels.folds import Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Training, require_defaults
from swarm_ray.learners.linear.descent import LinearLoss
from swarm_ray.learners.linear.model import LinearModel
from swarm_ray.learners.linear.validator import LinearSettings, LinearValidator
from swarm_ray.learners.margins import ClassWeight, positive
from swarm_ray.learners.signs import LinearLearner
from swarm_ray.tasks.losses import Loss

HANDLED = ("C", "alpha", "class_weight", "tol", "max_iter", "random_state", "dual")
AGREEMENT = 0.02  # between scikit-learn's probabilities or margins and ours


@dataclass(frozen=True)
class Linear(LinearLearner):
    name: LinearLoss
    c: float = 1.0
    class_weight: ClassWeight = field(default_factory=ClassWeight)
    tolerance: float = 3e-4  # on the change in scores
    estimator: Any = None  # the scikit-learn object that it stands in for
    is_sparse: bool = False  # for `relative_time`

    @property
    def has_probabilities(self) -> bool:  # type: ignore[override]
        return self.name == "logistic"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"C": self.c, "class_weight": self.class_weight.setting}

    @property
    def _settings(self) -> LinearSettings:
        return LinearSettings(self.name, self.c, self.class_weight, self.tolerance)

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        if self.is_sparse:
            return max(1, loss.n_scores / 2)
        if self.name == "logistic":  # its time grows with the rows, and KNN's with their square
            return max(1, 150 * loss.n_scores / n_rows)
        return 3 * loss.n_scores

    def free_validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> LinearValidator:
        if scaling is not None:  # the speed comes from the folds' sharing one matrix
            raise NoFastPath("a linear model after a scaler has no compiled path")
        if self.estimator is not None and not self._converges(training):
            kind = type(self.estimator).__name__
            raise NoFastPath(f"{kind} may not converge on these values; scale them")
        return LinearValidator(self._settings, training, folds)

    def free_fit(self, training: Training) -> LinearModel:
        return LinearValidator.fit(self._settings, training)

    def _converges(self, training: Training) -> bool:
        """Whether the estimator itself reaches our optimum, in half of its iterations.

        Large values slow its solvers most, so it is tried on the 1, 4, 16, ... largest columns.
        """
        from sklearn.base import clone

        values, estimator = training.values, clone(self.estimator)
        estimator.set_params(max_iter=estimator.max_iter // 2, random_state=0)
        largest = np.argsort(-np.ravel(abs(values).sum(axis=0)), kind="stable")
        for power in range((2 * len(largest) - 1).bit_length() // 2 + 1):
            subset = values[:, np.sort(largest[: 4**power])]
            with ignoring_warnings():
                estimator.fit(subset, training.y, sample_weight=training.weights)
            if np.max(estimator.n_iter_) >= estimator.max_iter:
                return False
            ours = self.fit(replace(training, values=subset)).predict(subset)[1]
            score = getattr(estimator, "predict_proba", estimator.decision_function)
            theirs = score(subset).reshape(len(ours), -1)
            ours = ours[:, estimator.classes_[-theirs.shape[1] :]]
            if not np.allclose(ours, theirs, rtol=AGREEMENT, atol=AGREEMENT):
                return False
        return True


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Linear:
    weight = ClassWeight("balanced" if options.linear.balanced else None)
    return Linear(cast(LinearLoss, name), options.linear.c, weight, is_sparse=sparse)


def from_estimator(estimator: Any) -> Linear:
    """Only for an object that asks for the optimum itself: any solver then gives the same model."""
    kind = type(estimator).__name__
    require_defaults(estimator, HANDLED)
    if positive(estimator.tol, "tol") > 1e-6 or positive(estimator.max_iter, "max_iter") < 1000:
        raise NoFastPath(
            f"where {kind} stops depends on its own solver, unless tol <= 1e-6 and max_iter >= 1000"
        )
    # From scikit-learn 1.10, LogisticRegression takes `alpha`, and `C` is a word unless it is set.
    if hasattr(estimator, "alpha") and isinstance(getattr(estimator, "C", ""), str):
        c = 1 / positive(estimator.alpha, "alpha")
    else:
        c = positive(estimator.C, "C")
    name: LinearLoss = "linear-svm" if kind == "LinearSVC" else "logistic"
    return Linear(name, c, ClassWeight.of_estimator(estimator), 1e-5, estimator)
