"""Any scikit-learn estimator as a learner. It takes a compiled path where one gives its scores."""

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from swarm_ray.data.cells import spell_value
from swarm_ray.errors import InputError
from swarm_ray.features.given import Given
from swarm_ray.learners.base import NoFastPath, log_surrogate
from swarm_ray.learners.by_column import ByColumn
from swarm_ray.learners.callable_scorer import AsEstimator
from swarm_ray.learners.compiled import folds_of, training_of
from swarm_ray.learners.importance import IMPORTANCE, has_importances
from swarm_ray.learners.learner import SubsetObjective
from swarm_ray.learners.prepare import numeric_values
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.recognise import fit_per_fold, recognise
from swarm_ray.learners.refitting import RefittedLearner
from swarm_ray.tasks import TASKS, Classification, Prediction, Survival, Task
from swarm_ray.tasks.losses import Loss
from swarm_ray.tasks.scorers import call_scorer


def task_of_estimator(estimator: Any) -> str | None:
    """None for an object that does not say."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"the estimator must be a classifier, a regressor or a name, not {estimator!r}"
        )
    if hasattr(last_step(estimator), "_predict_risk_score"):  # scikit-survival's, which has no tag
        return Survival.name
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    kind = get_tags(estimator).estimator_type
    return next((name for name, task in TASKS.items() if task.estimator_type == kind), None)


def last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def fit_takes_weights(estimator: Any) -> bool:
    return has_fit_parameter(last_step(estimator), "sample_weight")


def _copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies a list among its parameters, which `clone` refuses
        return deepcopy(estimator)


def _set_what_is_unset(estimator: Any, seed: int) -> None:
    """One seed must give one result, and each worker has one core."""
    for each in _with_nested(estimator):
        own = each.get_params(deep=False)
        wanted: dict[str, Any] = {"random_state": seed} if "random_state" in own else {}
        if "n_jobs" in own and not _is_scikit_learns(each):
            wanted["n_jobs"] = 1  # to LightGBM and XGBoost, None is every core
        if hasattr(each, "get_cat_feature_indices"):  # CatBoost lists only what was set
            wanted |= {"thread_count": 1, "allow_writing_files": False}
        if unset := {key: value for key, value in wanted.items() if own.get(key) is None}:
            each.set_params(**unset)
        if own.get("decision_function_shape") == "ovo":  # we need a margin for each class
            each.set_params(decision_function_shape="ovr")


def _penalise_if_singular(estimator: Any, values: Any) -> None:
    """scikit-survival's Cox model fails on a column for every level, or on a constant column."""
    if type(estimator).__name__ == "CoxPHSurvivalAnalysis" and not np.any(estimator.alpha):
        numbers = np.asarray(values, float)
        spread = numbers.std(axis=0)
        centred = (numbers - numbers.mean(axis=0)) / np.where(spread > 0, spread, 1)
        if np.isfinite(centred).all() and np.linalg.matrix_rank(centred, 1e-4) < len(spread):
            estimator.set_params(alpha=1e-4)


def _with_nested(estimator: Any) -> list[Any]:
    values = (estimator, *estimator.get_params().values())
    return [each for each in values if hasattr(each, "get_params") and not isinstance(each, type)]


def _is_scikit_learns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def _may_read_names(estimator: Any) -> bool:
    return any(
        not _is_scikit_learns(each) or isinstance(each, ColumnTransformer | FunctionTransformer)
        for each in _with_nested(estimator)
    )


class EstimatorLearner(RefittedLearner):
    follows_loss = False

    def __init__(
        self,
        estimator: Any,
        by_column: ByColumn | None = None,
        given: Given | None = None,
        accepts_missing: bool | None = None,
    ) -> None:
        self.estimator, self._by_column, self.given = estimator, by_column, given
        self.name = type(last_step(estimator)).__name__
        self.has_probabilities = hasattr(estimator, "predict_proba")
        self.takes_weights = fit_takes_weights(estimator)
        if accepts_missing is None and hasattr(estimator, "__sklearn_tags__"):
            accepts_missing = get_tags(estimator).input_tags.allow_nan
        self.accepts_missing = bool(accepts_missing)
        # Checking a frame takes longer than a quick fit, so a search uses one only where it counts.
        self._needs_frames = given and (not given.are_numbers or _may_read_names(estimator))
        # A tree model is slow to fit, and says for itself which features it uses.
        self.is_tree_model = has_importances(estimator)
        if self.is_tree_model:
            self.ranking, self.default_folds = IMPORTANCE, 5

    @property
    def parameters(self) -> dict[str, Any]:
        return {"estimator": repr(self.estimator)}

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        return 10_000 if self.is_tree_model else 100

    def score_weight(self, n_rows: int) -> float:
        return 0 if self.is_tree_model and self.has_probabilities else 1

    def objective(self, problem: Problem) -> SubsetObjective:
        try:
            return self._compiled_objective(problem)
        except NoFastPath as reason:
            return self.general_objective(problem, str(reason))

    def _compiled_objective(self, problem: Problem) -> SubsetObjective:
        task, metric = problem.task, problem.metric
        if callable(metric) or not task.has_fast_path(metric):
            raise NoFastPath(
                f"the scoring {getattr(metric, '__name__', metric)} has no compiled path"
            )
        folds = folds_of(problem)
        classes = self._as_seen(task).decode(np.arange(task.n_classes)).tolist()
        learner, scaler = recognise(self.estimator, classes)
        if metric.startswith(("roc_auc_", "neg_log")) and not learner.has_probabilities:
            raise NoFastPath(f"{metric} needs probabilities")
        # An estimator whose fit takes no weights is still scored by them.
        weights = problem.weights if self._weight_parameter else None
        training = training_of(problem, numeric_values(problem.matrix.values), weights)
        scaling = None if scaler is None else fit_per_fold(scaler, training, folds)
        return learner.objective_on(problem, training, folds, scaling)

    @property
    def _weight_parameter(self) -> str | None:
        if not self.takes_weights:
            return None
        is_pipeline = isinstance(self.estimator, Pipeline)
        return f"{self.estimator.steps[-1][0]}__sample_weight" if is_pipeline else "sample_weight"

    def train(self, problem: Problem) -> "FittedEstimator":
        return self._fit(problem, self.given)

    def _fit(self, problem: Problem, given: Given | None) -> "FittedEstimator":
        estimator, task = _copy(self.estimator), self._as_seen(problem.task)
        fitted = FittedEstimator(estimator, task, given, problem.matrix.column_names)
        values, names = fitted.table(problem.matrix.values)
        y = task.outcomes(task.decode(problem.y))
        _set_what_is_unset(estimator, problem.seed)
        _penalise_if_singular(estimator, values)
        if self._by_column and names and not self._by_column.follow(estimator, values, names, y):
            return replace(fitted, estimator=task.dummy_estimator().fit(values, y, problem.weights))
        weighing = {}
        if problem.weights is not None and self._weight_parameter:
            weighing[self._weight_parameter] = problem.weights
        try:
            with config_context(enable_metadata_routing=False) if weighing else nullcontext():
                estimator.fit(values, y, **weighing)
        except ValueError as error:
            if "early stopping" not in str(error):
                raise
            raise InputError(
                f"{self.name} stops early, but a selection has no eval_set to give it; "
                "remove early_stopping_rounds, and set n_estimators"
            ) from error
        return fitted

    def _as_seen(self, task: Task) -> Task:
        """With the labels that the estimator is fitted on."""
        return task

    def score_fold(self, train: Problem, test: Problem) -> tuple[float, float]:
        task, metric = test.task, test.metric
        fitted = self._fit(train, self.given if self._needs_frames or callable(metric) else None)
        values, y, weights = fitted.table(test.matrix.values)[0], test.y, test.weights
        if callable(metric):
            estimator = fitted.estimator if fitted.task is task else AsEstimator(fitted, task)
            score = call_scorer(metric, estimator, values, task.outcomes(task.labels(y)), weights)
            return score, score
        if task.needs(metric) == "predictions" or not task.n_classes:
            predicted = fitted.predicted(values)
            answer = Prediction(predicted, np.zeros((len(y), task.loss.n_scores)))
        else:
            # scikit-learn's two-class areas take margins where there are any.
            is_area = metric in ("roc_auc", "average_precision", "top_k_accuracy")
            by_margin = is_area and hasattr(fitted.estimator, "decision_function")
            scores = fitted.scores(values, as_probabilities=not by_margin)
            answer = Prediction(scores.argmax(axis=1), scores)
        score = task.score(metric, y, answer, weights)
        if self.score_weight(train.n_rows) == 1:
            return score, score
        # Trees grow too sure with more features, even where they order the rows better.
        loss, baseline = task.loss, task.loss.baseline(train.y, train.weights)
        logits = loss.link(fitted.scores(values, as_probabilities=True), has_probabilities=True)
        calibration = loss.fit_calibration(logits, y, test.target.row_weights, baseline)
        own = loss.fits(loss.calibrated(logits, calibration, baseline), y)
        return score, np.average(log_surrogate(own, task.n_classes), weights=weights)


class CodedEstimatorLearner(EstimatorLearner):
    """For labels that were read as text: the estimator sees class codes, which all accept."""

    def __init__(self, estimator: Any, names: list[str], *others: Any) -> None:
        codes = {name: code for code, name in enumerate(names)}
        by_code = {
            key: {codes.get(spell_value(label), label): weight for label, weight in value.items()}
            for key, value in estimator.get_params().items()
            if key.endswith("class_weight") and isinstance(value, dict)
        }
        super().__init__(_copy(estimator).set_params(**by_code), *others)

    def _as_seen(self, task: Task) -> Task:
        return Classification(np.arange(task.n_classes), task.positive)


@dataclass(frozen=True)
class FittedEstimator:
    estimator: Any
    task: Task
    given: Given | None
    names: list[str]  # of the matrix's columns

    work = 200_000  # assumed, since an object does not tell

    def table(self, values: Any) -> tuple[Any, list[str]]:
        """The values as the estimator takes them, and the names of those columns."""
        return self.given.table(values, self.names) if self.given else (values, self.names)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def predict(self, values: Any) -> Prediction:
        values = self.table(values)[0]
        predicted = self.predicted(values)
        if not self.task.n_classes:
            return Prediction(predicted, predicted[:, None])
        if self.has_probabilities or hasattr(self.estimator, "decision_function"):
            return Prediction(predicted, self.scores(values, self.has_probabilities))
        return Prediction(predicted, np.eye(self.task.n_classes)[predicted])

    def predicted(self, values: Any) -> np.ndarray:
        predicted = self.task.from_estimator(np.ravel(self.estimator.predict(values)))
        # Some of scikit-survival's estimators predict a time, which is the reverse of a risk.
        is_time = not getattr(last_step(self.estimator), "_predict_risk_score", True)
        return -predicted if is_time else predicted

    def scores(self, values: Any, as_probabilities: bool) -> np.ndarray:
        """A column for each class, one that the training rows lacked too."""
        if as_probabilities:
            known, absent = self.estimator.predict_proba(values), 0.0
        else:
            known, absent = self.estimator.decision_function(values), -1e30
            known = np.outer(known, [-1, 1]) if known.ndim == 1 else known
        scores = np.full((len(known), self.task.n_classes), absent)
        scores[:, self.task.from_estimator(self.estimator.classes_)] = known
        return scores

    def formula(self) -> None:
        return None

    def summands(self, values: Any) -> None:
        return None

    def state(self) -> None:
        return None
