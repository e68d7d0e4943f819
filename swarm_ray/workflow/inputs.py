"""The training and test rows of a run, read and checked before anything is written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from swarm_ray.assess import design, findings
from swarm_ray.config import Settings
from swarm_ray.config.loading import PATH_SETTINGS
from swarm_ray.data import Dataset, read_new, read_training
from swarm_ray.resampling.folds import join_groups
from swarm_ray.store import storage


@dataclass(frozen=True)
class Rows:
    """A data set with its labels as class codes."""

    dataset: Dataset
    y: np.ndarray
    groups: np.ndarray | None  # rows that stay on one side of every split
    units: np.ndarray  # each row's group, or else its number in the file

    @classmethod
    def of(cls, dataset: Dataset, y: np.ndarray) -> "Rows":
        groups = _groups(dataset)
        return cls(dataset, y, groups, np.arange(len(y)) if groups is None else groups)

    def take(self, rows: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[rows]
        return Rows(self.dataset.take(rows), self.y[rows], groups, self.units[rows])


@dataclass(frozen=True)
class Inputs:
    train: Rows
    test: Rows | None
    classes: list[str]
    unseen_classes: list[str]  # only in the test file; their codes follow those of `classes`
    positive: int | None
    notes: list[str]  # beside those of the training data set

    def fingerprints(self) -> dict[str, str]:
        named = {"data": self.train, "test": self.test}
        return {name: rows.dataset.fingerprint() for name, rows in named.items() if rows}


@contextmanager
def reading(source: str, settings: Settings) -> Iterator[Inputs]:
    """The inputs, for as long as the job lasts: pictures are opened only when they are needed."""
    with local_sources(source, settings) as local:
        yield _read_inputs(*local)


@contextmanager
def local_sources(source: str, settings: Settings) -> Iterator[tuple[str, Settings]]:
    """The source and settings, with each remote file replaced by a local copy."""
    with ExitStack() as copies:
        local = {
            key: copies.enter_context(storage.local_copy(path))
            for key in PATH_SETTINGS
            if (path := getattr(settings, key))
        }
        yield copies.enter_context(storage.local_copy(source)), settings.model_copy(update=local)


def _read_inputs(source: str, settings: Settings) -> Inputs:
    dataset = read_training(source, settings)
    assert dataset.labels is not None
    names, y = np.unique(dataset.labels, return_inverse=True)
    classes = names.tolist()
    positive = design.positive_class(settings.positive, classes, y)
    notes = findings.small_classes(classes, y, settings.folds)
    test, unseen = None, []
    if settings.test and settings.assess != "none":
        new = read_new(settings.test, dataset.schema, labelled=True, labels=settings.labels)
        assert new.labels is not None
        labels = new.labels.tolist()
        unseen = sorted(set(labels) - set(classes))
        codes = {name: code for code, name in enumerate(classes + unseen)}
        test = Rows.of(new, np.array([codes[label] for label in labels]))
        notes += [f"Test file: {note}" for note in new.notes]
        notes += findings.shared_rows(dataset.row_keys(), new.row_keys())
    return Inputs(Rows.of(dataset, y), test, classes, unseen, positive, notes)


def _groups(dataset: Dataset) -> np.ndarray | None:
    """Identical documents or pictures are copies. Identical table rows are just common cases."""
    if dataset.schema.kind == "table":
        return dataset.groups
    keys, twins = np.unique(dataset.row_keys(), return_inverse=True)
    if len(keys) == dataset.n_rows:
        return dataset.groups
    return twins if dataset.groups is None else join_groups(dataset.groups, twins)
