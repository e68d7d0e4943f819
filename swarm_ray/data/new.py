"""Reads test and prediction rows with the column types of the training data."""

from collections.abc import Collection
from itertools import compress
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells
from swarm_ray.data.dataset import Dataset, take_columns
from swarm_ray.data.formats import Request, read_table
from swarm_ray.data.joining import join_labels
from swarm_ray.data.matching import match_columns, own_id_column, require_columns
from swarm_ray.data.rows import labelled_rows, mark_missing_numbers
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import blank_missing, find_spellings, fold, tidy
from swarm_ray.data.table import Table, counted, listed
from swarm_ray.data.target import read_labels
from swarm_ray.data.values import read_dates, read_numbers
from swarm_ray.errors import InputError


def read_new(
    source: Any,
    schema: Schema,
    *,
    needed: Collection[str] | None = None,
    labelled: bool,
    labels: str | None = None,
) -> Dataset:
    """Rows from a path, a data frame, a 2-D array or a list of texts.

    Only the `needed` columns must exist; by default, every feature. With `labelled`, rows without
    a label are left out. Without it every row is kept, and `labels` is None unless there is a
    target column, in which a row without a label is the empty string.
    """
    features = schema.features
    if needed is not None:
        features = {name: features[name] for name in needed}
    table = read_table(source, Request(schema.options, schema, list(features), labelled))
    found = match_columns(table, schema, list(features))
    labels = labels or (schema.options.labels if labelled and schema.target not in found else None)
    if labels:
        table = join_labels(table, labels, schema.options)
        found[schema.target] = len(table.names) - 1
    require_columns(table, [*features, *([schema.target] if labelled else [])], found, schema)

    classes = None
    if schema.target in found:
        classes = read_labels(table, found[schema.target], schema.classes)
        if labelled:
            if (rows := labelled_rows(table, classes)) is not None:
                table, classes = table.take(rows), classes.take(rows).compact()
            _check_labels(table, classes, schema)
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
        labels=None if classes is None else classes.strings(str),
        identifiers=None if id_position is None else table.identifiers(id_position),
        id_name=None if id_position is None else table.names[id_position],
        notes=table.notes,
    )


def _check_labels(table: Table, labels: Cells, schema: Schema) -> None:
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


def _note_new_values(table: Table, columns: dict[str, Cells], schema: Schema) -> None:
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


def _note_empty_columns(table: Table, block: Any, names: list[str]) -> None:
    if isinstance(block, np.ndarray):
        gaps = np.flatnonzero(np.isnan(block[0]))
        if empty := [names[index] for index in gaps[np.isnan(block[:, gaps]).all(axis=0)]]:
            table.notes.append(f"{table.source} has no value in any row for {listed(empty)}.")


def _read_cells(table: Table, position: int, role: str, schema: Schema) -> Cells:
    cells = table.cells(position)
    if role in ("text", "image"):
        return cells
    return blank_missing(cells.compact(), schema.options.file.missing).map(tidy)


def _read_block(table: Table, positions: list[int], names: list[str], schema: Schema) -> Any:
    """These columns as numbers, stored as the training data's were. Position -1 is all zeros."""
    # These rows may be saved another way, so a stated mark only settles what they leave open.
    usual = schema.options.file.decimal or schema.decimal
    options = schema.options.file.model_copy(update={"decimal": None})
    dates = {name for name, role in schema.features.items() if role == "date"}
    parsed = {}
    for index, (name, position) in enumerate(zip(names, positions, strict=True)):
        if name in dates:
            parsed[index], _ = read_dates(table, position, options, schema.date_orders.get(name))
        elif position in table.strings:
            parsed[index], unit = read_numbers(table, position, options, usual)
            if unit and fold(unit) != fold(known := schema.units.get(name, unit)):
                why = f"the unit is {unit!r}, but the training data's was {known!r}; convert it"
                raise table.error_at(position, 0, why)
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
