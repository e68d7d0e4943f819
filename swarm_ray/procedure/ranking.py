"""The rankings that a search starts from: of all its rows, and of each trial's."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from swarm_ray import rankings
from swarm_ray.config import Settings
from swarm_ray.core.plan import useful_trials
from swarm_ray.engine import Engine
from swarm_ray.learners import Learner
from swarm_ray.learners.importance import IMPORTANCE, order_by_importance
from swarm_ray.learners.problem import Problem
from swarm_ray.progress.listener import Stages
from swarm_ray.rankings.columns import as_numbers
from swarm_ray.search.guided import Trial
from swarm_ray.search.guided.effort import LONGEST_PREFIX
from swarm_ray.search.guided.space import lay_out_trials

Orders = dict[str, np.ndarray]  # by the ranking's name: feature indices, best first


@dataclass
class Ranked:
    orders: Orders = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class _Request:
    problem: int
    names: list[str]
    folds: np.ndarray | None = None  # a trial's; None for the rankings of all rows
    rows: np.ndarray | None = None
    length: int | None = None


def rank_problems(
    problems: list[Problem], learner: Learner, settings: Settings, engine: Engine, stages: Stages
) -> list[Ranked]:
    requests, keys = [], []
    for number, problem in enumerate(problems):
        own = _requests(number, problem, learner, settings)
        requests += own
        keys += [f"rankings/{problem.name}/{count}" for count in range(len(own))]
    ranked = [Ranked() for _ in problems]
    if not requests:
        return ranked
    shared = [replace(problem, matrix=as_numbers(problem.matrix)) for problem in problems]
    results = stages.map(engine, _rank, requests, shared, keys, threads=True)
    for request, orders in zip(requests, results, strict=True):
        if request.folds is None:
            ranked[request.problem].orders = {name: orders[name] for name in request.names}
        else:
            ranked[request.problem].trials.append(Trial(request.folds, orders))
    if _ranks_by_importance(learner, settings):
        keys = [f"rankings/{problem.name}/{IMPORTANCE}" for problem in problems]
        found = stages.map(engine, _rank_own, range(len(problems)), (learner, problems), keys)
        for each, orders in zip(ranked, found, strict=True):
            each.orders |= orders
    return ranked


def filter_order(problem: Problem) -> np.ndarray:
    """Every feature's index: the kept ones, then the rest by the usual filter for such data."""
    name = rankings.filter_name(problem.matrix)
    order = rankings.rank_all([name], problem)[name]
    return order[np.argsort(~np.isin(order, problem.keep), kind="stable")]


def _requests(
    number: int, problem: Problem, learner: Learner, settings: Settings
) -> list[_Request]:
    guided, matrix = settings.algorithm == "guided", problem.matrix
    names = [rankings.filter_name(matrix)] if settings.prefilter else []  # it cuts by the first
    if by_importance := _ranks_by_importance(learner, settings):
        names.append("boosting")  # one more ranking, which takes none of the estimator's fits
    elif guided or settings.ranked_start:
        names += settings.guided.rankings or rankings.suited_names(
            problem, learner.ranking_for(problem)
        )
    if not (names := list(dict.fromkeys(names))):
        return []
    requests = [_Request(number, names)]
    # With prices, `guided` judges rankings only if the affordable features outnumber the rows.
    cost = problem.cost
    needs_trials = not cost.is_priced or matrix.n_rows < sum(map(cost.allows, cost.shares(1)))
    if guided and needs_trials and not by_importance:
        useful = useful_trials(
            matrix.n_rows, matrix.n_features, rankings.is_text_like(matrix), learner.has_candidates
        )
        longest = max(LONGEST_PREFIX, settings.max_features or 0, settings.min_features)
        length = None if settings.prefilter else longest + len(problem.keep)
        for folds, rows in lay_out_trials(problem.splits, min(settings.guided.trials, useful)):
            requests.append(_Request(number, names, folds, rows, length))
    return requests


def _ranks_by_importance(learner: Learner, settings: Settings) -> bool:
    is_wanted = settings.algorithm == "guided" or settings.ranked_start
    return is_wanted and learner.ranking == IMPORTANCE and not settings.guided.rankings


def _rank_own(shared: tuple[Any, list[Problem]], at: int) -> Orders:
    learner, problems = shared
    return {IMPORTANCE: order_by_importance(learner, problems[at])}


def _rank(problems: list[Problem], request: _Request) -> Orders:
    orders = rankings.rank_all(request.names, problems[request.problem], request.rows)
    return {name: order[: request.length].copy() for name, order in orders.items()}
