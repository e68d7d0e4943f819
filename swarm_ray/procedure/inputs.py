"""The training and test rows of a job, with their target encoded."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from swarm_ray import features
from swarm_ray.config import Settings
from swarm_ray.data import Dataset, read_new, read_training
from swarm_ray.data.costs import PriceList, read_costs
from swarm_ray.errors import InputError
from swarm_ray.features.textures import MapTasks
from swarm_ray.features.wild import wild_cells, wild_notes, wild_targets
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure import findings
from swarm_ray.tasks import Classification, Regression, Survival, Target, Task
from swarm_ray.tasks.follow_up import signed_times
from swarm_ray.tasks.numeric_losses import loss_named


@dataclass(frozen=True)
class Labelled:
    dataset: Dataset
    target: Target
    fingerprint_as_read: str | None = None  # where rows were left out after reading

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.dataset.take(rows), self.target.take(rows))

    def without(self, rows: np.ndarray) -> "Labelled":
        if not len(rows):
            return self
        kept = self.take(np.delete(np.arange(len(self.target)), rows))
        return replace(kept, fingerprint_as_read=self.fingerprint())

    def per_exposure(self) -> "Labelled":
        """Rates, weighted by exposure. For Poisson's loss that is the same as an offset."""
        if (exposures := self.dataset.exposures) is None:
            return self
        return replace(self, target=self.target.per(exposures))

    def fingerprint(self) -> str:
        return self.fingerprint_as_read or self.dataset.fingerprint()


@dataclass(frozen=True)
class Inputs:
    train: Labelled
    test: Labelled | None
    notes: list[str]  # beside those of the training data set
    prices: PriceList | None = None

    @property
    def task(self) -> Task:
        return self.train.target.task

    def with_task(self, task: Task) -> "Inputs":
        def changed(rows: Labelled) -> Labelled:
            return replace(rows, target=replace(rows.target, task=task))

        return replace(self, train=changed(self.train), test=self.test and changed(self.test))

    def with_sample_size(self, settings: Settings) -> Settings:
        """Where memory set the size of a sample, a resume must take the same, wherever it runs."""
        return settings.model_copy(update={"max_rows": self.train.dataset.schema.options.max_rows})

    def fingerprints(self) -> dict[str, str]:
        named = {"data": self.train, "test": self.test, "costs": self.prices}
        return {name: rows.fingerprint() for name, rows in named.items() if rows}

    def with_limits(
        self, problem: Problem, encoder: features.Encoder, keep: list[int], settings: Settings
    ) -> Problem:
        """With its kept features, and the cost of the encoder's features if they have prices."""
        if self.prices is None:
            return replace(problem, keep=keep)
        columns = encoder_columns(encoder)
        is_whole = [name in self.train.dataset.schema.whole_columns for name in columns]
        cost = self.prices.cost([[name] for name in columns], is_whole, keep, settings)
        return replace(problem, keep=cost.whole(np.array(keep, np.intp)).tolist(), cost=cost)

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


def encoder_columns(encoder: features.Encoder) -> list[str]:
    """The column that each feature is made from. A text's terms all come from one."""
    by_part = (np.broadcast_to(part.source_columns, len(part.names)) for part in encoder.parts)
    return np.concatenate(list(by_part)).tolist()


def read_inputs(
    source: Any, settings: Settings, test: Any = None, costs: Any = None, **beside: Any
) -> Inputs:
    """`test` and `costs` stand in for those settings. `beside` is as `read_training` takes it."""
    dataset = read_training(source, settings, **beside)
    costs = settings.costs if costs is None else costs
    prices = read_costs(costs, settings.budget, dataset.schema.names)
    train = Labelled(dataset, target_of(_task_of(dataset, settings), dataset, "the data"))
    test = settings.test if test is None else test
    slips, notes = wild_targets(dataset, train.target)
    train, as_written = train.without(slips).per_exposure(), train.target
    if test is None or settings.assess == "none":
        return Inputs(train, None, notes, prices)
    if isinstance(test, tuple):  # (X, y)
        new = read_new(test[0], dataset.schema, labelled=True, y=test[1])
    else:
        new = read_new(test, dataset.schema, labelled=True, labels=settings.labels)
    tested = Labelled(new, target_of(as_written.task, new, "the test data"))
    slips, test_notes = wild_targets(new, tested.target, beside=as_written)
    notes += [f"Test file: {note}" for note in new.notes + test_notes]
    notes += findings.shared_rows(dataset.row_keys(), new.row_keys())
    inputs = Inputs(train, tested.without(slips).per_exposure(), notes, prices)
    return inputs.with_task(tested.target.task)


def _task_of(dataset: Dataset, settings: Settings) -> Task:
    assert dataset.labels is not None
    if dataset.schema.classes:
        return Classification.of(dataset.labels, settings.positive)[0]
    if dataset.events is not None:
        return Survival.of(dataset.labels, dataset.events, settings.horizon)
    return Regression(loss_named(*settings.loss_and_parameter))


def target_of(task: Task, dataset: Dataset, source: str) -> Target:
    assert dataset.labels is not None
    task, y = task.encode(dataset.labels)
    is_refused, why = task.refusal(y)
    if is_refused.any():
        first = int(is_refused.argmax())
        row = 1 + (first if dataset.source_rows is None else dataset.source_rows[first])
        raise InputError(f"{source}, row {row:,}: {dataset.schema.target!r} is {y[first]:g}; {why}")
    if dataset.events is not None:
        if not dataset.events.any():
            raise InputError(f"{source} has no events: every row is censored; check --event")
        y = signed_times(y, dataset.events)
    return Target(task, y, dataset.weights)
