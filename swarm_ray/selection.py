"""Turns rows and settings into searches that the engine can run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray import rankings
from swarm_ray.config import Settings
from swarm_ray.engine import Engine, SearchJob
from swarm_ray.learners import SubsetObjective, build_objective
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.objective import Splits
from swarm_ray.rankings.columns import as_numbers
from swarm_ray.resampling.folds import stratified_folds
from swarm_ray.search import search_factory
from swarm_ray.search.guided import GuidedSpace, Trial
from swarm_ray.search.guided.effort import LONGEST_PREFIX, useful_trials
from swarm_ray.search.guided.space import lay_out_trials
from swarm_ray.tasks.metrics import COUNT_METRICS

Rankings = dict[str, np.ndarray]


@dataclass(frozen=True)
class Problem:
    """Rows to select features on. What is None comes from the settings."""

    name: str
    matrix: FeatureMatrix
    y: np.ndarray
    groups: np.ndarray | None = None
    keep: Sequence[int] = ()
    splits: Splits | None = None
    estimator: Any = None
    scoring: Any = None
    protect_small_classes: bool = False
    positive: Any = 1  # the label that F1, precision and recall are about


@dataclass(frozen=True)
class Plan:
    job: SearchJob
    splits: Splits
    path: str  # how subsets are scored: "tuned knn", or "scikit-learn: " and the reason
    parameters: dict[str, Any]  # the classifier's


@dataclass(frozen=True)
class _RankingTask:
    problem: int
    names: list[str]
    seed: int
    folds: np.ndarray | None = None  # a trial's; None for the rankings of all rows
    rows: np.ndarray | None = None
    length: int | None = None


def plan_searches(problems: list[Problem], options: Settings, engine: Engine) -> list[Plan]:
    """One search for each problem. The rankings of all of them are computed side by side."""
    splits = [problem.splits or _folds(problem, options) for problem in problems]
    # Objectives come first: a job that cannot run is refused before anything is ranked.
    objectives = [
        _objective(problem, folds, options, engine.memory_budget)
        for problem, folds in zip(problems, splits, strict=True)
    ]
    ranked = _rank(problems, splits, options, engine)
    return [
        Plan(_job(problem, objective, *own, options), folds, objective.path, objective.parameters)
        for problem, folds, objective, own in zip(problems, splits, objectives, ranked, strict=True)
    ]


def _folds(problem: Problem, options: Settings) -> Splits:
    n_folds = options.folds
    if (problem.scoring or options.scoring) not in COUNT_METRICS:
        # ROC AUC, log loss and their like need every class in every fold.
        n_folds = min(n_folds, max(int(_class_counts(problem).min()), 2))
    return stratified_folds(problem.y, n_folds, options.seed, problem.groups)


def _objective(problem: Problem, splits: Splits, options: Settings, memory: int) -> SubsetObjective:
    scoring = problem.scoring or options.scoring
    return build_objective(
        problem.matrix,
        problem.y,
        splits,
        options if problem.estimator is None else problem.estimator,
        scoring,
        seed=options.seed,
        class_weights=_class_weights(problem, scoring),
        positive=problem.positive,
        memory_budget=memory,
    )


def _class_weights(problem: Problem, scoring: Any) -> np.ndarray | None:
    """How much a row of each class counts in the smooth criterion."""
    counts = _class_counts(problem)
    if scoring != "accuracy":
        return counts.max() / counts
    return np.sqrt(counts.max() / counts) if problem.protect_small_classes else None


def _class_counts(problem: Problem) -> np.ndarray:
    return np.unique(problem.y, return_counts=True)[1]


def _rank(
    problems: list[Problem], splits: list[Splits], options: Settings, engine: Engine
) -> list[tuple[Rankings, list[Trial]]]:
    """For each problem, the rankings of all its rows and those of its trials."""
    tasks, keys = [], []
    for number, problem in enumerate(problems):
        for count, task in enumerate(_ranking_tasks(number, problem, splits[number], options)):
            tasks.append(task)
            keys.append(f"rankings/{problem.name}/{count}")
    results = []
    if tasks:
        shared = [(as_numbers(problem.matrix), problem.y) for problem in problems]
        results = engine.map(_rank_rows, tasks, shared, keys)
    ranked: list[tuple[Rankings, list[Trial]]] = [({}, []) for _ in problems]
    for task, result in zip(tasks, results, strict=True):
        whole, trials = ranked[task.problem]
        if task.folds is None:
            whole.update({name: result[name] for name in task.names})
        else:
            trials.append(Trial(task.folds, result))
    return ranked


def _ranking_tasks(
    number: int, problem: Problem, splits: Splits, options: Settings
) -> list[_RankingTask]:
    guided, matrix = options.algorithm == "guided", problem.matrix
    names = [rankings.filter_name(matrix)] if options.prefilter else []  # it cuts by the first
    if guided or options.ranked_start:
        names += options.guided.rankings or rankings.suited_names(matrix)
    if not (names := list(dict.fromkeys(names))):
        return []
    tasks = [_RankingTask(number, names, options.seed)]
    if guided:
        useful = useful_trials(matrix.n_rows, matrix.n_features, rankings.is_text_like(matrix))
        needed = max(LONGEST_PREFIX, options.max_features or 0) + len(problem.keep)
        length = None if options.prefilter else needed
        for folds, rows in lay_out_trials(splits, min(options.guided.trials, useful)):
            tasks.append(_RankingTask(number, names, options.seed, folds, rows, length))
    return tasks


def _rank_rows(shared: list[tuple[FeatureMatrix, np.ndarray]], task: _RankingTask) -> Rankings:
    matrix, y = shared[task.problem]
    orders = rankings.rank_all(task.names, matrix, y, task.seed, task.rows)
    return {name: order[: task.length].copy() for name, order in orders.items()}


def _job(
    problem: Problem,
    objective: SubsetObjective,
    whole: Rankings,
    trials: list[Trial],
    options: Settings,
) -> SearchJob:
    space = GuidedSpace(
        problem.matrix.n_features,
        options.max_features,
        np.asarray(problem.keep, np.intp),
        whole,
        _class_counts(problem),
        problem.matrix.is_sparse,
        options.prefilter,
        tuple(trials),
        _cost(objective.path, len(_class_counts(problem))),
        _score_weight(problem.scoring or options.scoring, objective.path, problem.matrix.n_rows),
        "neighbors" if objective.path == "tuned knn" else None,
    )
    factory = search_factory(options, space)
    return SearchJob(problem.name, objective, factory, options.evaluations, options.stall)


def _cost(path: str, n_classes: int) -> float:
    """Roughly what scoring a subset takes, as a multiple of the tuned KNN's."""
    if path.startswith("scikit-learn"):
        return 100
    return 1 if path in ("tuned knn", "tuned nb") else max(10, n_classes)


def _score_weight(scoring: Any, path: str, n_rows: int) -> float:
    """Only the vote share can stand in for accuracy, and only on few rows does that pay."""
    if scoring != "accuracy":
        return 0.75
    return 0 if path == "tuned knn" and n_rows < 2000 else 0.5
