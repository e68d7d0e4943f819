"""The search as a scikit-learn selector."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from swarm_ray.api.arguments import (
    as_learner,
    as_splits,
    as_target,
    as_weights,
    learner_settings,
    stated_task,
)
from swarm_ray.api.selector_columns import LEFT_OUT, Columns, Frame, find_columns, group_numbers
from swarm_ray.api.target_columns import TargetColumns
from swarm_ray.config import GROUPS, Settings
from swarm_ray.config.engine import for_n_jobs
from swarm_ray.config.learners import LearnerOptions, require_monotone
from swarm_ray.config.loading import load_settings
from swarm_ray.config.search import SearchOptions
from swarm_ray.core.cost import Cost
from swarm_ray.core.matrix import by_position
from swarm_ray.data.costs import read_costs
from swarm_ray.data.events import split_structured
from swarm_ray.engine import Engine, Progress
from swarm_ray.errors import InputError
from swarm_ray.features.blocks.cross_fitting import CrossFitting
from swarm_ray.learners import Learner
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.ranking import filter_order
from swarm_ray.procedure.selection import Selection, select_features, with_inner_folds
from swarm_ray.progress.display import showing_work
from swarm_ray.progress.listener import Stages
from swarm_ray.resampling import Resampling, choose_resampling
from swarm_ray.resampling.folds import codes
from swarm_ray.tasks import Target

# What `settings` may hold: the rest either has a parameter of its own, or is about files or about
# the delivered model.
_TUNABLE = {*SearchOptions.model_fields, *LearnerOptions.model_fields} - {
    *("algorithm", "max_features", "min_features", "evaluations", "keep", "seed"),
    *("costs", "budget"),
    *("model", "classifier", "regressor", "scoring", "folds", "min_recall", "min_precision"),
    *("loss", "quantile", "horizon", "increasing", "decreasing"),
} | {"worker_memory", "evaluation_timeout", "split", "language", "terms"}
_KNOWN = {name for group in GROUPS for name in group.model_fields}


class SwarmSelector(SelectorMixin, BaseEstimator):
    """Selects the features on which a model cross-validates best.

    Parameters
    ----------
    estimator : a learner's name, or any classifier, regressor or pipeline
    algorithm : "guided", "pso-la", "iagm", "ia", "pso", "nbpso" or "ga"
    max_features, min_features : select at most, and at least, this many. A group counts as one.
    max_evaluations : score at most this many subsets
    cv : a number of folds (as in scikit-learn: not shuffled), a splitter, or splits. By default,
        "auto" gets the command line's folds, and any other estimator 10 (5 with trees).
    scoring : a scorer's name, or a callable `(estimator, X, y)`; by default accuracy, or R²
    n_jobs : workers. 1 is this process, on one thread; -1 is a Ray worker for each CPU; None uses
        all cores in the way that costs least.
    address : an existing Ray cluster to score on
    random_state : one seed gives one result, for any `n_jobs`
    keep : names, indices or a mask of features that every subset must have
    time_limit : seconds, or text such as "10m"
    callback : called with a `Progress` a few times a second; returning True ends the search
    settings : other settings by their config keys, such as `{"knn.neighbors": 3}`
    feature_groups : lists of names or indices, each kept or dropped together
    task : "classification", "regression" or "survival"; by default, what the others imply
    verbose : whether to show progress
    loss, quantile : what a model of a number minimises; by default what `scoring` implies
    exposure : the name or index of a column of X that `y` grows with. It is never selected.
    event : likewise, of a column that is 1 if the time in `y` ended in the event, and else 0.
        `y` may instead be scikit-survival's structured array.
    increasing, decreasing : names or indices of columns that the prediction may only rise, or only
        fall, with. For two classes it is the probability of the class 1, or else of the rarer.
    costs : a file or a frame with `feature` and `cost`, and perhaps `panel` and `panel_cost`; or a
        mapping to costs. An array's columns go by their indices.
    budget : the most that a subset may cost

    Attributes
    ----------
    support_ : the mask of the selected features
    cost_ : what they cost; without `costs`, their number
    ranking_ : 1 for the selected features; the others count on from 2, the most promising first
    best_score_ : their cross-validated score. It is optimistic, since they were chosen by it.
    history_ : a dict for each generation
    size_curve_ : for each size that was tried, a dict of `size`, `cost`, `score` and `features`
        (indices). With `costs`, for each subset that beats all the cheaper ones.
    n_evaluations_ : the subsets that the search asked for
    path_ : "tuned" and the learner's name, or "scikit-learn:" and the reason

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> SwarmSelector(max_features=3).fit_transform(X, y).shape
    (178, 3)
    """

    # With metadata routing, these arrive without a call to `set_fit_request`.
    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}

    def __init__(
        self,
        estimator: Any = "auto",
        algorithm: str = "guided",
        max_features: int | None = None,
        max_evaluations: int | None = None,
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        address: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        keep: Sequence[int | str] | None = None,
        time_limit: float | str | None = None,
        callback: Callable[[Progress], bool | None] | None = None,
        settings: Mapping[str, Any] | None = None,
        min_features: int = 1,
        feature_groups: Any = None,
        task: str | None = None,
        verbose: int = 0,
        loss: str | None = None,
        quantile: float | None = None,
        exposure: int | str | None = None,
        event: int | str | None = None,
        increasing: Sequence[int | str] | None = None,
        decreasing: Sequence[int | str] | None = None,
        costs: Any = None,
        budget: float | None = None,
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
        self.min_features = min_features
        self.feature_groups = feature_groups
        self.task = task
        self.verbose = verbose
        self.loss = loss
        self.quantile = quantile
        self.exposure = exposure
        self.event = event
        self.increasing = increasing
        self.decreasing = decreasing
        self.costs = costs
        self.budget = budget

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search. A number of folds keeps each of the `groups` whole; a splitter is given them."""
        stated = stated_task(self.estimator, self.task)
        X, y = self._validated(X, y)
        names, is_named = list(getattr(self, "feature_names_in_", [])), self._is_named
        kept = find_columns([] if self.keep is None else self.keep, names, X.shape[1], "keep")
        beside = TargetColumns(X, names, self.event, self.exposure)
        if set(kept) & set(beside.positions):
            raise InputError("keep names the event or the exposure, which is never a feature")
        y = beside.outcomes(y)
        task, y = as_target(y, X.shape[0], stated, self._as_settings(stated, kept, beside))
        settings = self._as_settings(task.name, kept, beside)
        column_groups = group_numbers(self.feature_groups, names, X.shape[1])
        frame = None
        if is_named and hasattr(X, "columns"):
            frame = Frame(X, task, y, column_groups, beside.ignored(settings))
        columns = (
            frame.columns
            if frame
            else Columns.as_given(X, column_groups, is_named, beside.positions).limited(
                settings, task
            )
        )
        estimator = settings.learner_name if is_named else self.estimator
        weights, memory = as_weights(sample_weight, len(y)), settings.memory_budget
        if is_named and len(slips := task.wild_values(y)[0]):
            weights = np.where(np.isin(y, slips), 0.0, 1.0 if weights is None else weights)
        target = beside.per_exposure(Target(task, y, weights))
        problem = Problem(columns.matrix, target, [], self.scoring, settings.seed, memory)
        learner, problem = as_learner(estimator, problem, settings)
        problem = self._with_folds(problem, X, learner, settings, groups)
        if frame:
            rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
            rule = problem.resampling or _resampling_like(problem, rows, groups)
            cross_fitting = CrossFitting(problem.target, rule, settings.seed)
            problem = replace(problem, matrix=frame.with_blocks(rows, cross_fitting))
        keep = np.setdiff1d(columns.feature_of_column[kept], LEFT_OUT).tolist()
        problem = replace(problem, keep=keep, cost=self._cost(columns, keep, settings))
        with showing_work(quiet=not self.verbose) as listener, Engine(settings) as engine:
            stages = Stages(listener, self.callback)
            [selection] = select_features([problem], learner, settings, engine, stages)
        self._record(selection, columns, kept)
        return self

    def transform(self, X: Any) -> Any:
        """Only the selected columns. A frame with categories, text or dates stays a frame."""
        if not hasattr(X, "columns") or _is_numeric(X):
            return super().transform(X)
        support = self.get_support(indices=True)
        X = validate_data(self, X, skip_check_array=True, reset=False)
        return (
            X.select(support.tolist()) if hasattr(X, "column_names") else by_position(X)[:, support]
        )

    @property
    def _is_named(self) -> bool:
        return isinstance(self.estimator, str)

    def _validated(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """A frame stays as it is; a pipeline judges NaN and text itself."""
        if split_structured(y) is not None:  # which scikit-learn's checks refuse
            return self._validated(X, np.zeros(len(y)))[0], y
        if hasattr(X, "columns"):
            X, y = validate_data(self, X, y, skip_check_array=True)
            return X, column_or_1d(y, warn=True)
        return validate_data(
            self,
            X,
            y,
            accept_sparse="csr",
            dtype=None if hasattr(self.estimator, "steps") else "numeric",
            ensure_all_finite=not get_tags(self).input_tags.allow_nan,
            ensure_min_samples=2,
        )

    def _as_settings(self, task: str | None, kept: list[int], beside: TargetColumns) -> Settings:
        extra = dict(self.settings or {})
        for key in extra:
            section = key.split(".")[0]
            if section in _KNOWN - _TUNABLE:
                raise InputError(f"settings cannot hold {key!r}; see the selector's parameters")
            if section in LearnerOptions.model_fields and not self._is_named:
                raise InputError(f"{key!r} is for a learner's name; set it on your estimator")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        # By name or position from 1, for the reader: a kept column is never taken for an id.
        names = getattr(self, "feature_names_in_", np.arange(1, self.n_features_in_ + 1))
        own = {
            "algorithm": self.algorithm,
            "max_features": self.max_features,
            "min_features": self.min_features,
            "budget": self.budget,
            "evaluations": self.max_evaluations,
            "scoring": self.scoring if isinstance(self.scoring, str) else None,
            "seed": seed,
            "time_limit": self.time_limit,
            "loss": self.loss,
            "quantile": self.quantile,
            "exposure": beside.exposure_name,
            **learner_settings(self.estimator, task),
        }
        for flag in ("increasing", "decreasing"):
            wanted = getattr(self, flag)
            known = list(getattr(self, "feature_names_in_", []))
            found = find_columns([] if wanted is None else wanted, known, len(names), flag)
            own[flag] = list(map(str, names[found]))
            if found and not self._is_named:
                require_monotone(type(self.estimator).__name__)
        settings = load_settings(None, extra | own | for_n_jobs(self.n_jobs, self.address))
        return settings.model_copy(update={"keep": list(map(str, names[kept]))})

    def _cost(self, columns: Columns, keep: list[int], settings: Settings) -> Cost:
        names = list(map(str, getattr(self, "feature_names_in_", range(self.n_features_in_))))
        if (prices := read_costs(self.costs, settings.budget, names)) is None:
            return Cost()
        sources: list[list[str]] = [[] for _ in range(columns.matrix.n_features)]
        for name, feature in zip(names, columns.feature_of_column.tolist(), strict=True):
            if feature != LEFT_OUT:
                sources[feature].append(name)
        return prices.cost(sources, [True] * len(sources), keep, settings)

    def _with_folds(
        self, problem: Problem, X: Any, learner: Learner, settings: Settings, groups: Any
    ) -> Problem:
        y, task, weights = problem.y, problem.task, problem.weights
        if self.cv is None and learner.has_candidates:
            groups = None if groups is None else np.ravel(groups)
            if groups is not None and weights is not None:
                groups = groups[weights > 0]
            problem = problem.without_weightless_rows()
            rule = choose_resampling(problem.matrix, problem.target, settings, groups=groups)
            return with_inner_folds(problem, rule, learner, settings)
        cv = learner.default_folds if self.cv is None else self.cv
        if isinstance(cv, Integral):
            # scikit-learn refuses more folds than there are groups, or rows in the largest class.
            most = int(np.bincount(problem.target.classes).max())
            if groups is not None:
                most = min(most, len(set(np.ravel(groups).tolist())))
            cv = min(int(cv), max(2, most))
        return replace(problem, splits=as_splits(cv, X, task, y, groups)).without_weightless_rows()

    def _record(self, selection: Selection, columns: Columns, kept: list[int]) -> None:
        def support(mask: np.ndarray) -> np.ndarray:
            chosen = columns.support(np.flatnonzero(mask))
            chosen[kept] = True
            return chosen

        outcome, orders = selection.outcome, list(selection.space.rankings.values())
        self.support_ = support(outcome.chosen.candidate)
        order = orders[-1] if orders else filter_order(selection.problem)
        places = np.append(np.argsort(order), len(order))[columns.feature_of_column]
        self.ranking_ = np.unique(np.where(self.support_, -1, places), return_inverse=True)[1] + 1
        cost = selection.space.cost
        self.cost_ = cost.total(selection.features)
        self.best_score_ = outcome.chosen.score
        self.history_ = outcome.history
        self.size_curve_ = [
            {
                "size": each.size,
                "cost": cost.total(np.flatnonzero(each.candidate)),
                "score": each.score,
                "features": np.flatnonzero(support(each.candidate)),
            }
            for each in outcome.front
        ]
        self.n_evaluations_ = outcome.evaluations
        self.path_ = selection.objective.path

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        if self._is_named:
            tags.input_tags.sparse = tags.input_tags.allow_nan = True
        else:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.sparse = inner.sparse
            # A pipeline does not report that its imputer takes NaN.
            tags.input_tags.allow_nan = inner.allow_nan or hasattr(self.estimator, "steps")
        return tags


def _resampling_like(problem: Problem, rows: np.ndarray, groups: Any) -> Resampling:
    """For encoders, where the splits are the user's own. `rows` are the problem's, in X."""
    every_row, strata = np.arange(len(rows)), problem.target.strata
    if all(train.max() < test.min() for train, test in problem.splits):
        return Resampling("time", "", strata, every_row, order=every_row)
    units = every_row if groups is None else codes(np.ravel(groups)[rows])
    return Resampling("grouped", "", strata, units)


def _is_numeric(frame: Any) -> bool:
    """Whether an array would hold a pandas or Polars frame without loss. Arrow tables stay."""
    if hasattr(frame, "column_names"):
        return False
    if any(str(dtype).endswith(("category", "Int128")) for dtype in frame.dtypes):
        return False
    return np.asarray(frame.head(1)).dtype.kind in "biuf"
