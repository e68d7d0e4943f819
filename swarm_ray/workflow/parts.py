"""The job is done once on all training rows, and again on each outer split. Each is a part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from swarm_ray import features
from swarm_ray.assess import design
from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.selection import Problem
from swarm_ray.workflow.inputs import Inputs, Rows

COPIES = 3  # of its matrix that a part takes: as encoded, as scored, and while it is ranked


@dataclass(frozen=True)
class Part:
    name: str
    y: np.ndarray
    groups: np.ndarray | None
    encoder: features.Encoder
    matrix: FeatureMatrix
    keep: list[int]
    held_out: Rows | None

    def problem(self, positive: int | None = None) -> Problem:
        return Problem(
            self.name,
            self.matrix,
            self.y,
            self.groups,
            keep=self.keep,
            positive=1 if positive is None else positive,
            protect_small_classes=design.is_skewed(self.y),
        )

    def names(self, features: np.ndarray) -> list[str]:
        names = self.encoder.names
        return [names[feature] for feature in features]


class Parts:
    """Each has an encoder fitted on its own training rows alone. Outer ones are made on demand."""

    def __init__(self, inputs: Inputs, settings: Settings, engine: Engine) -> None:
        self._settings = settings
        self.splits = design.outer_splits(
            settings, inputs.train.y, inputs.train.groups, settings.seed
        )
        if any(len(np.unique(inputs.train.y[inside])) < 2 for inside, _ in self.splits):
            raise InputError(
                "an outer split leaves only one class to learn from: each of two classes needs "
                "at least two distinct rows or groups (or pass --assess none)"
            )
        extract = partial(features.extract, options=settings, map_tasks=engine.map)
        self._train = replace(inputs.train, dataset=extract(inputs.train.dataset))
        test = replace(inputs.test, dataset=extract(inputs.test.dataset)) if inputs.test else None
        final = self._encode("final", self._train, test)
        self.notes = self._train.dataset.notes
        self.final = replace(final, keep=sorted(set(map(final.encoder.find, settings.keep))))

    def outer(self) -> Iterator[Part]:
        return map(self._outer_part, range(len(self.splits)))

    def wave_sizes(self, memory: int) -> list[int]:
        """How many parts to work on at a time, so that their matrices fit in `memory` bytes."""
        total = 1 + len(self.splits)
        at_once = max(memory // (COPIES * self.final.matrix.n_bytes), 1)
        return [len(wave) for wave in np.array_split(range(total), -(-total // at_once))]

    def _outer_part(self, number: int) -> Part:
        inside, outside = map(self._train.take, self.splits[number])
        part = self._encode(f"outer-{number + 1}", inside, outside)
        # A rare kept term may be missing from the vocabulary of fewer rows.
        names, kept = part.encoder.names, self.final.names(np.array(self.final.keep))
        return replace(part, keep=[names.index(name) for name in kept if name in names])

    def _encode(self, name: str, rows: Rows, held_out: Rows | None) -> Part:
        encoder, matrix = features.fit_encoder(rows.dataset, self._settings)
        return Part(name, rows.y, rows.groups, encoder, matrix, [], held_out)
