"""Arguments as scikit-learn's users pass them, in the forms that the rest of the package takes."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from swarm_ray.config import Settings
from swarm_ray.config.learners import implied_task
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.core.objective import Splits
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.data.cells import spell_value
from swarm_ray.data.events import split_structured
from swarm_ray.data.target_kind import is_continuous
from swarm_ray.errors import InputError
from swarm_ray.learners import Learner, make_learner
from swarm_ray.learners.by_column import ByColumn, has_parameters_by_column
from swarm_ray.learners.estimator import EstimatorLearner, task_of_estimator
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.registry import package_named
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.tasks import TASKS, Classification, Regression, Survival, Task
from swarm_ray.tasks.follow_up import signed_times
from swarm_ray.tasks.numeric_losses import loss_named


def stated_task(estimator: Any, task: str | None) -> str | None:
    """The task that the arguments name or imply; None leaves it to the target's values."""
    if task not in (None, *TASKS):
        raise InputError(f"task must be {', '.join(map(repr, TASKS))} or None, not {task!r}")
    if isinstance(estimator, str):
        package_named(estimator)
        implied = implied_task(estimator)
    else:
        implied = task_of_estimator(estimator)
    if task and implied and task != implied:
        raise InputError(f"task is {task}, but {estimator!r} is for {implied}")
    return task or implied


def learner_settings(estimator: Any, task: str | None) -> dict[str, Any]:
    """The settings that an `estimator` argument stands for."""
    settings = {"model": estimator} if isinstance(estimator, str) else {}
    task = stated_task(estimator, task)
    return settings | {"task": task} if task else settings


def as_learner(estimator: Any, problem: Problem, options: Any = None) -> tuple[Learner, Problem]:
    """The learner and its problem, whose columns are named if a parameter refers to them."""
    matrix = problem.matrix
    if isinstance(estimator, str):
        return make_learner(estimator, problem.task, matrix.is_sparse, options), problem
    if not has_parameters_by_column(estimator):
        return EstimatorLearner(estimator), problem
    values = matrix.values
    names = list(map(str, getattr(values, "columns", range(values.shape[1]))))
    by_column = ByColumn(names)
    by_column.follow(
        deepcopy(estimator), values, names, problem.task.outcomes(problem.task.decode(problem.y))
    )
    named = replace(matrix, names=np.array(names, object))
    return EstimatorLearner(estimator, by_column), replace(problem, matrix=named)


def with_label_type(inputs: Inputs, data: Any, y: Any, has_scorer: bool) -> Inputs:
    """Labels are read as text. Those that were numbers or Booleans are given back as such.

    A file's labels have no type, but a user's scorer expects whole numbers to be numbers.
    """
    if isinstance(inputs.task, Survival) and split_structured(y) is not None:
        return inputs.with_task(replace(inputs.task, fields=y.dtype.names))
    task, schema = inputs.task, inputs.train.dataset.schema
    if not isinstance(task, Classification):
        return inputs
    if y is None and not (schema.options.labels or schema.options.transpose):
        y = _column(data, schema.target, schema.names.index(schema.target))
    if y is None and has_scorer and all(name.removeprefix("-").isdecimal() for name in task.names):
        y = list(map(int, task.names))
    if (labels := np.ravel(np.asarray(y))).dtype == object:  # perhaps with missing ones
        labels = np.array([each for each in set(labels.tolist()) if spell_value(each)])
    if labels.dtype.kind not in "biuf" or not labels.size:
        return inputs
    return inputs.with_task(replace(task, dtype=labels.dtype.name))


def _column(data: Any, name: str, position: int) -> Any:
    """A column's values, if the data is in memory; None for a file."""
    if hasattr(data, "collect_schema"):  # Polars, whose frames may be lazy
        name = data.collect_schema().names()[position]
        return data.lazy().select(name).unique().collect()[name].to_list()
    if hasattr(data, "column_names"):
        return data.column(position).unique().to_pylist()
    if hasattr(data, "iloc"):
        return data.iloc[:, position].dropna()
    if isinstance(data, dict):
        return list(data.values())[position]
    if isinstance(data, list | tuple):
        return [row.get(name) if isinstance(row, dict) else row[position] for row in data]
    return data[:, position] if isinstance(data, np.ndarray) else None


def as_frame(X: Any) -> Any:
    """A frame in a form that scikit-learn can cut, and turn into an array."""
    if hasattr(X, "column_names"):  # Arrow
        return X.to_pandas()
    if hasattr(X, "collect_schema"):  # Polars has integers that are too wide for NumPy
        wide = [name for name, dtype in X.schema.items() if str(dtype).endswith("Int128")]
        return X.cast(dict.fromkeys(wide, float))
    return X


def as_matrix(X: Any) -> FeatureMatrix:
    """A data frame stays one, because a pipeline may pick its columns by name or type."""
    X = as_frame(X)
    if not hasattr(X, "columns") and not hasattr(X, "tocsr"):
        X = np.asarray(X)
    if len(X.shape) != 2 or 0 in X.shape:
        raise InputError(f"X must have rows and columns, but its shape is {X.shape}")
    if hasattr(X, "tocsr"):
        X = X.tocsr()
        if max(X.nnz, *X.shape) < 2**31:  # SVC and the trees refuse 64-bit indices
            narrow = (array.astype(np.int32, copy=False) for array in (X.indices, X.indptr))
            X = type(X)((X.data, *narrow), shape=X.shape)
        if not X.has_canonical_format:  # workers cannot sort what they share
            X = X.copy()
            X.sum_duplicates()
    return FeatureMatrix(X)


def as_target(y: Any, n_rows: int, task: str | None, options: Settings) -> tuple[Task, np.ndarray]:
    """The task, and `y` as it encodes it. As in scikit-learn, the positive class is 1 if any is."""
    y = np.asarray(y)
    if y.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"y must have one label for each of {n_rows} rows; its shape is {y.shape}")
    y, task = y.ravel(), task or options.stated_task
    if (follow_up := split_structured(y)) is not None and task in (None, Survival.name):
        return _as_survival(*follow_up, y.dtype.names)
    if follow_up is not None or task == Survival.name:
        raise InputError("survival, and only survival, takes a structured y of events and times")
    if task == Regression.name:
        return _as_regression(y, options)
    try:
        with ignoring_warnings():  # that many classes may be numbers
            kind = type_of_target(y)
    except (TypeError, ValueError) as error:
        raise InputError("y has missing labels, or labels of mixed types") from error
    # Scikit-learn takes no fractions for labels, however few.
    if task is None and (kind == "continuous" or (y.dtype.kind in "iuf" and is_continuous(y))):
        return _as_regression(y, options)
    if kind not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: y must hold class labels, but its type is {kind}")
    classification, codes = Classification.of(y)
    if len(labels := classification.classes.tolist()) < 2:
        raise InputError(f"y has only one class, {y[0]}; there must be two or more")
    if len(labels) == 2 and 1 in labels:
        classification = replace(classification, positive=labels.index(1))
    return classification, codes


def _as_regression(y: np.ndarray, options: Settings) -> tuple[Task, np.ndarray]:
    task = Regression(loss_named(*options.loss_and_parameter))
    return task, _accepted(task, y)


def _as_survival(events: np.ndarray, times: np.ndarray, fields: Any) -> tuple[Task, np.ndarray]:
    times = _accepted(Survival(), times)
    if not events.any():
        raise InputError("y has no events: every row is censored")
    return replace(Survival.of(times, events), fields=fields), signed_times(times, events)


def _accepted(task: Task, y: np.ndarray) -> np.ndarray:
    is_refused, why = task.refusal(y := _as_numbers(y, "y"))
    if is_refused.any():
        raise InputError(f"y is {y[is_refused][0]:g} at position {is_refused.argmax()}; {why}")
    return y


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = _as_numbers(np.asarray(sample_weight), "sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have the shape ({n_rows},), not {weights.shape}")
    if len(negative := np.flatnonzero(weights < 0)):
        raise InputError(f"sample_weight is negative at position {negative[0]}")
    if not weights.any():
        raise InputError("sample_weight must have at least one non-zero weight; all are zero")
    return weights


def _as_numbers(values: np.ndarray, name: str) -> np.ndarray:
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers") from None
    if len(unknown := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(f"{name} is NaN or infinite at position {unknown[0]}")
    return numbers


def as_splits(cv: Any, X: Any, task: Task, y: np.ndarray, groups: Any) -> Splits:
    """`cv` is whatever `cross_val_score` takes. With `groups`, an integer keeps groups whole."""
    rows = np.arange(len(y))  # they turn masks into positions
    labels = task.outcomes(task.decode(y))
    try:
        splitter = task.splitter(5 if cv is None else cv, labels, groups is not None)
        splits = [(rows[train], rows[test]) for train, test in splitter.split(X, labels, groups)]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from error
    if not splits or not all(len(side) for split in splits for side in split):
        raise InputError("every fold needs training rows and test rows; use fewer folds")
    return splits
