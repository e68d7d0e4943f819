"""The figures of a study's cells, and the one that ranks its algorithms."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.report.metrics import Metric
from swarm_ray.study.cell import Record
from swarm_ray.study.plan import Study
from swarm_ray.tasks import Task


@dataclass(frozen=True)
class Measure:
    key: str  # in a record, and in results.csv
    name: str
    lower_is_better: bool = False
    is_held_out: bool = False
    is_negated: bool = False  # in a record, as scikit-learn's scorers give an error

    def stored(self, record: Record) -> float | None:
        """A held-out figure is that of the cell's own learner, which comes first."""
        if self.is_held_out:
            record = next(iter(record.get("held_out", {}).values()), {})
        return record.get(self.key)

    def values(self, records: list[Record]) -> np.ndarray:
        """With errors above zero, and NaN where a cell has no such figure."""
        return np.array(list(map(self.stored, records)), float) * (-1 if self.is_negated else 1)


def measures_of(study: Study, task: Task | None) -> dict[str, Measure]:
    """By their keys, in the order of results.csv. A study of functions has no task."""
    measures = [Measure("fitness", "fitness", lower_is_better=True)]
    if task:
        metric = Metric(_scoring(study, task))
        error, name = metric.is_error, metric.name
        figures = {key: Metric(own) for key, own in task.figures.items()}
        measures += [
            Measure("search_score", f"search {name if error else 'score'}", error, False, error),
            *(Measure(key, f"held-out {x.name}", x.is_error, True) for key, x in figures.items()),
            Measure("score", f"held-out {name}", error, True, error),
            Measure("size", "size", lower_is_better=True),
            Measure("features", "features"),
        ]
    measures += [Measure(key, key) for key in ("evaluations", "computed", "seconds")]
    return {each.key: each for each in measures}


def held_out_measure(study: Study, task: Task) -> Measure:
    """The study's scoring on held-out rows, under its own key if it has one."""
    keys = {metric: key for key, metric in task.figures.items()}
    return measures_of(study, task)[keys.get(_scoring(study, task), "score")]


def ranking_measure(study: Study, task: Task | None) -> Measure:
    measures, rank_by = measures_of(study, task), study.file.rank_by
    if rank_by is None:
        return (
            held_out_measure(study, task)
            if task and study.has_held_out_rows
            else measures["fitness"]
        )
    if rank_by not in measures:
        held_out = ", ".join(key for key, each in measures.items() if each.is_held_out)
        raise InputError(f"rank_by = {rank_by!r} does not suit this data's target; use {held_out}")
    return measures[rank_by]


def _scoring(study: Study, task: Task) -> str:
    """Just "score" where the data sets have scorings of their own."""
    scorings = {cell.settings.scoring or task.default_scoring for cell in study.cells}
    return scorings.pop() if len(scorings) == 1 else "score"
