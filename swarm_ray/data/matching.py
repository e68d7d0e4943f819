"""Finds the training data's columns among those of new rows."""

from itertools import product

from swarm_ray.data.names import names_id, names_target, names_text
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import find_spellings, fold_name
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError, counted, did_you_mean, listed


def match_columns(table: RawTable, schema: Schema, needed: list[str]) -> dict[str, int]:
    """Where each training column is in the new table."""
    if table.match_by_role:
        return _match_roles(table, schema, needed)
    found = _match_names(table, schema) if table.has_header else {}
    _refuse_reordered_repeats(table, schema, needed, found)
    target = [place for place, role in table.declared.items() if role == "target"]
    texts = [place for place, name in enumerate(table.names[:100]) if names_text(name)]
    if len(texts) == 1 and not schema.has_header and list(schema.features.values()) == ["text"]:
        # A corpus names no columns, but a table of new texts may.
        labels = [place for place, name in enumerate(table.names[:100]) if names_target(name)]
        found = dict(zip([*schema.features, schema.target], texts + labels, strict=False))
    if not table.has_header or (not schema.has_header and found.keys().isdisjoint(needed)):
        found = _match_order(table, schema, needed, target)
    return found | {schema.target: target[0]} if target else found


def _match_names(table: RawTable, schema: Schema) -> dict[str, int]:
    if table.names == schema.names:
        return {name: place for place, name in enumerate(table.names)}
    if table.omits_zeros:
        return {name: place for place, name in enumerate(table.names[:-1])}
    places = zip(
        schema.names, find_spellings(schema.names, table.names, fold_name).tolist(), strict=True
    )
    # `age` does not stand in for an absent `Age` when the training data had both.
    known = set(schema.names)
    return {
        name: place
        for name, place in places
        if place >= 0 and (table.names[place] == name or table.names[place] not in known)
    }


def _refuse_reordered_repeats(
    table: RawTable, schema: Schema, needed: list[str], found: dict[str, int]
) -> None:
    """Columns that share a name are told apart by their order alone, so that must not change."""
    shared = {name.removesuffix(" (2)") for name in schema.names if name.endswith(" (2)")}
    shared.intersection_update(schema.names)
    repeats = [name for name in needed if name.rsplit(" (", 1)[0] in shared] if shared else []
    places = [found.get(name, -1) for name in schema.features] if repeats else []
    if not found.keys().isdisjoint(repeats) and (places != sorted(places) or -1 in places):
        raise InputError(
            f"{table.source}: the training data has several features called "
            f"{repeats[0].rsplit(' (', 1)[0]!r}, which only their order tells apart; give all its "
            "features in the same order, or train again with distinct names"
        )


def _match_order(
    table: RawTable, schema: Schema, needed: list[str], target: list[int]
) -> dict[str, int]:
    """Without names, the number of columns shows which of them are there."""
    places = [place for place in range(len(table.names)) if place not in target]
    wanted, features, label = set(needed), schema.features, schema.target
    layouts = [
        [] if target else schema.names,
        [name for name in schema.names if name != label],
        list(features),
        [name for name in schema.names if name in wanted],
    ]
    trailing = places[:-1] if places and not any(table.cells(places[-1]).values) else places
    for filled, layout in product((places, trailing), layouts):
        if len(layout) == len(filled):
            return dict(zip(layout, filled, strict=True))
    raise InputError(
        f"{table.source} has {counted(len(table.names), 'column')} and none of the training "
        f"data's names; it needs those names, or the same {len(schema.names):,} columns in the "
        "same order, with or without the target"
    )


def _match_roles(table: RawTable, schema: Schema, needed: list[str]) -> dict[str, int]:
    """Lines of text and folders name no columns."""
    features = schema.features
    by_role = {features[name]: name for name in reversed(needed)}
    by_role["target"] = schema.target
    return {by_role[role]: place for place, role in table.declared.items() if role in by_role}


def own_id_column(table: RawTable, found: dict[str, int]) -> int | None:
    """An id column that the training data did not have."""
    used = set(found.values())
    spare = (place for place in range(min(len(table.names), 100)) if place not in used)
    named = (place for place in spare if names_id(table.names[place]))
    declared = (place for place, role in table.declared.items() if role == "id")
    return next(declared, next(named, None))


def require_columns(
    table: RawTable, names: list[str], found: dict[str, int], schema: Schema
) -> None:
    absent = [name for name in names if name not in found]
    if table.omits_zeros and absent:
        features = schema.features
        if len(table.names) > 1 and found.keys().isdisjoint(features):
            raise InputError(f"{table.source} shares no feature with the training data")
        absent = [name for name in absent if features.get(name) != "number"]
    if absent == [schema.target]:
        raise InputError(
            f"{table.source} has no target column {schema.target!r}; rows to score on need labels"
        )
    if absent:
        spare = [name for name in table.names[:20_000] if name not in found]
        raise InputError(
            f"{table.source} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listed(absent)}{did_you_mean(absent[0], spare)}"
        )
