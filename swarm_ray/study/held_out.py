"""A cell's subsets, scored on the rows that its searches never saw."""

from functools import cache
from typing import Any

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.learners import make_learner
from swarm_ray.procedure.assessment import Evidence, TestedFold, known
from swarm_ray.procedure.fitting import FitRequest, fit_model
from swarm_ray.procedure.folds import Fold, OuterFolds
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.search import Point


def score_held_out(
    job: OuterFolds,
    folds: list[Fold],
    chosen: list[Point],
    earlier: dict[int, list[Point]],
    settings: Settings,
    learner_name: str,
) -> dict[str, Any]:
    """Scores of the `chosen` subsets, one for each fold, over all folds' held-out rows together.

    `earlier` holds the best subsets after so many evaluations, for the curves.
    """
    first = folds[0].problem
    learner = make_learner(learner_name, first.task, first.matrix.is_sparse, settings)

    @cache
    def test(at: int, subset: Point) -> TestedFold:
        request = FitRequest.of(job, folds[at], np.flatnonzero(subset.candidate))
        return fit_model(learner, request, settings).tested_on(folds[at])

    def evidence(subsets: list[Point]) -> Evidence:
        return Evidence("study", [test(*each) for each in enumerate(subsets)])

    trail = [evidence(subsets).figures(SELECTED) for subsets in earlier.values()]
    final = evidence(chosen)
    curve = {key: [each[key] for each in trail] for key in first.task.figures}
    score = known(final.score(first.metric, SELECTED))
    return final.details(SELECTED) | {"score": score, "curve": {"spent": list(earlier), **curve}}
