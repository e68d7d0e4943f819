"""A study's records, arranged for tables and plots."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from swarm_ray.study.cell import Record
from swarm_ray.study.measures import measures_of, ranking_measure
from swarm_ray.study.plan import Study
from swarm_ray.tasks import Task


class Results:
    def __init__(self, study: Study, task: Task | None, records: list[Record]) -> None:
        self.study, self.task, self.records = study, task, records
        self.measures, self.measure = measures_of(study, task), ranking_measure(study, task)
        cells = study.cells
        self.subjects = list(dict.fromkeys(cell.subject.name for cell in cells))
        self.algorithms = list(dict.fromkeys(cell.algorithm.name for cell in cells))
        self.learners = list(dict.fromkeys(cell.learner for cell in cells))
        self.failures: list[str] = []
        self.exceptions: dict[str, list[str]] = defaultdict(list)  # by algorithm
        self._by_seed: dict[tuple[str, str, str], dict[int, Record]] = defaultdict(dict)
        for cell, record in zip(cells, records, strict=True):
            name = cell.algorithm.name
            if "error" in record:
                self.failures.append(f"{cell}: {record['error']}")
                continue
            self._by_seed[cell.subject.name, cell.learner, name][cell.seed] = record
            for text in (*cell.exceptions(), *record["exceptions"]):
                if text not in self.exceptions[name]:
                    self.exceptions[name].append(text)

    def label(self, algorithm: str) -> str:
        return f"{algorithm} †" if algorithm in self.exceptions else algorithm

    def runs(self, subject: str, learner: str, algorithm: str) -> dict[int, Record]:
        """The finished cells, by seed."""
        return self._by_seed.get((subject, learner, algorithm), {})

    def groups(self, subject: str, learner: str) -> Iterator[tuple[str, list[Record]]]:
        """Each algorithm that finished here, with its records."""
        for algorithm in self.algorithms:
            if runs := self.runs(subject, learner, algorithm):
                yield algorithm, list(runs.values())

    def assessed_with(self, subject: str, learner: str) -> list[str]:
        """The learners that scored this group's subsets on held-out rows."""
        first = next(self.groups(subject, learner), None)
        return list(first[1][0].get("held_out", {})) if first else []

    def comparable_means(self, learner: str) -> tuple[list[str], np.ndarray]:
        """Algorithms, and their mean on each set over the seeds that all of them finished."""
        algorithms = [
            algorithm
            for algorithm in self.algorithms
            if any(self.runs(subject, learner, algorithm) for subject in self.subjects)
        ]
        means = []
        for subject in self.subjects if algorithms else ():
            runs = [self.runs(subject, learner, algorithm) for algorithm in algorithms]
            if seeds := sorted(set.intersection(*map(set, runs))):
                values = np.array([self.measure.values([x[seed] for seed in seeds]) for x in runs])
                if (is_known := ~np.isnan(values).any(axis=0)).any():  # an area needs two classes
                    means.append(values[:, is_known].mean(axis=1))
        return algorithms, np.reshape(means, (len(means), len(algorithms)))
