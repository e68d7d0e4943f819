"""`ridge` and `cox` as compiled learners: a linear model, with a penalty on its squared slopes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.kernels.folds import TRAIN_ONLY, Folds
from swarm_ray.kernels.loss_cases import SQUARED, TWEEDIE
from swarm_ray.learners.base import FoldScaling, NoFastPath, Training, require_defaults
from swarm_ray.learners.margins import positive
from swarm_ray.learners.ridge.glm import GlmValidator
from swarm_ray.learners.ridge.model import RidgeModel
from swarm_ray.learners.ridge.regression import FoldRegressions
from swarm_ray.learners.ridge.solvers import solve
from swarm_ray.learners.ridge.validator import RidgeValidator
from swarm_ray.learners.signs import LinearLearner
from swarm_ray.tasks.losses import Loss
from swarm_ray.tasks.numeric_losses import NumericLoss, SquaredError, Tweedie


@dataclass(frozen=True)
class Ridge(LinearLearner):
    alpha: float = 1.0
    cutoff: float = 0.0  # singular values below this share of the largest count as zero
    takes_sparse: bool = True  # False for an estimator whose own sparse solver stops early
    tolerance: float = 1e-9
    name: str = "ridge"
    own_loss: NumericLoss | None = None  # an estimator's; a name takes the task's

    has_probabilities = False
    has_empty_row_rule = False  # its intercept already serves such rows
    ranking = "stepwise"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"alpha": self.alpha}

    def free_validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> RidgeValidator | GlmValidator:
        if self._loss(training).case != SQUARED:
            return self._glm(training, folds, scaling)
        if training.is_sparse and not self.takes_sparse:
            raise NoFastPath(
                "on sparse values, only Ridge with tol <= 1e-6 is independent of its own solver"
            )
        # The intercept absorbs a scaler's centre.
        regressions = self._regressions(training, folds, None if scaling is None else scaling.scale)
        return RidgeValidator(regressions, training.unit_rows)

    def free_fit(self, training: Training) -> RidgeModel:
        roles = np.full((1, len(training.y)), TRAIN_ONLY, np.int32)
        one_fold = Folds(roles, np.array([0, 1], np.int32))
        if (loss := self._loss(training)).case != SQUARED:
            scaled = replace(training, unit_rows=False)  # they come so already
            return RidgeModel(*self._glm(scaled, one_fold, None).coefficients(), loss)
        coefficients = solve(self._regressions(training, one_fold, None))[0]
        return RidgeModel(coefficients[1:, None], coefficients[:1], loss)

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        return 1 if loss.case == SQUARED else 2

    def _loss(self, training: Training) -> Any:
        return self.own_loss or training.loss

    def _glm(self, training: Training, folds: Folds, scaling: FoldScaling | None) -> GlmValidator:
        loss, weights = self._loss(training), training.target.row_weights
        penalties = np.full((folds.n_folds, training.values.shape[1]), self.alpha)
        if not self.own_loss:
            penalties *= loss.dispersion(training.y, weights) or 1
        elif loss.case == TWEEDIE:  # scikit-learn penalises the mean loss, in the target's units
            if loss.refusal(training.y)[0].any():
                raise NoFastPath("the estimator cannot take this target")
            totals = [weights[folds.split(fold)[0]].sum() for fold in range(folds.n_folds)]
            penalties *= np.c_[totals] / loss.constant(training.y, weights) ** (2 - loss.parameter)
        if self.own_loss and scaling:
            penalties /= scaling.scale**2
        elif self.own_loss and not _is_well_scaled(training):
            raise NoFastPath("on columns of unlike scales, the estimator's solver may stop early")
        return GlmValidator(training, loss, folds, penalties)

    def _regressions(
        self, training: Training, folds: Folds, scale: np.ndarray | None
    ) -> FoldRegressions:
        values, y = training.values, training.y
        weights = training.target.row_weights.astype(float)
        return FoldRegressions(
            values, y, weights, folds, scale, self.alpha, self.cutoff, self.tolerance
        )


def _is_well_scaled(training: Training) -> bool:
    if training.is_sparse:
        return bool(np.abs(training.values.data).max(initial=0) < 10)
    return bool(np.square(training.values).mean(axis=0).max() < 100)


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Ridge:
    return Ridge(getattr(options, name).alpha, name=name)


def from_estimator(estimator: Any) -> Ridge:
    kind = type(estimator).__name__
    if kind == "LinearRegression":
        require_defaults(estimator, ("copy_X", "n_jobs"))
        return Ridge(0.0, estimator.tol, takes_sparse=False, own_loss=SquaredError())
    if kind != "Ridge":
        return _from_glm(estimator)
    require_defaults(estimator, ("alpha", "copy_X", "tol", "random_state", "solver"))
    if estimator.solver not in ("auto", "cholesky", "svd"):
        raise NoFastPath(f"Ridge(solver={estimator.solver!r}) has no compiled path")
    converges = estimator.solver == "auto" and positive(estimator.tol, "tol") <= 1e-6
    alpha = positive(estimator.alpha, "alpha")
    return Ridge(alpha, takes_sparse=converges, own_loss=SquaredError())


def _from_glm(estimator: Any) -> Ridge:
    """scikit-learn's `PoissonRegressor`, `GammaRegressor` or `TweedieRegressor`."""
    require_defaults(estimator, ("alpha", "max_iter", "power", "solver", "tol"))
    usual = 1.0 if type(estimator).__name__ == "PoissonRegressor" else 2.0
    power = getattr(estimator, "power", usual)
    if not 1 <= power <= 2 or estimator.max_iter < 100 or estimator.tol > 1e-4:
        raise NoFastPath(f"{estimator!r} has no compiled path")
    return Ridge(max(estimator.alpha, 1e-12), own_loss=Tweedie(float(power)))
