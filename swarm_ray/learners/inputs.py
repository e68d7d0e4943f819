"""Arguments as scikit-learn's users pass them, in the forms that the rest of the package takes."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils.multiclass import type_of_target

from swarm_ray.errors import InputError
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.objective import Splits


def check_estimator(estimator: Any) -> None:
    """A regressor would fit class codes as amounts, and on other folds than scikit-learn's."""
    if isinstance(estimator, str):
        return
    is_instance = hasattr(estimator, "fit") and not isinstance(estimator, type)
    if not is_instance or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        raise InputError(f"the estimator must be a classifier or its name, not {estimator!r}")


def as_matrix(X: Any) -> FeatureMatrix:
    """A data frame stays one, because a pipeline may pick its columns by name or type."""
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


def as_labels(y: Any, n_rows: int) -> np.ndarray:
    y = np.asarray(y)
    if y.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"y must have one label for each of {n_rows} rows; its shape is {y.shape}")
    y = y.ravel()
    try:
        kind = type_of_target(y)
    except (TypeError, ValueError) as error:
        raise InputError("y has missing labels, or labels of mixed types") from error
    if kind not in ("binary", "multiclass"):
        raise InputError(f"y must hold class labels, but its type is {kind}")
    if (y == y[0]).all():
        raise InputError(f"y has only one class, {y[0]}; there must be two or more")
    return y


def as_splits(cv: Any, X: Any, y: np.ndarray, groups: Any) -> Splits:
    """`cv` is whatever `cross_val_score` takes. With `groups`, an integer keeps groups whole."""
    rows = np.arange(len(y))  # turns masks and negative positions into plain positions
    try:
        if groups is not None and (cv is None or isinstance(cv, int | np.integer)):
            cv = StratifiedGroupKFold(5 if cv is None else cv)
        splits = check_cv(cv, y, classifier=True).split(X, y, groups)
        return [(rows[train], rows[test]) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from error
