"""A cell's subsets, scored on the rows that its searches never saw."""

from functools import cache
from typing import Any

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.learners import make_learner
from swarm_ray.learners.decision import Decider
from swarm_ray.procedure.assessment import Evidence, TestedFold, known
from swarm_ray.procedure.folds import Fold
from swarm_ray.procedure.predictions import SELECTED, Tested
from swarm_ray.search import Point


def score_held_out(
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
    tests = [fold.test_matrix() for fold in folds]

    @cache
    def test(at: int, subset: Point) -> TestedFold:
        problem = folds[at].problem.select(np.flatnonzero(subset.candidate))
        decider = Decider.train(learner.tuned(problem), problem, settings)
        answer = decider.predict(tests[at].select(subset.candidate).values)
        return folds[at].tested([], {SELECTED: Tested(answer, subset.size)})

    def evidence(subsets: list[Point]) -> Evidence:
        return Evidence("study", [test(*each) for each in enumerate(subsets)])

    trail = [evidence(subsets).figures(SELECTED) for subsets in earlier.values()]
    final = evidence(chosen)
    curve = {key: [each[key] for each in trail] for key in first.task.figures}
    score = known(final.score(first.metric, SELECTED))
    return final.details(SELECTED) | {"score": score, "curve": {"spent": list(earlier), **curve}}
