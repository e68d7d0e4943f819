"""Reads test and prediction rows, matching their columns to those of the training data."""

from collections.abc import Collection
from itertools import compress, product
from typing import Any

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data.cells import Cells
from swarm_ray.data.cleaning import (
    labelled_rows,
    mark_missing_numbers,
    read_amounts,
    read_dates,
    read_numbers,
)
from swarm_ray.data.dataset import Dataset, take_columns
from swarm_ray.data.formats import ReadRequest, read_table
from swarm_ray.data.formats.memory import read_vector
from swarm_ray.data.joining import join_labels
from swarm_ray.data.names import names_id, names_target, names_text
from swarm_ray.data.numerals import DecimalMark
from swarm_ray.data.row_facts import read_times, read_weights, without_weightless
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import blank_missing, find_spellings, fold, fold_name, tidy
from swarm_ray.data.table import RawTable, counted, listed
from swarm_ray.data.target import read_labels
from swarm_ray.errors import InputError, did_you_mean


def read_new(
    source: Any,
    schema: Schema,
    *,
    needed: Collection[str] | None = None,
    labelled: bool,
    labels: str | None = None,
    y: Any = None,
) -> Dataset:
    """Rows from a path, a data frame, a 2-D array or a list of texts.

    Only the `needed` columns must exist; by default, every feature. With `labelled`, rows without
    a label or of weight 0 are left out, and weights and times are read if their columns are there.
    Without it every row is kept, and `labels` is None unless there is a target column, which is
    then strings for either task, empty where a row has no label.
    """
    features = schema.features
    if needed is not None:
        features = {name: features[name] for name in needed}
    table = read_table(
        source, ReadRequest(schema.options, schema, list(features), labelled and y is None)
    )
    found = match_columns(table, schema, list(features))
    labels = labels or (schema.options.labels if labelled and schema.target not in found else None)
    if y is not None:
        table = table.with_column(schema.target, read_vector(y, "y", table.n_rows), "target")
        found[schema.target] = len(table.names) - 1
    elif labels:
        table = join_labels(table, labels, schema.options)
        found[schema.target] = len(table.names) - 1
    require_columns(table, [*features, *([schema.target] if labelled else [])], found, schema)

    weight = found.get(schema.column_with("weight") or "") if labelled else None
    time_name = schema.column_with("time") or ""
    time = found.get(time_name) if labelled else None
    options, usual = _number_options(schema)
    if weight is not None:
        table = without_weightless(table, weight, options, usual)
    truth = None
    if schema.target in found:
        table, truth = _read_target(table, found[schema.target], schema, labelled)
    weights = None if weight is None else read_weights(table, weight, options, usual)
    order = schema.date_orders.get(time_name)
    times = None if time is None else read_times(table, time, options, order)[0]
    mark_missing_numbers(table, schema.options.file)
    numeric = [name for name, role in features.items() if role in ("number", "date")]
    cells = {
        name: _read_cells(table, found[name], role, schema)
        for name, role in features.items()
        if role != "number"
    }
    block = _read_block(table, [found.get(name, -1) for name in numeric], numeric, schema)
    _note_new_values(table, cells, schema)
    _note_empty_columns(table, block, numeric)
    id_position = found.get(schema.id_column or "", own_id_column(table, found))
    return Dataset(
        schema,
        block,
        positions={name: position for position, name in enumerate(numeric)},
        cells=cells,
        labels=truth,
        weights=weights,
        times=times,
        source_rows=table.source_rows,
        identifiers=None if id_position is None else table.identifiers(id_position),
        id_name=None if id_position is None else table.names[id_position],
        notes=table.notes,
    )


def _read_target(
    table: RawTable, position: int, schema: Schema, labelled: bool
) -> tuple[RawTable, np.ndarray]:
    """Rows to predict may have anything there, so theirs is only passed on, as it is written."""
    if not labelled and not schema.classes:
        return table, table.cells(position).strings(str)
    values: Cells | np.ndarray
    if schema.classes:
        values = read_labels(table, position, schema.classes)
    else:
        values, unit = read_amounts(table, position, *_number_options(schema))
        _check_unit(table, position, unit, schema.units.get(schema.target))
    if labelled and (rows := labelled_rows(table, values)) is not None:
        table, values = table.take(rows), values.take(rows)
    if isinstance(values, np.ndarray):
        if not len(values):
            raise InputError(f"{table.source} has no value of {schema.target!r} to score on")
        return table, values
    if labelled:
        _check_labels(table, values.compact(), schema)
    return table, values.compact().strings(str)


def _number_options(schema: Schema) -> tuple[FileOptions, DecimalMark | None]:
    """These rows may be saved another way, so a stated mark only settles what they leave open."""
    usual = schema.options.file.decimal or schema.decimal
    return schema.options.file.model_copy(update={"decimal": None}), usual


def _check_unit(table: RawTable, position: int, unit: str, known: str | None) -> None:
    if unit and known and fold(unit) != fold(known):
        why = f"the unit is {unit!r}, but the training data's was {known!r}; convert it"
        raise table.error_at(position, 0, why)


def _check_labels(table: RawTable, labels: Cells, schema: Schema) -> None:
    known = set(schema.classes)
    unseen = sorted(label for label in labels.values if label not in known)
    if len(unseen) == len(labels.values):
        raise InputError(
            f"{table.source} has none of the training labels ({listed(schema.classes)}); "
            f"it has {listed(unseen) or 'no labels'}"
        )
    if unseen:
        rows = np.count_nonzero(~labels.where(known.__contains__))
        table.notes.append(
            f"{table.source} has {counted(int(rows), 'row')} with a label that the training data "
            f"lacks ({listed(unseen)}); no model can get those right."
        )


def _note_new_values(table: RawTable, columns: dict[str, Cells], schema: Schema) -> None:
    """`M` where the training data had `male` would otherwise spoil predictions unseen."""
    for name in filter(schema.levels.__contains__, columns):
        cells = columns[name]
        is_new = find_spellings(cells.values, schema.levels[name]) < 0
        if rows := int(cells.counts()[is_new].sum()):
            table.notes.append(
                f"{table.source} has {counted(rows, 'row')} whose {name!r} is new to the model "
                f"({listed(list(compress(cells.values, is_new)))}); "
                f"it knows {listed(schema.levels[name])}."
            )


def _note_empty_columns(table: RawTable, block: Any, names: list[str]) -> None:
    if isinstance(block, np.ndarray):
        gaps = np.flatnonzero(np.isnan(block[0]))
        if empty := [names[index] for index in gaps[np.isnan(block[:, gaps]).all(axis=0)]]:
            table.notes.append(f"{table.source} has no value in any row for {listed(empty)}.")


def _read_cells(table: RawTable, position: int, role: str, schema: Schema) -> Cells:
    cells = table.cells(position)
    if role in ("text", "image"):
        return cells
    return blank_missing(cells.compact(), schema.options.file.missing).map(tidy)


def _read_block(table: RawTable, positions: list[int], names: list[str], schema: Schema) -> Any:
    """These columns as numbers, stored as the training data's were. Position -1 is all zeros."""
    options, usual = _number_options(schema)
    dates = {name for name, role in schema.features.items() if role == "date"}
    parsed = {}
    for index, (name, position) in enumerate(zip(names, positions, strict=True)):
        if name in dates:
            parsed[index], _ = read_dates(table, position, options, schema.date_orders.get(name))
        elif position in table.strings:
            parsed[index], unit = read_numbers(table, position, options, usual)
            _check_unit(table, position, unit, schema.units.get(name))
    if table.is_sparse:
        padded = table.numbers.copy()
        padded.resize(table.n_rows, len(table.names) + 1)
        block = padded[:, positions]
        if schema.sparse and not parsed:
            return block
        block = block.toarray()
    else:
        block = take_columns(table.numbers, np.array(positions, dtype=np.intp))
    for index, column in parsed.items():
        block[:, index] = column
    if not schema.sparse:
        return block
    from scipy.sparse import csr_matrix

    return csr_matrix(block)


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
