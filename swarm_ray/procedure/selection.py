"""From problems to their selected features: rank, choose what to search with, and search."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.engine import Engine, Outcome, SearchJob
from swarm_ray.learners import Learner, SubsetObjective
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.halving import searched_sample, successive_halving
from swarm_ray.procedure.ranking import Ranked, rank_problems
from swarm_ray.progress.listener import Stages
from swarm_ray.resampling import Resampling
from swarm_ray.search import Search, search_factory
from swarm_ray.search.guided import GuidedSpace

SEARCHING = "Searching"
STATED_SCORE_WEIGHT = 0.75  # of the fitness, for a metric that the user chose
# A blend hardly suffers from useless features, so unless a limit is given they must be charged for.
SHARE_PENALTY = 3.0
NOISY_SHARE_PENALTY = 0.5  # the search's own quick trees do suffer from them
# Where the folds can hardly tell sizes apart, a blend does better with more of what a limit allows.
THIN_SIZE_BONUS = 0.6
SAMPLED_TIME = 50  # a sample is searched as thriftily as with a slow learner, as more rows follow
LEAST_SECONDS = 1.0  # a search that is cut sooner has not yet scored a useful subset

Algorithm = Callable[[Settings, Any], Search]


@dataclass(frozen=True)
class Selection:
    problem: Problem  # the rows that were searched
    objective: SubsetObjective
    space: GuidedSpace
    outcome: Outcome

    @property
    def features(self) -> np.ndarray:
        return np.flatnonzero(self.outcome.chosen.candidate)

    @property
    def required(self) -> np.ndarray:
        """What no scored subset may lack: a user's scorer or pipeline may read a kept feature."""
        is_users = callable(self.problem.metric) or self.objective.learner.given is not None
        return np.array(self.space.keep if is_users else [], np.intp)

    def stand_ins(self) -> list[Problem]:
        """Subsets like the selected one, each with folds whose test rows had no say in it.

        Features that were picked from more candidates than there are rows fit those rows' noise.
        Out-of-fold scores on them are then too good to calibrate a model or set a threshold by.
        """
        problem, chosen, keep = self.problem, self.features, self.space.keep
        if problem.n_rows >= problem.matrix.n_features or not self.space.trials:
            return []

        def top(ranking: np.ndarray) -> np.ndarray:
            bought = self.space.cost.affordable(np.append(keep, ranking[~np.isin(ranking, keep)]))
            return bought[: len(chosen)] if len(bought) else chosen  # a trial's may be short

        rankings = self.space.rankings
        nearest = max(rankings, key=lambda name: np.isin(top(rankings[name]), chosen).sum())
        return [
            replace(
                problem.select(top(trial.rankings[nearest])),
                splits=[problem.splits[fold] for fold in trial.folds],
            )
            for trial in self.space.trials
        ]


class SearchStopped(KeyboardInterrupt):
    """Ctrl-C during the searches. `first` is the first problem's best subset so far, if any."""

    def __init__(self, first: Selection | None) -> None:
        super().__init__()
        self.first = first


def with_inner_folds(
    problem: Problem, resampling: Resampling, learner: Learner, settings: Settings
) -> Problem:
    if resampling.order is None and not np.ptp(resampling.units):
        # Of two groups, an outer fold trains on one. The search must then split that group.
        resampling = replace(resampling, units=np.arange(problem.n_rows), groups=None)
    problem = replace(problem, resampling=resampling)
    n_folds, y = settings.folds or learner.default_folds, problem.y
    if callable(problem.metric) or problem.task.needs(problem.metric) != "scores":
        return replace(problem, splits=resampling.folds(n_folds, problem.seed))
    # An area under a curve needs two classes in a fold, which a run of rows may not have.
    splits = resampling.folds(min(n_folds, max(problem.task.n_scarce(y), 2)), problem.seed)
    scored = [split for split in splits if problem.task.can_be_ordered(y[split[1]])]
    return replace(problem, splits=scored or splits)


def select_features(
    problems: list[Problem],
    learner: Learner,
    settings: Settings,
    engine: Engine,
    stages: Stages,
    until: float = math.inf,
    algorithm: Algorithm | None = None,
) -> list[Selection]:
    """One selection for each problem, worked on side by side.

    The searches end by `until`, on `time.monotonic`'s clock, and within the time limit.
    `algorithm` makes the search in place of the one that the settings name.
    """
    until = min(until, time.monotonic() + (settings.time_limit or math.inf))
    wholes = [replace(each, class_weights=_class_weights(each, learner)) for each in problems]
    problems = list(map(searched_sample, wholes))
    with stages("Ranking"):
        ranked = rank_problems(problems, learner, settings, engine, stages)
        shared = learner, problems, ranked, settings
        learners = [learner] * len(problems)
        if learner.has_candidates:
            learners = stages.map(engine, _for_search, range(len(problems)), shared, threads=True)
        objectives = [own.objective(each) for own, each in zip(learners, problems, strict=True)]
    spaces = list(map(partial(_space, settings), wholes, problems, objectives, ranked))
    jobs = [
        SearchJob(
            problem.name,
            objective,
            partial(algorithm, settings, space) if algorithm else search_factory(settings, space),
            settings.evaluations,
            settings.stall,
        )
        for problem, objective, space in zip(problems, objectives, spaces, strict=True)
    ]
    with stages(SEARCHING):
        try:
            outcomes = engine.run(
                jobs, stages.progress, max(until - time.monotonic(), LEAST_SECONDS)
            )
        except KeyboardInterrupt as stop:
            best = getattr(stop, "outcomes", [None])[0]
            first = best and Selection(problems[0], objectives[0], spaces[0], best)
            raise SearchStopped(first) from None
    selections = list(map(Selection, problems, objectives, spaces, outcomes))
    if settings.algorithm != "guided":  # another algorithm's answer must stay its own
        return selections
    for at, (whole, each) in enumerate(zip(wholes, selections, strict=True)):
        if each.problem is not whole and each.outcome.stop not in ("time-limit", "interrupted"):
            with stages("Checking on more rows"):
                checked = successive_halving(
                    whole, each.problem.n_rows, each.objective, each.space, each.outcome, engine
                )
            selections[at] = replace(each, outcome=checked)
    return selections


def _class_weights(problem: Problem, learner: Learner) -> np.ndarray | None:
    # In a log loss, weights would reward probabilities that are wrong.
    return None if learner.is_calibrated else problem.task.class_weights(problem.y, problem.metric)


def _for_search(shared: tuple[Learner, list[Problem], list[Ranked], Settings], at: int) -> Learner:
    learner, problems, ranked, settings = shared
    problem = problems[at]
    limit = min(settings.max_features or np.inf, problem.matrix.n_features)
    orders = map(problem.cost.affordable, ranked[at].orders.values())
    return learner.for_search(problem, [order for order in orders if len(order)], int(limit))


def _space(
    settings: Settings, whole: Problem, problem: Problem, objective: SubsetObjective, ranked: Ranked
) -> GuidedSpace:
    task, learner = problem.task, objective.learner
    score_weight = learner.score_weight(problem.n_rows)
    if problem.cost.is_priced and problem.scoring is not None:
        score_weight = 1  # the user has said what the money is for
    elif problem.metric != task.default_scoring:
        score_weight = max(score_weight, STATED_SCORE_WEIGHT)
    elif task.has_smooth_default and score_weight < 1:
        score_weight = 0
    loss_scale = _loss_scale(problem, score_weight)
    unweighted = _loss_scale(problem.weighted(None), score_weight)
    has_limit = bool(settings.max_features) or settings.budget is not None
    is_thin = bool(settings.max_features) and task.is_thin(problem.y)
    is_noisy = learner.is_noisy(problem.n_rows)
    share_penalty = NOISY_SHARE_PENALTY if is_noisy and problem is whole else SHARE_PENALTY
    return GuidedSpace(
        n_features=problem.matrix.n_features,
        cost=replace(problem.cost, max_features=settings.max_features or math.inf),
        min_features=settings.min_features,
        keep=np.asarray(problem.keep, np.intp),
        rankings=ranked.orders,
        class_counts=np.unique(problem.target.strata, return_counts=True)[1],
        sparse=problem.matrix.is_sparse,
        prefilter=settings.prefilter,
        dummy_loss=_dummy_loss(problem),
        trials=tuple(ranked.trials),
        relative_time=max(
            learner.relative_time(problem.n_rows, task.loss), SAMPLED_TIME * (problem is not whole)
        ),
        score_weight=score_weight,
        share_penalty=share_penalty * (learner.is_calibrated and not has_limit),
        loss_scale=loss_scale,
        precision=max(unweighted / loss_scale, 1),
        favourite=learner.ranking_for(problem),
        size_bonus=THIN_SIZE_BONUS * (is_thin and learner.is_calibrated),
        is_noisy=is_noisy,
    )


def _loss_scale(problem: Problem, score_weight: float) -> float:
    """See `GuidedSpace.loss_scale`. Class weights make up for a rare class by themselves."""
    if problem.class_weights is not None:
        return 1
    return score_weight + (1 - score_weight) * problem.task.loss_scale(problem.y, problem.weights)


def _dummy_loss(problem: Problem) -> float | None:
    if not (isinstance(problem.metric, str) and problem.metric.startswith("neg_")):
        return None
    return -problem.dummy_score()
