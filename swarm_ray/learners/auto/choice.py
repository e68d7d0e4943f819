"""How `auto` chooses: the leading candidates to search with, and a blend to deliver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core import plan
from swarm_ray.kernels.folds import Folds, lay_out
from swarm_ray.learners.auto.blend import (
    Blend,
    Calibrated,
    Member,
    OutOfFold,
    shuffled_folds,
)
from swarm_ray.learners.auto.candidates import Candidate, quick_versions, to_deliver, to_search_with
from swarm_ray.learners.auto.model import BlendModel
from swarm_ray.learners.base import FoldScaling, Training, Validator
from swarm_ray.learners.compiled import folds_of
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Target

TRIED_FEATURES, TRIED_TERMS = 12, 200
CLEAR_LEAD = 4  # times the weight of the next member
PRIOR_ROWS = 3.0  # as if each candidate had been the best on so many rows
LEAST_WEIGHT = 0.08  # a lighter member is not worth fitting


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
        candidates = to_search_with(training, training.target, self.options)
        members = tuple(Member(candidate, 1 / len(candidates)) for candidate in candidates)
        return Blend(members, self.sparse).validator(training, folds, scaling)

    def fit(self, training: Training) -> BlendModel:
        folds = shuffled_folds(training, self.default_folds)
        candidates = to_deliver(training, training.target, self.options)
        return self._best_blend(candidates, training, folds).fit(training)

    def for_search(self, problem: Problem, rankings: Sequence[np.ndarray], limit: int) -> Blend:
        """The best candidates on the tops of the rankings."""
        size = min(limit, TRIED_TERMS if self.sparse else TRIED_FEATURES)
        tops = [np.union1d(order[:size], problem.keep) for order in rankings] or [np.arange(size)]
        used = np.unique(np.concatenate(tops)).astype(int)
        narrow = problem.select(used)
        masks = narrow.matrix.column_mask(np.unique([np.isin(used, top) for top in tops], axis=0))
        training = self.raw_training(narrow)
        widest = replace(training, values=training.values[:, masks[masks.sum(axis=1).argmax()]])
        candidates = to_search_with(widest, problem.target, self.options)
        quick = quick_versions(candidates, problem.n_rows, training.n_classes)
        # A user's folds may use a row twice, which no validator can do.
        folds = lay_out(narrow.splits, narrow.n_rows)
        folds = folds or shuffled_folds(training, self.default_folds)
        leaders = _leaders(self._best_blend(quick, training, folds, masks), problem.n_rows)
        total = sum(member.weight for member in leaders)
        members = tuple(Member(each.candidate, each.weight / total) for each in leaders)
        return Blend(members, self.sparse)

    def tuned(self, problem: Problem) -> Blend:
        sample = problem.sample(plan.MOST_TUNING_ROWS)
        training = self.raw_training(sample)
        candidates = to_deliver(training, problem.target, self.options)
        blend = self._best_blend(candidates, training, folds_of(sample))
        share = sample.target.informative_rows / problem.target.informative_rows
        return replace(blend, members=tuple(_for_more_rows(each, share) for each in blend.members))

    def _best_blend(
        self,
        candidates: list[Candidate],
        training: Training,
        folds: Folds,
        masks: np.ndarray | None = None,
    ) -> Blend:
        """On the one of the masks that gives the best; by default, on every column."""
        rows = OutOfFold(training, folds)
        masks = rows.every_column if masks is None else masks
        by_candidate = [rows.validate(candidate).logits(masks) for candidate in candidates]
        blends = [
            self._blend(candidates, logits, rows) for logits in zip(*by_candidate, strict=True)
        ]
        return min(blends, key=lambda each: each[0])[1]

    def _blend(
        self, candidates: list[Candidate], logits: Sequence[np.ndarray], rows: OutOfFold
    ) -> tuple[float, Blend]:
        """With its loss."""
        loss, y, row_weights = rows.loss, rows.tested.y, rows.tested.row_weights
        calibrations = list(map(rows.calibration, logits))
        pairs = zip(logits, calibrations, strict=True)
        fits = np.array([loss.fits(loss.calibrated(*each, rows.baseline), y) for each in pairs])
        weights = _stacking_weights(fits, rows.tested)
        members = map(Member, candidates, weights.tolist(), calibrations)
        losses = zip(candidates, loss.mean(fits, y, row_weights).tolist(), strict=True)
        best_first = tuple(sorted(losses, key=lambda each: each[1]))
        blend = Blend(tuple(each for each in members if each.weight), self.sparse, best_first)
        return float(loss.mean(weights @ fits, y, row_weights)), blend


def _leaders(blend: Blend, n_rows: int) -> list[Member]:
    """Two; but on many rows, a clear leader finds as good a subset in a fraction of the time."""
    members = sorted(blend.members, key=lambda member: -member.weight)
    if blend.is_noisy(n_rows):
        # By its own loss: a member may have earned its weight only by differing from the others.
        return [Member(next(each for each, _ in blend.losses if each.grows_trees))]
    first, *second = members[:2]
    if n_rows > plan.ROWS_FOR_A_LONE_LEADER:
        second = [member for member in second if CLEAR_LEAD * member.weight > first.weight]
    return [first, *second]


def _for_more_rows(member: Member, share: float) -> Member:
    """Trees overfit a sample more than all the rows, which need so much less correction."""
    if not member.candidate.grows_trees or member.calibration is None:
        return member
    slope, second = member.calibration
    return replace(member, calibration=(1 + share * (slope - 1), share * second))


def _stacking_weights(fits: np.ndarray, target: Target) -> np.ndarray:
    """Stacking under a Dirichlet prior: learners that the rows cannot tell apart share alike."""
    weights = np.full(len(fits), 1 / len(fits))
    for _ in range(12):  # Newton's method, among weights that add up to 1
        slopes, curvatures = target.loss.derivatives(weights @ fits, target.y, target.row_weights)
        gradient = fits @ slopes - PRIOR_ROWS / weights
        hessian = (fits * curvatures) @ fits.T + np.diag(PRIOR_ROWS / weights**2)
        free, across = np.linalg.solve(hessian, np.column_stack([gradient, np.ones(len(fits))])).T
        step = free - across * free.sum() / across.sum()
        weights -= step / max(1, 1.25 * np.max(step / weights))  # none may reach zero
    weights[weights < LEAST_WEIGHT] = 0
    return weights / weights.sum()
