"""A weighted mean of calibrated learners."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.kernels.folds import Folds, lay_out
from swarm_ray.learners.auto.candidates import MANY_CLASSES, Candidate
from swarm_ray.learners.base import FoldScaling, Predictions, State, Training, log_credit
from swarm_ray.learners.calibration import (
    Calibration,
    Truth,
    as_logits,
    calibrated,
    log_shares_of,
)
from swarm_ray.learners.compiled import CompiledLearner, folds_of
from swarm_ray.learners.fitted import FittedLearner, nested, under
from swarm_ray.learners.scorer import allocate
from swarm_ray.problem import Problem
from swarm_ray.resampling.folds import stratified_folds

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
    has_probabilities = is_calibrated = takes_gaps = True
    is_scaled = False  # each member scales for itself
    default_folds = 5

    def ranking_for(self, problem: Problem) -> str | None:
        suits_trees = problem.task.n_classes <= MANY_CLASSES  # each has its own trees
        return "boosting" if suits_trees and not problem.matrix.is_sparse else None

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

    def cost(self, n_rows: int, n_classes: int) -> float:
        learners = (member.candidate.learner(self.sparse) for member in self.members)
        # Calibrating costs about twice as much as KNN does, for each class past the first two.
        return (
            sum(learner.cost(n_rows, n_classes) for learner in learners) + max(n_classes - 2, 0) * 2
        )

    def recalibrated(self, problems: Sequence[Problem]) -> "Blend":
        parts = [OutOfFold(self.raw_training(each), folds_of(each)) for each in problems]
        members = (replace(each, calibration=_calibration(each, parts)) for each in self.members)
        return replace(self, members=tuple(members))

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "BlendValidator":
        return BlendValidator(self.members, OutOfFold(training, folds))

    def fit(self, training: Training) -> "BlendModel":
        learners = [member.candidate.learner(self.sparse) for member in self.members]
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
            log_shares_of(training),
        )


def shuffled_folds(training: Training, n_folds: int) -> Folds:
    strata = training.y if training.n_classes else np.zeros(len(training.y), int)
    folds = lay_out(stratified_folds(strata, n_folds, training.seed), len(strata))
    assert folds
    return folds


def _calibration(member: Member, parts: list["OutOfFold"]) -> Calibration:
    """Fitted on the member's out-of-fold scores, with every column, in all the parts together."""
    logits = [rows.validate(member.candidate).logits(rows.every_column)[0] for rows in parts]
    y = np.concatenate([rows.truth.y for rows in parts])
    weights = np.concatenate([rows.truth.weights for rows in parts])
    return Truth(y, weights, parts[0].truth.log_shares).fit(np.concatenate(logits))


class OutOfFold:
    """Cross-validates candidates on one set of rows, which they prepare only once."""

    def __init__(self, training: Training, folds: Folds) -> None:
        self.folds, self.is_tested = folds, folds.fold_of_row >= 0
        self.truth = Truth.of(training, np.nonzero(self.is_tested)[1])
        self.n_classes, self._sparse = training.n_classes, training.is_sparse
        self.every_column = np.ones((1, training.values.shape[1]), bool)
        self._prepared = {False: training}  # by `is_scaled`

    def validate(self, candidate: Candidate) -> "CandidateValidator":
        learner = candidate.learner(self._sparse)
        if learner.is_scaled not in self._prepared:
            self._prepared[True] = learner.prepared(self._prepared[False])[0]
        validator = learner.complete_validator(self._prepared[learner.is_scaled], self.folds)
        n_outputs = self.n_classes or 1
        return CandidateValidator(validator, self.folds, n_outputs, learner.has_probabilities)


@dataclass(frozen=True)
class CandidateValidator:
    validator: Any
    folds: Folds
    n_outputs: int
    has_probabilities: bool

    def logits(self, masks: np.ndarray) -> list[np.ndarray]:
        """For each mask, those of the tested rows."""
        out, is_tested = (
            allocate(len(masks), self.folds, self.n_outputs),
            self.folds.fold_of_row >= 0,
        )
        self.validator.predict(masks, out)
        return [as_logits(scores[is_tested], self.has_probabilities) for scores in out.scores]


class BlendValidator:
    def __init__(self, members: tuple[Member, ...], rows: OutOfFold) -> None:
        self._members = [(member, rows.validate(member.candidate)) for member in members]
        self._truth, self._is_tested, self._n_classes = rows.truth, rows.is_tested, rows.n_classes
        self._step = max(1, 2**18 // (rows.is_tested.size * (rows.n_classes or 1)))
        largest = max(each.validator.memory_bytes for _, each in self._members)
        self.memory_bytes = largest + 40 * self._step * rows.is_tested.size * (rows.n_classes or 1)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        truth, tested = self._truth, self._is_tested
        for start in range(0, len(masks), self._step):
            for number, mean in enumerate(self._means(masks[start : start + self._step]), start):
                if out.scores.shape[-1]:
                    out.scores[number][tested] = mean
                if self._n_classes:
                    out.labels[number][tested] = mean.argmax(axis=1)
                    out.credit[number][tested] = log_credit(truth.own(mean), self._n_classes)

    def _means(self, masks: np.ndarray) -> np.ndarray:
        truth = self._truth
        means = np.zeros((len(masks), len(truth.y), self._n_classes or 1))
        for member, validator in self._members:
            for mean, logits in zip(means, validator.logits(masks), strict=True):
                calibration = member.calibration or truth.fit(logits)
                mean += member.weight * calibrated(logits, calibration, truth.log_shares)
        return means


@dataclass(frozen=True)
class BlendModel:
    members: list[FittedLearner]
    weights: np.ndarray
    calibrations: np.ndarray  # (members, 2)
    log_shares: np.ndarray

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        mean = np.zeros((values.shape[0], len(self.log_shares) or 1))
        for member, weight, fit in zip(self.members, self.weights, self.calibrations, strict=True):
            logits = as_logits(member.predict(values).scores, member.has_probabilities)
            mean += weight * calibrated(logits, fit, self.log_shares)
        return mean.argmax(axis=1) if len(self.log_shares) else mean[:, 0], mean

    def state(self) -> State:
        state = {key: value for key, value in vars(self).items() if key != "members"}
        for number, member in enumerate(self.members):
            state |= nested(f"{number}.", member.state())
        return state


def load(state: State) -> BlendModel:
    members = [FittedLearner.load(under(f"{at}.", state)) for at in range(len(state["weights"]))]
    return BlendModel(members, state["weights"], state["calibrations"], state["log_shares"])
