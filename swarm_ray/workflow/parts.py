"""The job is done once on all training rows, and again on each outer split. Each is a part."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from swarm_ray import features
from swarm_ray.assess import design
from swarm_ray.config import Settings
from swarm_ray.data import Schema
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.selection import Problem
from swarm_ray.workflow.inputs import Inputs, Rows


@dataclass(frozen=True)
class Part:
    name: str
    y: np.ndarray
    groups: np.ndarray | None
    schema: Schema
    notes: list[str]
    encoder: features.Encoder
    matrix: FeatureMatrix
    keep: list[int]
    held_out: Rows | None

    @classmethod
    def of(cls, name: str, rows: Rows, *rest: Any) -> "Part":
        """Without the raw rows, which would be one more copy of the data for each outer fold."""
        return cls(name, rows.y, rows.groups, rows.dataset.schema, rows.dataset.notes, *rest)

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


def encode_parts(inputs: Inputs, settings: Settings, engine: Engine) -> list[Part]:
    """The final part first. Each has an encoder fitted on its own training rows alone."""
    extract = partial(features.extract, options=settings, map_tasks=engine.map)
    train = replace(inputs.train, dataset=extract(inputs.train.dataset))
    test = replace(inputs.test, dataset=extract(inputs.test.dataset)) if inputs.test else None
    encoder, matrix = features.fit_encoder(train.dataset, settings)
    keep = sorted({encoder.find(name) for name in settings.keep})
    parts = [Part.of("final", train, encoder, matrix, keep, test)]
    kept_names = parts[0].names(np.array(keep))
    splits = design.outer_splits(settings, train.y, train.groups, settings.seed)
    for number, (inside, outside) in enumerate(splits, start=1):
        rows = train.take(inside)
        if len(np.unique(rows.y)) < 2:
            raise InputError(
                "an outer split leaves only one class to learn from: each of two classes needs "
                "at least two distinct rows or groups (or pass --assess none)"
            )
        encoder, matrix = features.fit_encoder(rows.dataset, settings)
        # A rare kept term may be missing from the vocabulary of fewer rows.
        keep = [encoder.names.index(name) for name in kept_names if name in encoder.names]
        parts.append(Part.of(f"outer-{number}", rows, encoder, matrix, keep, train.take(outside)))
    return parts
