"""How `auto` chooses: a race for the learner to search with, and a blend for the one to deliver."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.kernels.folds import Folds, lay_out
from swarm_ray.learners.auto.blend import Blend, BlendModel, Calibrated, Member, OutOfFold
from swarm_ray.learners.auto.calibration import Truth, calibrated
from swarm_ray.learners.auto.candidates import candidates_for
from swarm_ray.learners.base import FoldScaling, Training, Validator
from swarm_ray.learners.compiled import folds_of
from swarm_ray.problem import Problem
from swarm_ray.resampling.folds import stratified_folds

MOST_TUNING_ROWS = 20_000
VOTES = 6  # that the members of a blend share


@dataclass(frozen=True)
class Auto(Calibrated):
    options: LearnerOptions
    sparse: bool

    has_candidates = True

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    def with_parameters(self, parameters: dict[str, Any]) -> Blend:
        return Blend(tuple(map(Member.from_json, parameters["members"])), self.sparse)

    def validator(self, training: Training, folds: Folds, scaling: FoldScaling | None) -> Validator:
        """With nothing chosen yet, all the candidates count alike."""
        candidates = candidates_for(training, self.options)
        members = tuple(Member(candidate, 1 / len(candidates)) for candidate in candidates)
        return Blend(members, self.sparse).validator(training, folds, scaling)

    def fit(self, training: Training) -> BlendModel:
        strata = training.y if training.n_classes else np.zeros(len(training.y), int)
        folds = lay_out(stratified_folds(strata, self.default_folds, training.seed), len(strata))
        assert folds
        return self._blend(training, folds).fit(training)

    def for_search(self, problem: Problem, rankings: Sequence[np.ndarray], limit: int) -> Blend:
        order = rankings[-1] if rankings else np.arange(limit)
        blend = self.tuned(problem.select(order[: min(limit, 20)]))
        return Blend((Member(blend.losses[0][0]),), self.sparse)

    def tuned(self, problem: Problem) -> Blend:
        sample = problem.sample(MOST_TUNING_ROWS)
        return self._blend(self.raw_training(sample), folds_of(sample))

    def _blend(self, training: Training, folds: Folds) -> Blend:
        rows, candidates = OutOfFold(training, folds), candidates_for(training, self.options)
        truth, every_column = rows.truth, np.ones((1, training.values.shape[1]), bool)
        calibrations, owns = [], []
        for candidate in candidates:
            (logits,) = rows.validate(candidate).logits(every_column)
            calibrations.append(truth.fit(logits))
            owns.append(truth.own(calibrated(logits, calibrations[-1], truth.log_shares)))
        weights = _greedy_weights(owns, truth).tolist()
        members = map(Member, candidates, weights, calibrations)
        losses = sorted(zip(candidates, map(truth.loss, owns), strict=True), key=lambda x: x[1])
        return Blend(tuple(each for each in members if each.weight), self.sparse, tuple(losses))


def _greedy_weights(owns: list[np.ndarray], truth: Truth) -> np.ndarray:
    """Caruana's ensemble selection: each vote goes to the one that then helps the mean most."""
    votes, total = np.zeros(len(owns)), np.zeros_like(owns[0])
    for count in range(1, VOTES + 1):
        best = int(np.argmin([truth.loss((total + own) / count) for own in owns]))
        votes[best] += 1
        total += owns[best]
    return votes / VOTES
