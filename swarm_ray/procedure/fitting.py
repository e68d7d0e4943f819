"""Select, fit and test on some folds. A run, a study and a permutation all go through here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.learners import Learner
from swarm_ray.learners.decision import FinalModel
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.assessment import TestedFold
from swarm_ray.procedure.folds import Fold, OuterFolds
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.procedure.selection import Selection, select_features
from swarm_ray.progress.listener import Stages

FITTING = "Fitting"


@dataclass(frozen=True)
class Delivered:
    """The model that a fold delivers."""

    features: np.ndarray
    learner: Learner  # tuned on those features
    model: FinalModel
    n_rows: int

    def tested_on(self, fold: Fold) -> TestedFold:
        """Under the name `SELECTED`."""
        answers = fold.test_rows().test(self.model, self.features)
        return fold.tested(fold.names(self.features), {SELECTED: answers})


class FitRequest(NamedTuple):
    """What a model is fitted to."""

    features: np.ndarray
    problem: Problem  # all of a fold's rows, with only those features
    stand_ins: Sequence[Problem]  # as `Selection.stand_ins` gives them

    @classmethod
    def of(
        cls, folds: OuterFolds, fold: Fold, features: np.ndarray, stand_ins: Sequence[Problem] = ()
    ) -> "FitRequest":
        return cls(features, folds.on_all_rows(fold, features), stand_ins)


def select_and_fit(
    folds: OuterFolds,
    batch: list[Fold],
    settings: Settings,
    engine: Engine,
    stages: Stages,
    until: float = math.inf,
    on_selected: Callable[[Selection], None] = lambda _: None,
) -> list[tuple[Selection, Delivered]]:
    """For each fold of the batch, side by side. `on_selected` gets the first fold's selection."""
    problems = [fold.problem for fold in batch]
    selections = select_features(problems, folds.learner, settings, engine, stages, until)
    on_selected(selections[0])
    with stages(FITTING):
        requests = [
            FitRequest.of(folds, fold, selection.features, selection.stand_ins())
            for fold, selection in zip(batch, selections, strict=True)
        ]
        models = fit_models(folds.final_learner, requests, settings, engine, stages)
    return list(zip(selections, models, strict=True))


def fit_models(
    learner: Learner, requests: list[FitRequest], settings: Settings, engine: Engine, stages: Stages
) -> list[Delivered]:
    shared = learner, requests, settings
    return stages.map(engine, _fit, range(len(requests)), shared, threads=learner.releases_gil)


def _fit(shared: tuple[Learner, list[FitRequest], Settings], at: int) -> Delivered:
    learner, requests, settings = shared
    return fit_model(learner, requests[at], settings)


def fit_model(learner: Learner, request: FitRequest, settings: Settings) -> Delivered:
    features, problem, stand_ins = request
    tuned = learner.tuned(problem)
    tuned = tuned.recalibrated(stand_ins) if stand_ins else tuned
    model = FinalModel.train(tuned, problem, settings, stand_ins=stand_ins)
    return Delivered(features, tuned, model, problem.n_rows)
