"""What a run would make of a data source."""

from contextlib import ExitStack
from typing import Any

from swarm_ray import features
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
from swarm_ray.jobs import storage


def summarise_source(source: str, options: DataOptions) -> dict[str, Any]:
    with ExitStack() as copies:
        labels = options.labels and copies.enter_context(storage.local_copy(options.labels))
        options = options.model_copy(update={"labels": labels})
        dataset = read_training(copies.enter_context(storage.local_copy(source)), options)
        summary = {**dataset.summary(), "kind": dataset.schema.kind, "notes": dataset.notes}
        if dataset.schema.kind != "table":  # the candidates are terms or patterns, not columns
            encoder, _ = features.fit_encoder(features.extract(dataset, options), options)
            summary["features"] = len(encoder.names)
    return summary
