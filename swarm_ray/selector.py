"""The search as a scikit-learn selector."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from swarm_ray.config import GROUPS, Settings
from swarm_ray.config.classifiers import ClassifierOptions
from swarm_ray.config.engine import for_n_jobs
from swarm_ray.config.loading import load_settings
from swarm_ray.config.search import SearchOptions
from swarm_ray.engine import Engine, Progress
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.learners.inputs import as_labels, as_matrix, as_splits, check_estimator
from swarm_ray.selection import Problem, plan_searches

# What `settings` may hold: the rest either has a parameter of its own, or is about files.
_TUNABLE = {*SearchOptions.model_fields, *ClassifierOptions.model_fields} - {
    *("algorithm", "max_features", "evaluations", "keep", "seed", "classifier", "scoring", "folds")
} | {"worker_memory", "evaluation_timeout"}
_KNOWN = {name for group in GROUPS for name in group.model_fields}


class SwarmSelector(SelectorMixin, BaseEstimator):
    """Selects the features on which a classifier cross-validates best.

    Parameters
    ----------
    estimator : "knn", "svm", "linear-svm", "logistic", "nb", or any classifier or pipeline
    algorithm : "guided", "pso-la", "iagm", "ia", "pso", "nbpso" or "ga"
    max_features : select at most this many
    max_evaluations : score at most this many subsets
    cv : a number of folds (stratified, not shuffled), a splitter, or splits
    scoring : a scikit-learn scorer's name, or a callable `(estimator, X, y)`
    n_jobs : workers. 1 is this process, on one thread; -1 is one for each CPU; None starts them
        only once the work is long enough to pay for it.
    address : an existing Ray cluster to score on
    random_state : one seed gives one result, for any `n_jobs`
    keep : names, indices or a mask of features that every subset must have
    time_limit : seconds, or text such as "10m"
    callback : called with a `Progress` a few times a second; returning True ends the search
    settings : other settings by their config keys, such as `{"knn.neighbors": 3}`

    Attributes
    ----------
    support_ : the mask of the selected features
    best_score_ : their cross-validated score. It is optimistic, since they were chosen by it.
    history_ : a dict for each generation
    size_curve_ : for each size that was tried, a dict of `size`, `score` and `features` (indices)
    n_evaluations_ : the subsets that the search asked for
    path_ : "tuned" and the classifier's name, or "scikit-learn:" and the reason

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> SwarmSelector(max_features=3).fit_transform(X, y).shape
    (178, 3)
    """

    def __init__(
        self,
        estimator: Any = "knn",
        algorithm: str = "guided",
        max_features: int | None = None,
        max_evaluations: int | None = None,
        cv: Any = 10,
        scoring: Any = "accuracy",
        n_jobs: int | None = None,
        address: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        keep: Sequence[int | str] | None = None,
        time_limit: float | str | None = None,
        callback: Callable[[Progress], bool | None] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.algorithm = algorithm
        self.max_features = max_features
        self.max_evaluations = max_evaluations
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.address = address
        self.random_state = random_state
        self.keep = keep
        self.time_limit = time_limit
        self.callback = callback
        self.settings = settings

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search. A number of folds keeps each of the `groups` whole; a splitter is given them."""
        check_estimator(self.estimator)
        X, y = self._validated(X, y)
        keep = self._kept_indices()
        settings = self._as_settings(keep)
        problem = Problem(
            "selector",
            as_matrix(X),
            y,
            keep=keep,
            splits=as_splits(self._feasible_cv(y, groups), X, y, groups),
            estimator=None if isinstance(self.estimator, str) else self.estimator,
            scoring=self.scoring,
        )
        with Engine(settings) as engine:
            [plan] = plan_searches([problem], settings, engine)
            [outcome] = engine.run([plan.job], self.callback)
        self.support_ = outcome.chosen.candidate
        self.best_score_ = outcome.chosen.score
        self.history_ = outcome.history
        self.size_curve_ = [
            {"size": point.size, "score": point.score, "features": np.flatnonzero(point.candidate)}
            for point in outcome.front
        ]
        self.n_evaluations_ = outcome.evaluations
        self.path_ = plan.path
        return self

    def _validated(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """An estimator object gets a frame as it is; a pipeline judges NaN and text itself."""
        if hasattr(X, "columns") and not isinstance(self.estimator, str):
            X, y = validate_data(self, X, y, skip_check_array=True)
            y = column_or_1d(y, warn=True)
        else:
            X, y = validate_data(
                self,
                X,
                y,
                accept_sparse="csr",
                dtype=None if hasattr(self.estimator, "steps") else "numeric",
                ensure_all_finite=not get_tags(self).input_tags.allow_nan,
                ensure_min_samples=2,
            )
        check_classification_targets(y)
        return X, as_labels(y, X.shape[0])

    def _kept_indices(self) -> list[int]:
        names = list(getattr(self, "feature_names_in_", []))
        wanted = [] if self.keep is None else self.keep
        wanted = [wanted] if isinstance(wanted, str | Integral) else list(wanted)
        if len(wanted) == self.n_features_in_ and np.array(wanted).dtype == bool:
            return np.flatnonzero(wanted).tolist()
        indices = set()
        for feature in wanted:
            if isinstance(feature, str) and feature in names:
                indices.add(names.index(feature))
            elif (
                np.issubdtype(type(feature), np.integer) and 0 <= int(feature) < self.n_features_in_
            ):
                indices.add(int(feature))
            else:
                hint = did_you_mean(str(feature), names)
                raise InputError(f"keep: X has no feature {feature!r}{hint}")
        return sorted(indices)

    def _as_settings(self, keep: list[int]) -> Settings:
        extra = dict(self.settings or {})
        for key in extra:
            section = key.split(".")[0]
            if section in _KNOWN - _TUNABLE:
                raise InputError(f"settings cannot hold {key!r}; see the selector's parameters")
            if section in ClassifierOptions.model_fields and not isinstance(self.estimator, str):
                raise InputError(f"{key!r} is for a classifier's name; set it on your estimator")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        own = {
            "algorithm": self.algorithm,
            "max_features": self.max_features,
            "evaluations": self.max_evaluations,
            "keep": keep,
            "seed": seed,
            "time_limit": self.time_limit,
            **({"classifier": self.estimator} if isinstance(self.estimator, str) else {}),
        }
        return load_settings(None, extra | own | for_n_jobs(self.n_jobs, self.address))

    def _feasible_cv(self, y: np.ndarray, groups: Any) -> Any:
        """scikit-learn refuses more folds than there are groups, or rows in the largest class."""
        if not isinstance(self.cv, Integral):
            return self.cv
        most = int(np.unique(y, return_counts=True)[1].max())
        if groups is not None:
            most = min(most, len(set(np.ravel(groups).tolist())))
        return min(int(self.cv), max(2, most))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        if isinstance(self.estimator, str):
            tags.input_tags.sparse = True
        else:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.sparse = inner.sparse
            # A pipeline does not report that its imputer takes NaN.
            tags.input_tags.allow_nan = inner.allow_nan or hasattr(self.estimator, "steps")
        return tags
