"""Learners with kernels of their own: the way from a problem to a validator or a fitted model."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import Folds, lay_out
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, Training, Validator
from swarm_ray.learners.empty_rows import EmptyRowRule
from swarm_ray.learners.fitted import FittedLearner, Preparation, named_values
from swarm_ray.learners.learner import Fitted, Learner, SubsetObjective
from swarm_ray.learners.model import Model
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.refitting import RefittedLearner
from swarm_ray.learners.scorer import (
    FoldScorer,
    RegressionScorer,
    allocate,
    fold_scorer,
    require_probabilities,
)
from swarm_ray.tasks import Target

PREDICTION_BYTES = 16 << 20  # a longer batch is scored in parts


class CompiledLearner(Learner):
    """A subclass gives `validator` and `fit`."""

    releases_gil = True
    # Whether it needs standardised columns without NaN, and sparse rows of length 1. Trees do not.
    is_scaled = True
    has_empty_row_rule = True  # see `empty_rows`

    @abstractmethod
    def validator(self, training: Training, folds: Folds, scaling: FoldScaling | None) -> Validator:
        """Build what all masks share. A fold's training rows may lack a class.

        In place of an estimator it may raise NoFastPath. A job that cannot fit raises InputError.
        """

    @abstractmethod
    def fit(self, training: Training) -> Model:
        """Fit on every row and column.

        With `unit_rows` the rows arrive, here and in `Model.predict`, already of length 1.
        """

    def objective(self, problem: Problem) -> SubsetObjective:
        try:
            if callable(problem.metric):
                name = getattr(problem.metric, "__name__", problem.metric)
                raise NoFastPath(f"the scoring {name} has no compiled path")
            folds = folds_of(problem)
        except NoFastPath as reason:
            return _RefittedCompiled(self, str(reason)).objective(problem)
        return self.objective_on(problem, self.prepared(self.raw_training(problem))[0], folds)

    def objective_on(
        self, problem: Problem, training: Training, folds: Folds, scaling: FoldScaling | None = None
    ) -> SubsetObjective:
        """For values that are already as this learner should see them."""
        scorer = fold_scorer(problem, folds, self)
        _require_memory(scorer.bytes_per_mask, problem)
        validator = self.complete_validator(training, folds, scaling)
        _require_memory(validator.memory_bytes, problem)
        path, owners = f"tuned {self.name}", problem.matrix.feature_of_column
        return SubsetObjective(self, path, CompiledScorer(validator, scorer), folds.n_folds, owners)

    def complete_validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None = None
    ) -> Validator:
        """`validator`, with the rule for documents that have none of the selected terms."""
        validator = self.validator(training, folds, scaling)
        if training.unit_rows and self.has_empty_row_rule:
            return EmptyRowRule(validator, training, folds, self.has_probabilities)
        return validator

    def prepared(self, raw: Training) -> tuple[Training, Preparation]:
        """The rows as this learner takes them, and how to bring new rows into that form."""
        return Preparation.fit(raw, self.is_scaled, self.has_empty_row_rule)

    def train(self, problem: Problem) -> FittedLearner:
        return self.train_on(*self.prepared(self.raw_training(problem)))

    def train_on(self, training: Training, preparation: Preparation) -> FittedLearner:
        model = self.fit(preparation.for_fit(training))
        return FittedLearner(
            self.name, self.parameters, self.has_probabilities, training.loss, model, preparation
        )

    def cross_predict(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        training, folds = self.prepared(self.raw_training(problem))[0], folds_of(problem)
        out = allocate(1, folds, training.loss.n_scores)
        every_column = np.ones((1, training.values.shape[1]), bool)
        self.complete_validator(training, folds).predict(every_column, out)
        is_tested = folds.fold_of_row >= 0
        return np.nonzero(is_tested)[1], out.scores[0][is_tested]

    def raw_training(self, problem: Problem) -> Training:
        # Weights average 1, so that their unit does not change how strong a penalty is.
        weights = None if problem.weights is None else problem.weights / problem.weights.mean()
        return training_of(problem, named_values(problem.matrix.values, self.name), weights)


class _RefittedCompiled(RefittedLearner):
    """A compiled learner under a scorer, or on folds, that no validator can take."""

    def __init__(self, learner: CompiledLearner, reason: str) -> None:
        self._learner, self._reason = learner, reason
        self.name, self.has_probabilities = learner.name, learner.has_probabilities

    @property
    def parameters(self) -> dict[str, Any]:
        return self._learner.parameters

    def objective(self, problem: Problem) -> SubsetObjective:
        if isinstance(problem.metric, str):
            require_probabilities(problem, self)
        if not problem.matrix.is_sparse:  # a name standardises once, on all the rows
            values = self._learner.prepared(self._learner.raw_training(problem))[0].values
            problem = replace(problem, matrix=replace(problem.matrix, values=values))
        return self.general_objective(problem, self._reason)

    def train(self, problem: Problem) -> Fitted:
        if problem.matrix.is_sparse:
            return self._learner.train(problem)
        scaled = self._learner.raw_training(problem)
        return self._learner.train_on(scaled, Preparation.none(scaled.values.shape[1]))

    def score_fold(self, train: Problem, test: Problem) -> tuple[float, float]:
        model, metric, values = self.train(train), test.metric, test.matrix.values
        if callable(metric):
            from swarm_ray.learners.callable_scorer import score_model  # loads scikit-learn

            score = score_model(metric, model, values, test.target)
        else:
            score = test.target.score(metric, model.predict(values))
        return score, score


def training_of(problem: Problem, values: Any, weights: np.ndarray | None) -> Training:
    target = Target(problem.task, problem.y.astype(problem.task.loss.dtype), weights)
    owners, directions = problem.matrix.feature_of_column, problem.matrix.directions
    return Training(values, target, problem.seed, problem.memory_budget, False, owners, directions)


def folds_of(problem: Problem) -> Folds:
    if (folds := lay_out(problem.splits, problem.n_rows)) is None:
        raise NoFastPath("a fold uses some row twice")
    return folds


def _require_memory(needed: int, problem: Problem) -> None:
    if needed > problem.memory_budget:
        raise InputError(
            f"scoring one subset needs {needed >> 20:,} MiB, and a worker has "
            f"{problem.memory_budget >> 20:,} MiB; raise --worker-memory, or use fewer features"
        )


@dataclass(frozen=True)
class CompiledScorer:
    validator: Validator
    scorer: FoldScorer

    @property
    def memory_bytes(self) -> int:
        return self.validator.memory_bytes + max(PREDICTION_BYTES, self.scorer.bytes_per_mask)

    @property
    def batch_size(self) -> int:
        return getattr(self.validator, "batch_size", 1)

    def score(self, masks: np.ndarray) -> np.ndarray:
        scorer, shortcut = self.scorer, getattr(self.validator, "squared_errors", None)
        if shortcut and isinstance(scorer, RegressionScorer) and scorer.needs_only_squares:
            return scorer.score_squares(shortcut(masks))
        step = max(1, PREDICTION_BYTES // scorer.bytes_per_mask)
        parts = (self._predict(masks[at : at + step]) for at in range(0, len(masks), step))
        return np.concatenate([scorer.score(part) for part in parts])

    def _predict(self, masks: np.ndarray) -> Predictions:
        predictions = allocate(len(masks), self.scorer.folds, self.scorer.n_outputs)
        self.validator.predict(masks, predictions)
        return predictions
