"""Chooses the path that scores masks, and prepares what all masks share."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from swarm_ray.config.classifiers import ClassifierOptions
from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import lay_out
from swarm_ray.learners.base import DEFAULT_MEMORY_BUDGET, NoFastPath, Training
from swarm_ray.learners.empty_rows import EmptyRowRule
from swarm_ray.learners.fitted import named_values
from swarm_ray.learners.prepare import numeric_values, rescale, standard_scaling
from swarm_ray.learners.registry import family_named
from swarm_ray.learners.scorer import FoldScorer
from swarm_ray.learners.tuned import TunedPath
from swarm_ray.matrix import FeatureMatrix, is_sparse
from swarm_ray.objective import Scores, Splits
from swarm_ray.tasks.auc import AUC_METRICS
from swarm_ray.tasks.metrics import TUNED_METRICS, positive_code


class Path(Protocol):
    @property
    def memory_bytes(self) -> int: ...

    def score(self, masks: np.ndarray) -> np.ndarray:
        """`Scores.values` for non-empty masks over columns."""


@dataclass(frozen=True)
class SubsetObjective:
    """Cross-validates masks over features."""

    path: str  # "tuned knn", or "scikit-learn: " and the reason
    parameters: dict[str, Any]
    n_folds: int
    feature_of_column: np.ndarray | None
    scorer: Path

    @property
    def memory_bytes(self) -> int:
        return self.scorer.memory_bytes

    @property
    def releases_gil(self) -> bool:
        """Whether several threads can usefully call `evaluate` at once."""
        return isinstance(self.scorer, TunedPath)

    def evaluate(self, candidates: np.ndarray) -> Scores:
        values = np.full((len(candidates), 2, self.n_folds), np.nan)
        filled = candidates.any(axis=1)
        if filled.any():
            masks = candidates[filled]
            if self.feature_of_column is not None:
                masks = masks[:, self.feature_of_column]
            values[filled] = self.scorer.score(np.ascontiguousarray(masks, dtype=bool))
        return Scores(values)


def build_objective(
    matrix: FeatureMatrix,
    y: np.ndarray,
    splits: Splits,
    estimator: Any,
    scoring: Any = "accuracy",
    *,
    seed: int = 0,
    class_weights: np.ndarray | None = None,
    positive: object = 1,
    memory_budget: int = DEFAULT_MEMORY_BUDGET,
) -> SubsetObjective:
    """`estimator` is `ClassifierOptions`, a classifier name or a scikit-learn classifier.

    `class_weights` weigh rows in the smooth criterion; they follow the sorted labels or, if some
    class code has no rows, the codes. `positive` is the label that `f1` and its like detect.
    """
    if not splits or any(len(train) == 0 or len(test) == 0 for train, test in splits):
        raise InputError("every fold needs training rows and test rows; use fewer folds")
    if isinstance(estimator, str):
        family_named(estimator)
        estimator = ClassifierOptions.model_validate({"classifier": estimator})
    scoring = "accuracy" if scoring is None else scoring
    values = matrix.values
    if isinstance(estimator, ClassifierOptions):
        values = named_values(values, estimator.classifier)
        if not matrix.is_sparse:
            values = rescale(values, *standard_scaling(values, matrix.feature_of_column))
    job = _Job(values, y, splits, estimator, scoring, seed, memory_budget)
    try:
        path, parameters, scorer = job.tuned(class_weights, positive)
    except NoFastPath as reason:
        path, parameters, scorer = job.general(str(reason))
    return SubsetObjective(path, parameters, len(splits), matrix.feature_of_column, scorer)


@dataclass(frozen=True)
class _Job:
    values: Any
    y: np.ndarray
    splits: Splits
    estimator: Any
    scoring: Any
    seed: int
    memory_budget: int

    @property
    def named(self) -> bool:
        return isinstance(self.estimator, ClassifierOptions)

    def named_classifier(self) -> Any:
        sparse = is_sparse(self.values)
        return family_named(self.estimator.classifier).from_options(self.estimator, sparse)

    def tuned(
        self, class_weights: np.ndarray | None, positive: object
    ) -> tuple[str, dict[str, Any], Path]:
        if self.scoring not in TUNED_METRICS:
            name = getattr(self.scoring, "__name__", self.scoring)
            raise NoFastPath(f"the scoring {name} has no compiled path")
        classes, codes = np.unique(self.y, return_inverse=True)
        codes = codes.astype(np.int32)
        positive = positive_code(self.scoring, classes, positive)
        folds = lay_out(self.splits, len(codes))
        if folds is None:
            raise NoFastPath("a fold uses some row twice")
        values, scaling = self.values, None
        if self.named:
            classifier, scaler = self.named_classifier(), None
        else:
            from swarm_ray.learners.recognise import fit_per_fold, recognise

            classifier, scaler = recognise(self.estimator, classes)
            values = numeric_values(values)
            if (
                self.scoring in AUC_METRICS.keys() - {"roc_auc"}
                and not classifier.has_probabilities
            ):
                raise NoFastPath(f"{self.scoring} needs probabilities")
        unit_rows = self.named and is_sparse(values)
        training = Training(values, codes, len(classes), self.seed, self.memory_budget, unit_rows)
        parameters = classifier.parameters
        if scaler is not None:
            scaling = fit_per_fold(scaler, training, folds)
            parameters = {**parameters, "scaler": repr(scaler)}
        weights = np.ones(len(classes)) if class_weights is None else class_weights.astype(float)
        if len(weights) != len(classes):
            weights = weights[classes]
        scorer = FoldScorer(self.scoring, positive, codes, folds, weights)
        self.require_memory(scorer.bytes_per_mask)
        validator = classifier.validator(training, folds, scaling)
        self.require_memory(validator.memory_bytes)
        rule = (
            EmptyRowRule(values, codes, folds, classifier.has_probabilities) if unit_rows else None
        )
        return f"tuned {classifier.name}", parameters, TunedPath(validator, scorer, rule)

    def require_memory(self, needed: int) -> None:
        if needed > self.memory_budget:
            raise InputError(
                f"scoring one subset needs {needed >> 20:,} MiB, and a worker has "
                f"{self.memory_budget >> 20:,} MiB; raise --worker-memory, or use fewer features"
            )

    def general(self, reason: str) -> tuple[str, dict[str, Any], Path]:
        from swarm_ray.learners.general import GeneralPath, NamedClassifier, find_scorer

        if self.named:
            estimator = NamedClassifier(self.estimator, self.seed, self.memory_budget)
            parameters = self.named_classifier().parameters
        elif isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise InputError(
                f"the estimator must be a classifier's name or an instance, not {self.estimator!r}"
            )
        else:
            estimator, parameters = self.estimator, {"estimator": repr(self.estimator)}
        path = GeneralPath(estimator, find_scorer(self.scoring), self.values, self.y, self.splits)
        return f"scikit-learn: {reason}", parameters, path
