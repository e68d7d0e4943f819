"""Which scikit-learn objects a compiled path can stand in for."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Training, require_defaults
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.registry import package_for_estimator

# These treat each column alone, so one fit per fold serves every mask.
SCALER_OPTIONS = {
    StandardScaler: ("with_mean", "with_std"),
    MinMaxScaler: ("feature_range",),
    MaxAbsScaler: (),
    RobustScaler: ("with_centering", "with_scaling", "quantile_range", "unit_variance"),
}


def recognise(estimator: Any, classes: list[Any]) -> tuple[CompiledLearner, Any]:
    """The compiled learner, and the scaler before it or None. Raises NoFastPath."""
    scaler = None
    if type(estimator) is Pipeline:
        require_defaults(estimator, ("steps",), Pipeline([]))
        *steps, estimator = [step for _, step in estimator.steps]
        for step in steps:
            if step is None or step == "passthrough":
                continue
            if scaler is not None or type(step) not in SCALER_OPTIONS:
                raise NoFastPath(f"the step {type(step).__name__} has no compiled path")
            require_defaults(step, SCALER_OPTIONS[type(step)])
            scaler = step
    kind = type(estimator)
    if not (package := package_for_estimator(kind)):
        raise NoFastPath(f"{kind.__name__} has no compiled path")
    estimator = _with_weights_by_code(estimator, classes)
    learner = package.from_estimator(estimator)
    _require_valid(estimator)
    return learner, scaler


def is_recognised(estimator: Any) -> bool:
    try:
        recognise(estimator, [])
    except NoFastPath:
        return False
    return True


def _require_valid(estimator: Any) -> None:
    """scikit-learn checks parameters only in `fit`, also those that a compiled path ignores."""
    trial = clone(estimator)
    if hasattr(trial, "class_weight"):  # it names classes that the two rows below lack
        trial.set_params(class_weight=None)
    try:
        with ignoring_warnings():
            trial.fit(np.eye(2), [1, 2])
    except ValueError as error:
        raise InputError(str(error)) from error


def _with_weights_by_code(estimator: Any, classes: list[Any]) -> Any:
    weights = getattr(estimator, "class_weight", None)
    if not isinstance(weights, dict):
        return estimator
    codes = {label: code for code, label in enumerate(classes)}
    if not weights.keys() <= codes.keys():
        raise NoFastPath("class_weight names a class that the labels lack")
    by_code = {codes[label]: weight for label, weight in weights.items()}
    return clone(estimator).set_params(class_weight=by_code)


def fit_per_fold(scaler: Any, training: Training, folds: Folds) -> FoldScaling:
    shape = (folds.n_folds, training.values.shape[1])
    if 16 * shape[0] * shape[1] > training.memory_budget:
        raise NoFastPath("a scaler for each fold would not fit in memory")
    center, scale = np.zeros(shape), np.ones(shape)
    for fold in range(folds.n_folds):
        try:
            fitted = clone(scaler).fit(training.values[folds.split(fold)[0]])
        except (TypeError, ValueError) as error:  # such as centring sparse values
            raise NoFastPath(f"{type(scaler).__name__} refuses this input") from error
        if isinstance(fitted, MinMaxScaler):
            center[fold], scale[fold] = -fitted.min_ / fitted.scale_, fitted.scale_
            continue
        if fitted.scale_ is not None:
            scale[fold] = 1 / fitted.scale_
        if getattr(fitted, "with_mean", False):
            center[fold] = fitted.mean_
        if getattr(fitted, "with_centering", False):
            center[fold] = fitted.center_
    return FoldScaling(center, scale)
