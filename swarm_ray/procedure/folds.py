"""The job is done once on all the training rows, and again on each outer fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray import features
from swarm_ray.config import Settings
from swarm_ray.data import Dataset
from swarm_ray.errors import InputError
from swarm_ray.learners import Learner, make_learner
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.objective import Splits
from swarm_ray.problem import Problem
from swarm_ray.procedure.assessment import TestedFold
from swarm_ray.procedure.inputs import Inputs, Labelled
from swarm_ray.procedure.predictions import Tested
from swarm_ray.procedure.selection import with_inner_folds
from swarm_ray.resampling import Resampling, choose_resampling
from swarm_ray.tasks import Classification

COPIES = 3  # of its matrix that a fold takes: as encoded, as scored, and while it is ranked


@dataclass(frozen=True)
class HeldOut:
    """Rows that a fold's selection and model never see."""

    labelled: Labelled
    rows: np.ndarray  # their positions in their file
    units: np.ndarray  # rows with the same number are one piece of evidence


@dataclass(frozen=True)
class Fold:
    """Training rows, with an encoder fitted on them alone."""

    problem: Problem
    encoder: features.Encoder
    held_out: HeldOut | None

    def names(self, features: Any) -> list[str]:
        return [self.encoder.names[feature] for feature in features]

    def test_matrix(self) -> FeatureMatrix:
        assert self.held_out
        return self.encoder.transform(self.held_out.labelled.dataset)

    def tested(self, selected: list[str], models: dict[str, Tested]) -> TestedFold:
        held_out = self.held_out
        assert held_out
        y, weights = held_out.labelled.y, held_out.labelled.dataset.weights
        return TestedFold(selected, held_out.rows, y, weights, held_out.units, models)


class Folds:
    """`final` has all the training rows, and holds out the test file. Others are made on demand."""

    def __init__(self, inputs: Inputs, settings: Settings, estimator: Any = None) -> None:
        self._inputs, self._settings = inputs, settings
        task, (dataset, y) = inputs.task, (inputs.train.dataset, inputs.train.y)
        self.learner = _learner(inputs, settings, estimator)
        encoder, matrix = self._encode(dataset)
        self.resampling = choose_resampling(
            matrix,
            y,
            task.strata(y),
            settings,
            groups=dataset.groups,
            times=dataset.times,
            content_keys=None if dataset.schema.kind == "table" else dataset.row_keys(),
        )
        self.method = outer_method(settings, len(y), has_test=inputs.test is not None)
        self.splits = self._outer_splits()
        keep = sorted(set(map(encoder.find, settings.keep)))
        problem = self._pose("final", inputs.train, matrix, self.resampling, keep)
        self.final = Fold(problem, encoder, _whole_file(inputs.test) if inputs.test else None)

    def outer(self) -> Iterator[Fold]:
        return map(self._outer_fold, range(len(self.splits)))

    def wave_sizes(self) -> list[int]:
        """How many folds to work on at a time, so that their matrices fit in memory."""
        total, problem = 1 + len(self.splits), self.final.problem
        at_once = max(problem.memory_budget // (COPIES * problem.matrix.n_bytes), 1)
        return [len(wave) for wave in np.array_split(range(total), -(-total // at_once))]

    def _outer_splits(self) -> Splits:
        outer, seed, y = self._settings.outer, self._settings.seed, self._inputs.train.y
        if self.method is None:
            return []
        if self.method == "holdout":
            splits = self.resampling.holdout(outer.holdout_share, seed)
        else:
            repeats = outer.repeats or (3 if len(y) < 200 else 2 if len(y) < 500 else 1)
            splits = self.resampling.folds(outer.folds, seed, repeats)
        if any(np.ptp(y[train]) == 0 for train, _ in splits):
            raise InputError(
                "an outer split leaves only one class to learn from: each of two classes needs "
                "at least two distinct rows or groups (or pass --assess none)"
            )
        return splits

    def _outer_fold(self, number: int) -> Fold:
        inside, outside = self.splits[number]
        train = self._inputs.train.take(inside)
        encoder, matrix = self._encode(train.dataset)
        # A rare kept term may be missing from the vocabulary of fewer rows.
        names, kept = encoder.names, self.final.names(self.final.problem.keep)
        keep = [names.index(name) for name in kept if name in names]
        resampling = self.resampling.take(inside)
        problem = self._pose(f"outer-{number + 1}", train, matrix, resampling, keep)
        held_out = HeldOut(
            self._inputs.train.take(outside), outside, self.resampling.units[outside]
        )
        return Fold(problem, encoder, held_out)

    def _encode(self, dataset: Dataset) -> tuple[features.Encoder, FeatureMatrix]:
        return features.fit_encoder(dataset, self._settings)

    def _pose(
        self, name: str, rows: Labelled, matrix: FeatureMatrix, rule: Resampling, keep: list[int]
    ) -> Problem:
        settings = self._settings
        problem = Problem(
            matrix,
            rows.y,
            self._inputs.task,
            [],
            settings.scoring,
            rows.dataset.weights,
            settings.seed,
            settings.memory_budget,
            keep,
            name,
        )
        return with_inner_folds(problem, rule, self.learner, settings)


def outer_method(settings: Settings, n_rows: int, has_test: bool) -> str | None:
    """How the whole job is repeated on parts of the training rows, if it is."""
    if settings.assess in ("nested", "holdout"):
        return settings.assess
    if settings.assess == "none" or has_test:
        return None
    return "holdout" if n_rows > settings.outer.holdout_rows else "nested"


def _learner(inputs: Inputs, settings: Settings, estimator: Any) -> Learner:
    task, schema = inputs.task, inputs.train.dataset.schema
    if estimator is not None and isinstance(task, Classification):
        from swarm_ray.learners.estimator import CodedEstimatorLearner

        return CodedEstimatorLearner(estimator, task.names)
    sparse = schema.sparse or schema.kind == "text"
    chosen = settings.learner_name if estimator is None else estimator
    return make_learner(chosen, task, sparse, settings)


def _whole_file(test: Labelled) -> HeldOut:
    dataset, rows = test.dataset, np.arange(len(test.y))
    if dataset.schema.kind != "table":  # identical documents or pictures are copies
        return HeldOut(test, rows, dataset.row_keys())
    return HeldOut(test, rows, rows if dataset.groups is None else dataset.groups)
