"""What a run would make of a data source."""

from typing import Any

from swarm_ray import features
from swarm_ray.config import Settings
from swarm_ray.data import read_training
from swarm_ray.workflow.inputs import local_sources


def summarise_source(source: str, settings: Settings) -> dict[str, Any]:
    with local_sources(source, settings) as local:
        dataset = features.extract(read_training(*local), settings)
    summary = {**dataset.summary(), "kind": dataset.schema.kind, "notes": dataset.notes}
    if dataset.schema.kind != "table":  # the candidates are terms or patterns, not columns
        summary["features"] = len(features.fit_encoder(dataset, settings)[0].names)
    return summary
