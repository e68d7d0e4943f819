"""`ridge` as a compiled learner: scikit-learn's `Ridge`, or with no penalty `LinearRegression`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.kernels.folds import TRAIN_ONLY, Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Training, require_defaults
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.margins import positive
from swarm_ray.learners.ridge.model import RidgeModel
from swarm_ray.learners.ridge.regression import FoldRegressions
from swarm_ray.learners.ridge.solvers import solve
from swarm_ray.learners.ridge.validator import RidgeValidator


@dataclass(frozen=True)
class Ridge(CompiledLearner):
    alpha: float = 1.0
    cutoff: float = 0.0  # singular values below this share of the largest count as zero
    takes_sparse: bool = True  # False for an estimator whose own sparse solver stops early
    tolerance: float = 1e-9

    name = "ridge"
    has_probabilities = False
    has_empty_row_rule = False  # its intercept already serves such rows
    ranking = "stepwise"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"alpha": self.alpha}

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> RidgeValidator:
        if training.is_sparse and not self.takes_sparse:
            raise NoFastPath(
                "on sparse values, only Ridge with tol <= 1e-6 is independent of its own solver"
            )
        # The intercept absorbs a scaler's centre.
        regressions = self._regressions(training, folds, None if scaling is None else scaling.scale)
        return RidgeValidator(regressions, training.unit_rows)

    def fit(self, training: Training) -> RidgeModel:
        roles = np.full((1, len(training.y)), TRAIN_ONLY, np.int32)
        one_fold = Folds(roles, np.array([0, 1], np.int32))
        coefficients = solve(self._regressions(training, one_fold, None))[0]
        return RidgeModel(coefficients[1:, None], coefficients[:1])

    def _regressions(
        self, training: Training, folds: Folds, scale: np.ndarray | None
    ) -> FoldRegressions:
        values, y = training.values, training.y
        weights = training.target.row_weights.astype(float)
        return FoldRegressions(
            values, y, weights, folds, scale, self.alpha, self.cutoff, self.tolerance
        )


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Ridge:
    return Ridge(options.ridge.alpha)


def from_estimator(estimator: Any) -> Ridge:
    if type(estimator).__name__ == "LinearRegression":
        require_defaults(estimator, ("copy_X", "n_jobs"))
        return Ridge(0.0, estimator.tol, takes_sparse=False)
    require_defaults(estimator, ("alpha", "copy_X", "tol", "random_state", "solver"))
    if estimator.solver not in ("auto", "cholesky", "svd"):
        raise NoFastPath(f"Ridge(solver={estimator.solver!r}) has no compiled path")
    converges = estimator.solver == "auto" and positive(estimator.tol, "tol") <= 1e-6
    return Ridge(positive(estimator.alpha, "alpha"), takes_sparse=converges)
