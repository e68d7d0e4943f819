"""Any scikit-learn estimator as a learner. It takes a compiled path where one gives its scores."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from swarm_ray.data.cells import spell_value
from swarm_ray.errors import InputError
from swarm_ray.learners.base import NoFastPath, log_credit
from swarm_ray.learners.calibration import Truth, as_logits, calibrated
from swarm_ray.learners.compiled import CompiledLearner, folds_of, training_of
from swarm_ray.learners.fitted import Preparation
from swarm_ray.learners.importance import IMPORTANCE, has_importances
from swarm_ray.learners.learner import Learner, SubsetObjective
from swarm_ray.learners.prepare import numeric_values
from swarm_ray.learners.recognise import fit_per_fold, recognise
from swarm_ray.matrix import FeatureMatrix, by_position
from swarm_ray.problem import Problem
from swarm_ray.tasks import Classification, Prediction, Task
from swarm_ray.tasks.classification import BATCHED_METRICS


def task_of_estimator(estimator: Any) -> str | None:
    """None for an object that does not say."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"the estimator must be a classifier, a regressor or a name, not {estimator!r}"
        )
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_regressor(estimator):
        return "regression"
    return "classification" if is_classifier(estimator) else None


def last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


class EstimatorLearner(Learner):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.name = type(last_step(estimator)).__name__
        self.has_probabilities = hasattr(estimator, "predict_proba")
        has_tags = hasattr(estimator, "__sklearn_tags__")
        self.takes_gaps = has_tags and get_tags(estimator).input_tags.allow_nan
        # A tree model is slow to fit, and says for itself which features it uses.
        self.is_tree_model = has_importances(estimator)
        if self.is_tree_model:
            self.ranking, self.default_folds = IMPORTANCE, 5

    @property
    def parameters(self) -> dict[str, Any]:
        return {"estimator": repr(self.estimator)}

    def cost(self, n_rows: int, n_classes: int) -> float:
        return 10_000 if self.is_tree_model else 100

    def score_weight(self, n_rows: int) -> float:
        return 0 if self.is_tree_model and self.has_probabilities else 1

    def objective(self, problem: Problem) -> SubsetObjective:
        try:
            return self._compiled_objective(problem)
        except NoFastPath as reason:
            return self.general_objective(problem, str(reason))

    def general_objective(self, problem: Problem, reason: str) -> SubsetObjective:
        if isinstance(problem.metric, str):
            problem.task.needs(problem.metric)
        scorer = _FoldFits(self, problem)
        owners = problem.matrix.feature_of_column
        return SubsetObjective(self, f"scikit-learn: {reason}", scorer, len(problem.splits), owners)

    def _compiled_objective(self, problem: Problem) -> SubsetObjective:
        task, metric = problem.task, problem.metric
        if callable(metric) or (task.n_classes and metric not in BATCHED_METRICS):
            raise NoFastPath(
                f"the scoring {getattr(metric, '__name__', metric)} has no compiled path"
            )
        folds = folds_of(problem)
        classes = task.classes.tolist() if isinstance(task, Classification) else []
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
        if not has_fit_parameter(last_step(self.estimator), "sample_weight"):
            return None
        is_pipeline = isinstance(self.estimator, Pipeline)
        return f"{self.estimator.steps[-1][0]}__sample_weight" if is_pipeline else "sample_weight"

    def train(self, problem: Problem) -> "FittedEstimator":
        return self.fit_rows(problem, problem.matrix.values, slice(None))

    def fit_rows(self, problem: Problem, values: Any, rows: Any) -> "FittedEstimator":
        estimator = clone(self.estimator)
        # One seed must give one result, so an estimator without a seed gets the problem's.
        parameters = estimator.get_params().items()
        unseeded = [k for k, value in parameters if k.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, problem.seed))
        weighing = {}
        if problem.weights is not None and self._weight_parameter:
            weighing[self._weight_parameter] = problem.weights[rows]
        with config_context(enable_metadata_routing=False) if weighing else nullcontext():
            estimator.fit(values, problem.task.decode(problem.y[rows]), **weighing)
        return FittedEstimator(estimator, problem.task)


class CodedEstimatorLearner(EstimatorLearner):
    """For labels that were read as text: the estimator sees class codes, which all accept."""

    def __init__(self, estimator: Any, names: list[str]) -> None:
        codes = {name: code for code, name in enumerate(names)}
        by_code = {
            key: {codes.get(spell_value(label), label): weight for label, weight in value.items()}
            for key, value in estimator.get_params().items()
            if key.endswith("class_weight") and isinstance(value, dict)
        }
        super().__init__(clone(estimator).set_params(**by_code))

    def objective(self, problem: Problem) -> SubsetObjective:
        return super().objective(_with_codes_as_labels(problem))

    def train(self, problem: Problem) -> "FittedEstimator":
        return super().train(_with_codes_as_labels(problem))


def _with_codes_as_labels(problem: Problem) -> Problem:
    task = problem.task
    assert isinstance(task, Classification)
    return replace(problem, task=replace(task, classes=np.arange(task.n_classes), unseen=()))


@dataclass(frozen=True)
class FittedEstimator:
    estimator: Any
    task: Task

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def predict(self, values: Any) -> Prediction:
        predicted = self.predicted(values)
        if not self.task.n_classes:
            return Prediction(predicted, predicted[:, None])
        if self.has_probabilities or hasattr(self.estimator, "decision_function"):
            return Prediction(predicted, self.scores(values, self.has_probabilities))
        return Prediction(predicted, np.eye(self.task.n_classes)[predicted])

    def predicted(self, values: Any) -> np.ndarray:
        answers = np.ravel(self.estimator.predict(values))
        return self._codes(answers) if self.task.n_classes else answers.astype(float)

    def scores(self, values: Any, as_probabilities: bool) -> np.ndarray:
        """A column for each class, one that the training rows lacked too."""
        if as_probabilities:
            known, absent = self.estimator.predict_proba(values), 0.0
        else:
            known, absent = self.estimator.decision_function(values), -1e30
            known = np.outer(known, [-1, 1]) if known.ndim == 1 else known
        scores = np.full((len(known), self.task.n_classes), absent)
        scores[:, self._codes(self.estimator.classes_)] = known
        return scores

    def _codes(self, labels: np.ndarray) -> np.ndarray:
        assert isinstance(self.task, Classification)
        return np.searchsorted(self.task.classes, labels)

    def state(self) -> None:
        return None


@dataclass(frozen=True)
class _FoldFits:
    """Scores a mask as `cross_val_score` does: one fit for each fold."""

    learner: EstimatorLearner
    problem: Problem

    @property
    def memory_bytes(self) -> int:
        """A guess: the masked copy, the fold's copy and the estimator's own."""
        return 3 * self.problem.matrix.n_bytes

    def on_folds(self, folds: range) -> Self:
        splits = [self.problem.splits[fold] for fold in folds]
        return replace(self, problem=replace(self.problem, splits=splits))

    def score(self, masks: np.ndarray) -> np.ndarray:
        values = by_position(self.problem.matrix.values)
        by_mask = []
        for mask in masks:
            rows = by_position(values[:, np.flatnonzero(mask)])
            by_mask.append([self._score_fold(rows, *split) for split in self.problem.splits])
        return np.array(by_mask, float).transpose(0, 2, 1)

    def _score_fold(self, rows: Any, train: np.ndarray, test: np.ndarray) -> tuple[float, float]:
        problem, task, metric = self.problem, self.problem.task, self.problem.metric
        fitted = self.learner.fit_rows(problem, rows[train], train)
        values, y, weights = rows[test], problem.y[test], problem.weights_of(test)
        if callable(metric):
            weighing = {} if weights is None else {"sample_weight": weights}
            score = metric(fitted.estimator, values, task.decode(y), **weighing)
            return score, score
        if task.needs(metric) == "predictions":
            predicted = fitted.predicted(values)
            answer = Prediction(predicted, np.zeros((len(y), task.n_classes or 1)))
        else:
            # scikit-learn's two-class areas take margins where there are any.
            is_area = metric in ("roc_auc", "average_precision", "top_k_accuracy")
            by_margin = is_area and hasattr(fitted.estimator, "decision_function")
            scores = fitted.scores(values, as_probabilities=not by_margin)
            answer = Prediction(scores.argmax(axis=1), scores)
        score = task.score(metric, y, answer, weights)
        if self.learner.score_weight(problem.n_rows) == 1:
            return score, score
        # Trees grow too sure with more features, even where they order the rows better.
        logits = as_logits(fitted.scores(values, as_probabilities=True), has_probabilities=True)
        truth = Truth.of(training_of(problem, None, problem.weights), test)
        own = truth.own(calibrated(logits, truth.fit(logits), truth.log_shares))
        credit = log_credit(own, task.n_classes)
        return score, np.average(credit, weights=weights)


def through_scikit_learn(learner: CompiledLearner, problem: Problem, why: str) -> SubsetObjective:
    """The objective of a named learner whose scoring or folds no validator can take."""
    if not problem.matrix.is_sparse:  # a name standardises once, on all the rows
        values = learner.prepared(learner.raw_training(problem))[0].values
        problem = replace(problem, matrix=replace(problem.matrix, values=values))
    # The rows come with each fit, so the estimator need not carry them.
    template = replace(problem, matrix=FeatureMatrix(None), y=problem.y[:0], splits=[])
    return EstimatorLearner(NamedEstimator(learner, template)).general_objective(problem, why)


class NamedEstimator(BaseEstimator):
    """A compiled learner as an estimator, for a scorer that needs one. Dense values come scaled."""

    def __init__(self, learner: CompiledLearner, template: Problem) -> None:
        self.learner, self.template = learner, template

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.learner, self.template)

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        task = self.template.task
        if task.n_classes:
            task, y = Classification.of(y)
            self.classes_ = task.classes
        problem = replace(
            self.template, matrix=FeatureMatrix(X), y=y, task=task, weights=sample_weight
        )
        raw = self.learner.raw_training(problem)
        ready = self.learner.prepared(raw) if raw.is_sparse else (raw, Preparation.none(X.shape[1]))
        self.task_, self.fitted_ = task, self.learner.train_on(*ready)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.task_.decode(self.fitted_.predict(X).predicted)

    def score(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        metric = accuracy_score if self.template.task.n_classes else r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    @available_if(lambda self: self.template.task.n_classes and self.learner.has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.fitted_.predict(X).scores

    @available_if(lambda self: self.template.task.n_classes and not self.learner.has_probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.fitted_.predict(X).scores
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def __sklearn_tags__(self) -> Tags:
        return get_tags(DummyClassifier() if self.template.task.n_classes else DummyRegressor())
