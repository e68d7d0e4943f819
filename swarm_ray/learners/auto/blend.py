"""A weighted mean of calibrated learners."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.core import plan
from swarm_ray.kernels.folds import Folds, lay_out
from swarm_ray.learners.auto.candidates import MANY_CLASSES, Candidate
from swarm_ray.learners.auto.model import BlendModel
from swarm_ray.learners.base import FoldScaling, Predictions, Training
from swarm_ray.learners.compiled import CompiledLearner, folds_of
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.scorer import allocate
from swarm_ray.resampling.folds import stratified_folds
from swarm_ray.tasks.losses import Calibration, Loss
from swarm_ray.tasks.target import joined

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class Member:
    candidate: Candidate
    weight: float = 1.0
    calibration: Calibration | None = None  # None: fitted anew for each subset

    def as_json(self) -> dict[str, Any]:
        return asdict(self.candidate) | {"weight": self.weight, "calibration": self.calibration}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Member":
        candidate = Candidate(stored["name"], stored["settings"])
        return cls(candidate, stored["weight"], tuple(stored["calibration"]))


class Calibrated(CompiledLearner):
    """What `auto` is at every stage of its choice."""

    name = "auto"
    has_probabilities = is_calibrated = accepts_missing = True
    is_scaled = False  # each member scales for itself
    default_folds = 5

    def ranking_for(self, problem: Problem) -> str | None:
        suits_trees = problem.task.n_classes <= MANY_CLASSES  # each has its own trees
        has_columns = not problem.matrix.is_sparse or problem.matrix.beside_terms().any()
        return "boosting" if suits_trees and has_columns else None

    def score_weight(self, n_rows: int) -> float:
        return 0


@dataclass(frozen=True)
class Blend(Calibrated):
    members: tuple[Member, ...]
    sparse: bool
    losses: tuple[tuple[Candidate, float], ...] = ()  # of all that were tried, for the report

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "members": [member.as_json() for member in self.members],
            "candidates": [asdict(each) | {"loss": loss} for each, loss in self.losses],
        }

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        learners = (member.candidate.learner(self.sparse) for member in self.members)
        # Calibrating costs about twice as much as KNN does, for each class past the first two.
        calibrating = 2 * max(loss.n_scores - 2, 0)
        return sum(learner.relative_time(n_rows, loss) for learner in learners) + calibrating

    def is_noisy(self, n_rows: int) -> bool:
        of_trees = sum(member.weight for member in self.members if member.candidate.grows_trees)
        return of_trees >= 0.5 and n_rows > plan.ROWS_FOR_A_LONE_LEADER

    def recalibrated(self, problems: Sequence[Problem]) -> "Blend":
        parts = [OutOfFold(self.raw_training(each), folds_of(each)) for each in problems]
        members = (replace(each, calibration=_calibration(each, parts)) for each in self.members)
        return replace(self, members=tuple(members))

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "BlendValidator":
        return BlendValidator(self.members, OutOfFold(training, folds))

    def fit(self, training: Training) -> BlendModel:
        candidates = (member.candidate.refined(len(training.y)) for member in self.members)
        learners = [candidate.learner(self.sparse) for candidate in candidates]
        by_need = {learner.is_scaled: learner for learner in learners}
        prepared = {need: learner.prepared(training) for need, learner in by_need.items()}
        calibrations = [member.calibration for member in self.members]
        if None in calibrations:  # a search fits its blend on each fold for a user's scorer
            rows = OutOfFold(training, shuffled_folds(training, CALIBRATION_FOLDS))
            calibrations = [_calibration(member, [rows]) for member in self.members]
        return BlendModel(
            [learner.train_on(*prepared[learner.is_scaled]) for learner in learners],
            np.array([member.weight for member in self.members]),
            np.array(calibrations),
            training.loss.baseline(training.y, training.weights),
        )


def shuffled_folds(training: Training, n_folds: int) -> Folds:
    strata = training.target.classes
    folds = lay_out(stratified_folds(strata, n_folds, training.seed), len(strata))
    assert folds
    return folds


def _calibration(member: Member, parts: list["OutOfFold"]) -> Calibration:
    """Fitted on the member's out-of-fold scores, with every column, in all the parts together."""
    logits = [rows.validate(member.candidate).logits(rows.every_column)[0] for rows in parts]
    target = joined([rows.tested for rows in parts])
    arrays = np.concatenate(logits), target.y, target.row_weights, parts[0].baseline
    return target.loss.fit_calibration(*arrays)


class OutOfFold:
    """Cross-validates candidates on one set of rows, which they prepare only once."""

    def __init__(self, training: Training, folds: Folds) -> None:
        self.folds, self.is_tested = folds, folds.fold_of_row >= 0
        self.loss, self._sparse = training.loss, training.is_sparse
        self.tested = training.target.weighted(training.target.row_weights).take(
            np.nonzero(self.is_tested)[1]
        )
        self.baseline = self.loss.baseline(training.y, training.weights)
        self.every_column = np.ones((1, training.values.shape[1]), bool)
        self._prepared = {False: training}  # by `is_scaled`

    def validate(self, candidate: Candidate) -> "CandidateValidator":
        learner = candidate.learner(self._sparse)
        if learner.is_scaled not in self._prepared:
            self._prepared[True] = learner.prepared(self._prepared[False])[0]
        validator = learner.complete_validator(self._prepared[learner.is_scaled], self.folds)
        return CandidateValidator(validator, self.folds, self.loss, learner.has_probabilities)

    def calibration(self, logits: np.ndarray) -> Calibration:
        return self.loss.fit_calibration(
            logits, self.tested.y, self.tested.row_weights, self.baseline
        )


@dataclass(frozen=True)
class CandidateValidator:
    validator: Any
    folds: Folds
    loss: Loss
    has_probabilities: bool

    def logits(self, masks: np.ndarray) -> list[np.ndarray]:
        """For each mask, those of the tested rows."""
        out, is_tested = (
            allocate(len(masks), self.folds, self.loss.n_scores),
            self.folds.fold_of_row >= 0,
        )
        self.validator.predict(masks, out)
        return [self.loss.link(scores[is_tested], self.has_probabilities) for scores in out.scores]


class BlendValidator:
    def __init__(self, members: tuple[Member, ...], rows: OutOfFold) -> None:
        self._members = [(member, rows.validate(member.candidate)) for member in members]
        self._loss, self._tested, self._baseline = rows.loss, rows.tested, rows.baseline
        self._places, n_cells = np.nonzero(rows.is_tested), rows.is_tested.size * rows.loss.n_scores
        self._step = max(1, 2**18 // n_cells)
        largest = max(each.validator.memory_bytes for _, each in self._members)
        self.memory_bytes = largest + 40 * self._step * n_cells

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        for start in range(0, len(masks), self._step):
            for number, mean in enumerate(self._means(masks[start : start + self._step]), start):
                out.fill((number, *self._places), mean, self._tested.y, self._loss)

    def _means(self, masks: np.ndarray) -> np.ndarray:
        loss, y, weights = self._loss, self._tested.y, self._tested.row_weights
        means = np.zeros((len(masks), len(y), loss.n_scores))
        for member, validator in self._members:
            for mean, logits in zip(means, validator.logits(masks), strict=True):
                own = member.calibration or loss.fit_calibration(logits, y, weights, self._baseline)
                mean += member.weight * loss.calibrated(logits, own, self._baseline)
        return means
