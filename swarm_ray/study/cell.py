"""Runs one cell from start to end, inside one worker. Its record is plain JSON data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from swarm_ray.api.continuous import FunctionObjective, to_box
from swarm_ray.engine import Engine, Outcome, SearchJob
from swarm_ray.errors import InputError, RunError
from swarm_ray.functions import BenchmarkFunction
from swarm_ray.learners import Learner
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.folds import OuterFolds
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.procedure.selection import select_features
from swarm_ray.progress.listener import Listener, Stages
from swarm_ray.search import Point
from swarm_ray.search.plugin import PluginSearch
from swarm_ray.study.held_out import score_held_out
from swarm_ray.study.plan import Cell
from swarm_ray.study.watcher import Watcher, Watching

Record = dict[str, Any]
CURVE_POINTS = 101


@dataclass(frozen=True)
class Materials:
    """What all cells share."""

    inputs: Mapping[str, Inputs]  # by the data set's name
    also_assess_with: list[str]
    held_out_points: int


@dataclass(frozen=True)
class _Run:
    outcome: Outcome
    leaders: list[tuple[int, Point]]
    exceptions: list[str]
    seconds: float
    level: Callable[[Any], Any] = np.asarray  # brings a score to the scale of an accuracy

    def leader_at(self, spent: int) -> Point:
        if spent >= self.outcome.evaluations or not self.leaders:
            return self.outcome.chosen
        earlier = [point for at, point in self.leaders if at <= spent]
        return earlier[-1] if earlier else self.leaders[0][1]


def run_cell(materials: Materials, cell: Cell) -> Record:
    """A failure is a record too, so that it costs no other cell."""
    try:
        if isinstance(cell.subject.source, BenchmarkFunction):
            return _function_record(cell, cell.subject.source)
        return _subset_record(cell, materials)
    except (InputError, RunError) as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _function_record(cell: Cell, function: BenchmarkFunction) -> Record:
    run = _minimise(cell, function)
    spent = _milestones(cell, CURVE_POINTS)
    return _common_fields([run]) | {
        "fitness": 0.0 - run.outcome.chosen.score,
        "curve": {"spent": spent, "fitness": (0.0 - _along(run, "score", spent)).tolist()},
    }


def _subset_record(cell: Cell, materials: Materials) -> Record:
    inputs = materials.inputs[cell.subject.name]
    made = OuterFolds(inputs, cell.settings)
    # Search score and held-out score then describe the very same subsets.
    folds = list(made.outer()) or [made.final]
    runs = [_select(cell, fold.problem, made.learner) for fold in folds]
    chosen = [run.outcome.chosen for run in runs]
    weight = cell.subject.settings.population.size_weight or 0

    def mean_fitness(scores: list[Any], sizes: list[Any]) -> Any:
        levels = [run.level(score) for run, score in zip(runs, scores, strict=True)]
        shares = [
            size / fold.problem.matrix.n_features for size, fold in zip(sizes, folds, strict=True)
        ]
        return ((1 - weight) * (1 - np.mean(levels, 0)) + weight * np.mean(shares, 0)).tolist()

    scores, sizes = [point.score for point in chosen], [point.size for point in chosen]
    spent = _milestones(cell, CURVE_POINTS)
    trails = ([_along(run, key, spent) for run in runs] for key in ("score", "size"))
    record = _common_fields(runs) | {
        "fitness": mean_fitness(scores, sizes),
        "search_score": float(np.mean(scores)),
        "size": float(np.mean(sizes)),
        "features": float(np.mean([fold.problem.matrix.n_features for fold in folds])),
        "curve": {"spent": spent, "fitness": mean_fitness(*trails)},
        "selected": [
            fold.names(np.flatnonzero(point.candidate))
            for fold, point in zip(folds, chosen, strict=True)
        ],
    }
    if folds[0].held_out:
        spent = _milestones(cell, materials.held_out_points)
        earlier = {at: [run.leader_at(at) for run in runs] for at in spent}
        record["held_out"] = {
            name: score_held_out(made, folds, chosen, earlier, cell.settings, name)
            for name in dict.fromkeys([cell.learner, *materials.also_assess_with])
        }
    return record


def _select(cell: Cell, problem: Problem, learner: Learner) -> _Run:
    watching, stages = Watching(cell.algorithm.build), Stages(Listener())
    with _inline_engine(cell) as engine:
        # Loading a compiled kernel must not count against whichever algorithm comes first.
        engine.evaluate(learner.objective(problem.select(np.arange(1))), np.ones((1, 1), bool))
        (selection,) = select_features(
            [problem], learner, cell.settings, engine, stages, algorithm=watching
        )
    run = _as_run(selection.outcome, watching.latest)
    return replace(
        run, seconds=run.seconds + stages.seconds["Ranking"], level=selection.space.level
    )


def _minimise(cell: Cell, function: BenchmarkFunction) -> _Run:
    settings, watching = cell.settings, Watching(cell.algorithm.build)
    make_search = partial(watching, settings, to_box(function.bounds))
    objective = FunctionObjective(function, vectorized=True)
    with _inline_engine(cell) as engine:
        job = SearchJob("cell", objective, make_search, settings.evaluations, settings.stall)
        return _as_run(engine.run([job])[0], watching.latest)


def _as_run(outcome: Outcome, watcher: Watcher) -> _Run:
    search = watcher.search
    exceptions = []
    if outcome.stop == "time-limit":
        exceptions.append("was stopped by the time limit")
    if isinstance(search, PluginSearch):
        if search.has_own_start:
            exceptions.append("has its own start")
        if outcome.stop == "finished" and outcome.evaluations < search.planned_evaluations:
            exceptions.append("stopped before its budget was spent")
    return _Run(outcome, watcher.leaders, exceptions, outcome.seconds)


def _inline_engine(cell: Cell) -> Engine:
    here = {"backend": "inline", "workers": None, "address": None}
    return Engine(cell.settings.model_copy(update=here))


def _common_fields(runs: list[_Run]) -> Record:
    return {
        "evaluations": float(np.mean([run.outcome.evaluations for run in runs])),
        "computed": sum(run.outcome.evaluations - run.outcome.cache_hits for run in runs)
        / len(runs),
        "seconds": float(np.mean([run.seconds for run in runs])),
        "exceptions": list(dict.fromkeys(text for run in runs for text in run.exceptions)),
    }


def _milestones(cell: Cell, count: int) -> list[int]:
    """Evaluations, evenly from the budget back to the first population."""
    budget = cell.settings.evaluations or 0
    first = min(cell.settings.population.size, budget)
    return np.unique(np.linspace(budget, first, count).round().astype(int)).tolist()


def _along(run: _Run, key: str, spent: list[int]) -> np.ndarray:
    """The leader's "score" or "size" after so many evaluations; at the end, the answer's."""
    history, end = run.outcome.history, run.outcome.evaluations
    rows = np.searchsorted([row["evaluations"] for row in history], spent, side="right")
    values = np.array([np.nan, *(row[f"best_{key}"] for row in history)])[rows]
    return np.where(np.less(spent, end), values, getattr(run.outcome.chosen, key))
