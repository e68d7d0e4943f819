"""The training and test rows of a job, with their target encoded."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from swarm_ray import features
from swarm_ray.config import Settings
from swarm_ray.data import Dataset, read_new, read_training
from swarm_ray.features.textures import MapTasks
from swarm_ray.features.wild import wild_cells, wild_notes, wild_targets
from swarm_ray.procedure import findings
from swarm_ray.tasks import Classification, Regression, Task


@dataclass(frozen=True)
class Labelled:
    dataset: Dataset
    y: np.ndarray
    fingerprint_as_read: str | None = None  # where rows were left out after reading

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.dataset.take(rows), self.y[rows])

    def without(self, rows: np.ndarray) -> "Labelled":
        if not len(rows):
            return self
        kept = self.take(np.delete(np.arange(len(self.y)), rows))
        return replace(kept, fingerprint_as_read=self.fingerprint())

    def fingerprint(self) -> str:
        return self.fingerprint_as_read or self.dataset.fingerprint()


@dataclass(frozen=True)
class Inputs:
    task: Task
    train: Labelled
    test: Labelled | None
    notes: list[str]  # beside those of the training data set

    def with_sample_size(self, settings: Settings) -> Settings:
        """Where memory set the size of a sample, a resume must take the same, wherever it runs."""
        return settings.model_copy(update={"max_rows": self.train.dataset.schema.options.max_rows})

    def fingerprints(self) -> dict[str, str]:
        named = {"data": self.train, "test": self.test}
        return {name: rows.fingerprint() for name, rows in named.items() if rows}

    def wild_notes(self, encoder: features.Encoder) -> list[str]:
        """Name the cells that the encoder of all the training rows takes as missing."""
        named = {"": self.train, "Test file: ": self.test}
        return [
            prefix + note
            for prefix, rows in named.items()
            if rows
            for note in wild_notes(wild_cells(encoder, rows.dataset))
        ]

    def extracted(self, settings: Settings, map_tasks: MapTasks) -> "Inputs":
        """With documents tokenised and pictures described, once for all splits."""
        extract = partial(features.extract, options=settings, map_tasks=map_tasks)
        train = replace(self.train, dataset=extract(self.train.dataset))
        test = self.test and replace(self.test, dataset=extract(self.test.dataset))
        return replace(self, train=train, test=test)


def read_inputs(source: Any, settings: Settings, test: Any = None, **beside: Any) -> Inputs:
    """`test` stands in for the setting of that name. `beside` is as `read_training` takes it."""
    dataset = read_training(source, settings, **beside)
    assert dataset.labels is not None
    task: Task = Regression()
    y = dataset.labels
    if y.dtype.kind != "f":
        task, y = Classification.of(dataset.labels, settings.positive)
    train, test = Labelled(dataset, y), settings.test if test is None else test
    slips, notes = wild_targets(dataset)
    train = train.without(slips)
    if test is None or settings.assess == "none":
        return Inputs(task, train, None, notes)
    if isinstance(test, tuple):  # (X, y)
        new = read_new(test[0], dataset.schema, labelled=True, y=test[1])
    else:
        new = read_new(test, dataset.schema, labelled=True, labels=settings.labels)
    assert new.labels is not None
    truth = new.labels
    if isinstance(task, Classification):
        task = replace(task, unseen=tuple(sorted(set(truth.tolist()) - set(task.names))))
        codes = {name: code for code, name in enumerate(task.names)}
        truth = np.array([codes[label] for label in truth.tolist()])
    slips, test_notes = wild_targets(new, beside=train.dataset)
    notes += [f"Test file: {note}" for note in new.notes + test_notes]
    notes += findings.shared_rows(dataset.row_keys(), new.row_keys())
    return Inputs(task, train, Labelled(new, truth).without(slips), notes)
