"""A study's records, arranged for tables and plots."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm_ray.study.cell import Record
from swarm_ray.study.design import Study

HELD_OUT = {
    "accuracy": "held-out accuracy",
    "balanced_accuracy": "held-out balanced accuracy",
    "macro_f1": "held-out macro-F1",
}
MEASURES = {"fitness": "fitness", "search_score": "search score", "size": "size", **HELD_OUT}
LOWER_IS_BETTER = ("fitness", "size")


class Results:
    def __init__(self, study: Study, records: list[Record]) -> None:
        self.study, self.records, self.measure = study, records, study.measure
        cells = study.cells
        self.subjects = list(dict.fromkeys(cell.subject.name for cell in cells))
        self.algorithms = list(dict.fromkeys(cell.contender.name for cell in cells))
        self.classifiers = list(dict.fromkeys(cell.classifier for cell in cells))
        self.failures: list[str] = []
        self.exceptions: dict[str, list[str]] = defaultdict(list)  # by algorithm
        self._by_seed: dict[tuple[str, str, str], dict[int, Record]] = defaultdict(dict)
        for cell, record in zip(cells, records, strict=True):
            name = cell.contender.name
            if "error" in record:
                self.failures.append(f"{cell}: {record['error']}")
                continue
            self._by_seed[cell.subject.name, cell.classifier, name][cell.seed] = record
            for text in (*cell.exceptions(), *record["exceptions"]):
                if text not in self.exceptions[name]:
                    self.exceptions[name].append(text)

    def label(self, algorithm: str) -> str:
        return f"{algorithm} †" if algorithm in self.exceptions else algorithm

    def runs(self, subject: str, classifier: str, algorithm: str) -> dict[int, Record]:
        """The finished cells, by seed."""
        return self._by_seed.get((subject, classifier, algorithm), {})

    def groups(self, subject: str, classifier: str) -> Iterator[tuple[str, list[Record]]]:
        """Each algorithm that finished here, with its records."""
        for algorithm in self.algorithms:
            if runs := self.runs(subject, classifier, algorithm):
                yield algorithm, list(runs.values())

    def judges(self, subject: str, classifier: str) -> list[str]:
        """The classifiers that scored this group's subsets on held-out rows."""
        first = next(self.groups(subject, classifier), None)
        return list(first[1][0].get("held_out", {})) if first else []

    def comparable_means(self, classifier: str) -> tuple[list[str], np.ndarray]:
        """Algorithms, and their mean on each set over the seeds that all of them finished."""
        algorithms = [
            algorithm
            for algorithm in self.algorithms
            if any(self.runs(subject, classifier, algorithm) for subject in self.subjects)
        ]
        means = []
        for subject in self.subjects if algorithms else ():
            runs = [self.runs(subject, classifier, algorithm) for algorithm in algorithms]
            if seeds := sorted(set.intersection(*map(set, runs))):
                means.append([mean([each[seed] for seed in seeds], self.measure) for each in runs])
        return algorithms, np.reshape(means, (len(means), len(algorithms)))


def value(record: Record, measure: str) -> Any:
    """One figure of a cell, or None. A held-out one is for the cell's own classifier."""
    if measure in HELD_OUT:
        return next((scores[measure] for scores in record.get("held_out", {}).values()), None)
    return record.get(measure)


def mean(records: list[Record], measure: str) -> float:
    """NaN where the cells have no such figure."""
    return float(np.array([value(record, measure) for record in records], float).mean())
