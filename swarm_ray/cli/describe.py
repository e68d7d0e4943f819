"""`inspect` and `config`: what a run would read, and what it would be told."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from swarm_ray.cli.options import AsJson, Data, with_settings, with_settings_of
from swarm_ray.config import Settings
from swarm_ray.config.data import DataOptions
from swarm_ray.config.search import SearchOptions
from swarm_ray.config.writing import to_toml
from swarm_ray.progress.display import printable

_LONGEST_LIST = 40  # of classes or columns; past it, like columns share a line
_LONGEST_RUN = 5  # this few like columns are still shown by name


# Of the search's flags, only --keep changes how a file is read.
@with_settings_of(
    DataOptions, SearchOptions, without=tuple(SearchOptions.model_fields.keys() - {"keep"})
)
def inspect(data: Data, settings: Settings, as_json: AsJson = False) -> None:
    """Show a file's rows, classes and what each column becomes."""
    summary = _summarise(data, settings)
    print(json.dumps(summary, indent=2) if as_json else "\n".join(map(printable, _lines(summary))))


@with_settings
def config(settings: Settings) -> None:
    """Print a commented config file with every setting."""
    print(to_toml(settings), end="")


def _summarise(source: str, settings: Settings) -> dict[str, Any]:
    from swarm_ray import features
    from swarm_ray.data import read_training
    from swarm_ray.features.supervised import preview_encoder
    from swarm_ray.store.sources import local_sources

    with local_sources(source, settings) as local:
        dataset = features.extract(read_training(*local, require_target=False), settings)
    summary = {**dataset.summary(), "kind": dataset.schema.kind, "notes": dataset.notes}
    becomes: dict[str, str] = {}
    if dataset.schema.features:
        encoder = preview_encoder(dataset, settings)
        summary["features"] = len(encoder.names)  # these may be terms or patterns
        for part in encoder.parts:
            becomes |= dict.fromkeys(part.source_columns, part.description)
    for column in summary["columns"]:
        column["becomes"] = becomes.get(column["name"], "")
    return summary


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    shape = f"{summary['rows']:,} rows, {summary['features']:,} features"
    if summary["target"] is None:
        yield f"{shape}, no target yet"
    elif spread := summary["target_range"]:
        kind = "a time to an event" if summary["task"] == "survival" else "a numeric target"
        yield f"{shape}, {kind} in {summary['target']!r}"
        yield "Values: {min:,.7g} to {max:,.7g}, median {median:,.7g}".format(**spread)
    else:
        yield f"{shape}, {summary['classes']:,} classes in {summary['target']!r}"
        counts = [f"{name} ({count:,})" for name, count in summary["class_counts"].items()]
        rest = ", ..." if len(counts) > _LONGEST_LIST else ""
        yield f"Classes: {', '.join(counts[:_LONGEST_LIST])}{rest}"
    yield ""
    rows = list(_column_rows(summary["columns"]))
    width = min(max(len(name) for name, _, _ in rows), 40)
    for name, role, reason in rows:
        yield f"  {name:{width}}  {role:8}  {reason or ''}".rstrip()
    if summary["notes"]:
        yield ""
        yield from summary["notes"]


def _column_rows(columns: list[dict[str, Any]]) -> Iterator[tuple[str, str, str | None]]:
    def kind(column: dict[str, Any]) -> tuple[str, str]:
        return column["role"], "; ".join(filter(None, (column["reason"], column["becomes"])))

    if len(columns) <= _LONGEST_LIST:
        yield from ((column["name"], *kind(column)) for column in columns)
        return
    for (role, reason), alike in groupby(sorted(columns, key=kind), kind):
        names = [column["name"] for column in alike]
        if len(names) > _LONGEST_RUN:
            names = [f"{names[0]} and {len(names) - 1:,} more"]
        yield from ((name, role, reason) for name in names)
