"""Large data: search a sample, and give more rows only to subsets that it cannot tell apart."""

from dataclasses import replace

import numpy as np

from swarm_ray import rankings
from swarm_ray.core import plan
from swarm_ray.core.objective import Scores
from swarm_ray.engine import Engine, Outcome
from swarm_ray.learners import SubsetObjective
from swarm_ray.learners.importance import IMPORTANCE
from swarm_ray.learners.problem import Problem
from swarm_ray.search import Point
from swarm_ray.search.guided import GuidedSpace
from swarm_ray.search.guided.fitness import paired_errors

GROWTH = 4  # from one sample to the next
# These two are in units of fitness. A rare class scales them down, as it does the noise.
NEGLIGIBLE = 0.001  # a gain that is not worth more rows
SIZE_CHARGE = 0.0005  # for the square root of a subset's size
SHORTLIST = 50  # features that are ranked again on more rows, or four for each one selected


def searched_sample(problem: Problem) -> Problem:
    count = plan.searched_rows(problem.n_rows, problem.matrix.is_sparse)
    return problem.sample(count) if count < problem.n_rows else problem


def successive_halving(
    whole: Problem,
    n_searched: int,
    objective: SubsetObjective,
    space: GuidedSpace,
    outcome: Outcome,
    engine: Engine,
) -> Outcome:
    """The outcome with its answer checked, and perhaps replaced, on more of the rows."""
    n_rows = GROWTH * n_searched
    masks = _finalists(whole.sample(n_rows), space, outcome.chosen.candidate, engine)
    first = scores = engine.evaluate(objective, masks)
    standing = np.arange(len(masks))
    while len(standing := standing[_contenders(masks[standing], scores, space)]) > 1:
        if n_rows > plan.LAST_HALVING_ROWS or n_rows >= GROWTH * whole.n_rows:
            break
        used = masks[standing].any(axis=0)
        larger = whole.select(np.flatnonzero(used)).sample(n_rows)
        scores = engine.evaluate(objective.learner.objective(larger), masks[standing][:, used])
        n_rows *= GROWTH
    winner = standing[0]
    return replace(
        outcome, chosen=Point.of(masks[winner], outcome.chosen.fitness, first.values[winner])
    )


def _finalists(
    larger: Problem, space: GuidedSpace, chosen: np.ndarray, engine: Engine
) -> np.ndarray:
    """The search's answer, and the top-k subsets near its size by a ranking of more rows."""
    if not space.rankings:
        return chosen[None]
    name, order = [each for each in space.free_rankings.items() if each[0] != IMPORTANCE][-1]
    size = int(chosen.sum()) - len(space.keep)
    shortlist = np.union1d(space.free[order[: max(SHORTLIST, 4 * size)]], np.flatnonzero(chosen))
    (again,) = engine.map(_rank, [name], larger.select(shortlist), threads=True)
    order = shortlist[again][~np.isin(shortlist[again], space.keep)]
    sizes = [
        size // 2,
        size - 1 - size // 8,
        size,
        size + 1 + size // 8,
        size + 2 + size // 2,
        2 * size + 4,
    ]
    masks = [chosen]
    for count in np.unique(np.clip(sizes, space.fewest, space.room)):
        mask = larger.matrix.mask(
            space.cost.affordable(np.concatenate([space.keep, order[:count]]))
        )
        masks += [mask] if (mask != chosen).any() and mask.sum() >= space.min_features else []
    return np.array(masks)


def _rank(problem: Problem, name: str) -> np.ndarray:
    return rankings.rank_all([name], problem)[name]


def _contenders(masks: np.ndarray, scores: Scores, space: GuidedSpace) -> np.ndarray:
    """The leader first, then those that may yet prove clearly better, by paired folds."""
    fitnesses = space.criterion(scores.folds, scores.smooth_folds)
    fitnesses = np.nan_to_num(fitnesses / space.loss_scale**0.5, nan=-1e9)
    fitnesses -= SIZE_CHARGE * np.sqrt(masks.sum(axis=1))[:, None]
    order = np.argsort(-fitnesses.mean(axis=1), kind="stable")
    leads = fitnesses[order] - fitnesses[order[0]]
    return order[(leads.mean(axis=1) + 3 * paired_errors(leads) > NEGLIGIBLE) | (order == order[0])]
