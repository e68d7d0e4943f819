"""Reads test and prediction rows as the training data was read."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple, get_args

import numpy as np

from swarm_ray.config.data import FileOptions
from swarm_ray.data import dates, numerals
from swarm_ray.data.cells import Cells
from swarm_ray.data.cleaning import (
    infinity_notes,
    is_filled,
    labelled_rows,
    mark_missing_numbers,
    read_amounts,
    read_dates,
    read_durations,
    read_numbers,
    stray_notes,
)
from swarm_ray.data.dataset import Dataset, take_columns
from swarm_ray.data.events import read_events, split_structured, with_known_events
from swarm_ray.data.formats import (
    Batches,
    ReadRequest,
    fitting_in_memory,
    gather,
    open_table,
    read_table,
)
from swarm_ray.data.formats.header import is_value
from swarm_ray.data.formats.memory import read_vector
from swarm_ray.data.joining import join_labels
from swarm_ray.data.matching import match_columns, own_id_column, require_columns
from swarm_ray.data.numerals import DecimalMark
from swarm_ray.data.row_facts import read_exposures, read_times, read_weights, without_weightless
from swarm_ray.data.schema import MOST_LEVELS, Role, Schema
from swarm_ray.data.spelling import blank_missing, find_spellings, fold, tidy
from swarm_ray.data.table import RawTable
from swarm_ray.data.target import read_labels
from swarm_ray.errors import InputError, counted, listed

_DRIFT_ALONE = "so this is its drift alone"
_OF_THE_TARGET: tuple[Role, Role] = ("event", "exposure")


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
    features = _needed_features(schema, needed)
    table = read_table(
        source, ReadRequest(schema.options, schema, list(features), labelled and y is None)
    )
    found = match_columns(table, schema, list(features))
    labels = labels or (schema.options.labels if labelled and schema.target not in found else None)
    table, event = _with_target(table, found, schema, labels, y), schema.column_with("event")
    outcome = filter(None, [schema.target, event, schema.column_with("exposure")])
    require_columns(table, [*features, *(outcome if labelled else [])], found, schema)
    return _Reader(schema, features, found, labelled).read(table)


def _with_target(
    table: RawTable, found: dict[str, int], schema: Schema, labels: str | None, y: Any
) -> RawTable:
    """With a target that was given beside the rows, if one was. `found` gains its place."""
    event = schema.column_with("event")
    if event and (follow_up := split_structured(y)) is not None:
        table = table.with_column(event, read_vector(follow_up[0], "y", table.n_rows), "event")
        found[event], y = len(table.names) - 1, follow_up[1]
    if y is not None:
        table = table.with_column(schema.target, read_vector(y, "y", table.n_rows), "target")
        found[schema.target] = len(table.names) - 1
    elif labels:
        table = join_labels(table, labels, schema.options)
        found[schema.target] = len(table.names) - 1
        found |= {event: table.names.index(event)} if event in table.names else {}
    return table


def stream_new(source: Any, schema: Schema, needed: Collection[str]) -> Iterator[Dataset]:
    """Rows to predict, as `read_new` gives them, but a batch at a time where the format allows.

    A batch's notes cover all the rows so far.
    """
    features, reader = _needed_features(schema, needed), None
    with fitting_in_memory(source):
        request = ReadRequest(schema.options, schema, list(features), labelled=False)
        for batch, found in _matched(Batches.of(open_table(source, request)), schema, features):
            reader = reader or _Reader(schema, features, found, labelled=False)
            yield reader.read(batch)


class Outcomes(NamedTuple):
    """What happened to those rows of a batch that have a label, and a weight above 0."""

    rows: np.ndarray  # their places in the batch
    labels: np.ndarray
    weights: np.ndarray | None
    events: np.ndarray | None
    exposures: np.ndarray | None
    by: Cells | None


def stream_with_outcomes(
    source: Any,
    schema: Schema,
    needed: Collection[str],
    by: str | None = None,
    labels: str | None = None,
    y: Any = None,
) -> Iterator[tuple[Dataset, Outcomes | None]]:
    """As `stream_new`, for rows to score. A target beside them makes them one batch.

    Empty rows are left out, and `source_rows` are places in the whole file.
    """
    features, reader = _needed_features(schema, needed), None
    has_outcomes, n_read = False, 0
    of_target = list(filter(None, [schema.target, *map(schema.column_with, _OF_THE_TARGET)]))
    with fitting_in_memory(source):
        request = ReadRequest(schema.options, schema, list(features), labelled=False, by=by)
        opened = open_table(source, request)
        opened = opened if y is None and not labels else gather(opened, request)
        for batch, found in _matched(Batches.of(opened), schema, features):
            table = _with_target(batch, found, schema, labels, y)
            # In a table of the features alone, an empty row may be one whose values are missing.
            rows = np.flatnonzero(is_filled(table) | (len(table.names) <= len(features)))
            places, n_read = n_read + rows, n_read + table.n_rows
            if not len(rows):
                continue
            table = table.take(rows) if len(rows) < table.n_rows else table
            group = (found[by] if by in found else table.find(by, "--by")) if by else None
            absent = [name for name in of_target if name not in found]
            outcomes = None if absent else _read_outcomes(table, schema, found, group)
            others = {name: at for name, at in found.items() if name not in of_target}
            reader = reader or _Reader(schema, features, others, labelled=False)
            dataset = replace(reader.read(table), source_rows=places)
            dataset.notes.extend(_absence_notes(table.source, schema, found, absent))
            has_outcomes = has_outcomes or outcomes is not None
            if not (absent or has_outcomes):
                dataset.notes.append(
                    f"{table.source} has no value of {schema.target!r} to score on, {_DRIFT_ALONE}."
                )
            yield dataset, outcomes
    if reader is None:
        raise InputError(f"{table.source} has only empty rows")


def _absence_notes(
    source: str, schema: Schema, found: dict[str, int], of_target: list[str]
) -> Iterator[str]:
    if of_target:
        yield f"{source} has no column {listed(of_target)} to score on, {_DRIFT_ALONE}."
        return
    weight, group = schema.column_with("weight"), schema.column_with("group")
    if weight and weight not in found:
        yield f"{source} has no column {weight!r}, so every row counts the same."
    if group and group not in found:
        yield f"{source} has no column {group!r}, so the intervals take its rows as independent."


def _read_outcomes(
    table: RawTable, schema: Schema, found: dict[str, int], by: int | None
) -> Outcomes | None:
    """Unlike a whole file, a batch may well have no row to score."""
    roles: tuple[Role, ...] = ("weight", *_OF_THE_TARGET)
    weight, event, exposure = (found.get(schema.column_with(role) or "") for role in roles)
    table, marks = replace(table, notes=[]), _number_options(schema)
    labels = _read_truth(table, found[schema.target], schema)
    events = None if event is None else read_events(table, event)
    rows = labelled_rows(table, labels)
    rows = np.arange(table.n_rows) if rows is None else rows
    if events is not None:
        rows = rows[~np.isnan(events[rows])]
    if weight is not None:
        rows = rows[read_amounts(table, weight, *marks)[0][rows] != 0]
    if not len(rows):
        return None
    table = table.take(rows) if len(rows) < table.n_rows else table
    return Outcomes(
        rows,
        labels.take(rows).strings() if isinstance(labels, Cells) else labels[rows],
        None if weight is None else read_weights(table, weight, *marks),
        None if events is None else events[rows] == 1,
        None if exposure is None else read_exposures(table, exposure, *marks),
        None if by is None else blank_missing(table.cells(by).compact()).map(tidy),
    )


def _matched(
    batches: Batches, schema: Schema, features: dict[str, Role]
) -> Iterator[tuple[RawTable, dict[str, int]]]:
    """Each batch, with the places of the training data's columns in it."""
    found, shown = None, dict[int, Any]()
    for batch in batches:
        if found is None:
            found = match_columns(batch, schema, list(features))
            require_columns(batch, list(features), found, schema)
        for name, role in features.items():
            if found.get(name) in batch.strings and found[name] not in shown:
                shown |= _convention(batch, batches, found[name], role)
        yield replace(batch, shown=shown), found


def _needed_features(schema: Schema, needed: Collection[str] | None) -> dict[str, Role]:
    return schema.features if needed is None else {name: schema.features[name] for name in needed}


def _convention(batch: RawTable, batches: Batches, position: int, role: Role) -> dict[int, Any]:
    """Where a batch holds a value such as 1,234 or 01/02/2024, the whole column settles it."""
    if role not in ("number", "date") or batches.most_rows == batch.n_rows:
        return {}
    is_date = role == "date"
    is_ambiguous = dates.is_ambiguous if is_date else numerals.is_ambiguous
    shown_by = dates.shown_order if is_date else numerals.shown_mark

    def values(table: RawTable) -> list[str]:
        spelled = map(str.strip, table.cells(position).values)
        return [value if is_date else re.sub(r"\s\D+$", "", value) for value in spelled]  # no unit

    if not any(map(is_ambiguous, values(batch))):
        return {}
    return {position: next(filter(None, map(shown_by, map(values, batches))), None)}


class _Reader:
    """Reads tables with the same columns, and adds up what there is to say about them."""

    def __init__(
        self, schema: Schema, features: dict[str, Role], found: dict[str, int], labelled: bool
    ) -> None:
        self._schema, self._features, self._found, self._labelled = (
            schema,
            features,
            found,
            labelled,
        )
        self._numeric = [name for name, role in features.items() if role in ("number", "date")]
        self._infinite = 0
        self._new_values: dict[str, Counter[str]] = defaultdict(Counter)
        self._strays: dict[str, Counter[str]] = defaultdict(Counter)
        self._empty = np.arange(len(self._numeric))

    def read(self, table: RawTable) -> Dataset:
        schema, found, numeric = self._schema, self._found, self._numeric
        time_name = schema.column_with("time") or ""
        time = found.get(time_name) if self._labelled else None
        weight = found.get(schema.column_with("weight") or "") if self._labelled else None
        group = found.get(schema.column_with("group") or schema.options.group or "")
        options, usual = _number_options(schema)
        if weight is not None:
            table = without_weightless(table, weight, options, usual)
        event, exposure = (found.get(schema.column_with(role) or "") for role in _OF_THE_TARGET)
        if event is not None and self._labelled:
            table = with_known_events(table, event)
        truth = events = exposures = None
        if schema.target in found:
            table, truth = _read_target(table, found[schema.target], schema, self._labelled)
        if event is not None:  # like their target, that of rows to predict is only passed on
            events = (
                read_events(table, event) == 1 if self._labelled else table.cells(event).strings()
            )
        if exposure is not None:
            exposures = read_exposures(table, exposure, options, usual, not self._labelled)
        weights = None if weight is None else read_weights(table, weight, options, usual)
        order = schema.date_orders.get(time_name)
        times = None if time is None else read_times(table, time, options, order)[0]
        self._infinite += mark_missing_numbers(table, schema.options.file)
        cells = {
            name: _read_cells(table.cells(found[name]), name, schema)
            for name, role in self._features.items()
            if role != "number"
        }
        block = _read_block(table, [found.get(name, -1) for name in numeric], numeric, schema)
        for name, values in table.strays.items():
            self._strays[name] += values
        id_position = found.get(schema.id_column or "", own_id_column(table, found))
        return Dataset(
            schema,
            block,
            positions={name: position for position, name in enumerate(numeric)},
            cells=cells,
            labels=truth,
            group_values=None if group is None else table.identifiers(group),
            weights=weights,
            times=times,
            events=events,
            exposures=exposures,
            source_rows=table.source_rows,
            identifiers=None if id_position is None else table.identifiers(id_position),
            id_name=None if id_position is None else table.names[id_position],
            notes=[
                *table.notes,
                *infinity_notes(self._infinite, table.source),
                *stray_notes(self._strays, table.source),
                *self._note_new_values(table.source, cells),
                *self._note_empty_columns(table.source, block),
            ],
        )

    def _note_new_values(self, source: str, columns: dict[str, Cells]) -> Iterator[str]:
        """`M` where the training data had `male` would otherwise spoil predictions unseen."""
        for name in filter(self._schema.levels.__contains__, columns):
            cells, levels, new = columns[name], self._schema.levels[name], self._new_values[name]
            is_new = find_spellings(cells.values, levels) < 0
            counts = zip(
                compress(cells.values, is_new), cells.counts()[is_new].tolist(), strict=True
            )
            new.update(dict(counts))
            if new.total() and len(levels) < MOST_LEVELS:
                yield (
                    f"{source} has {counted(new.total(), 'row')} whose {name!r} is new to the "
                    f"model ({listed(list(new))}); it knows {listed(levels)}."
                )

    def _note_empty_columns(self, source: str, block: Any) -> Iterator[str]:
        if isinstance(block, np.ndarray):
            suspects = self._empty[np.isnan(block[0, self._empty])]
            self._empty = suspects[np.isnan(block[:, suspects]).all(axis=0)]
            if empty := [self._numeric[index] for index in self._empty]:
                yield f"{source} has no value in any row for {listed(empty)}."


def _read_target(
    table: RawTable, position: int, schema: Schema, labelled: bool
) -> tuple[RawTable, np.ndarray]:
    """Rows to predict may have anything there, so theirs is only passed on, as it is written."""
    is_read = labelled or schema.classes
    values = _read_truth(table, position, schema) if is_read else table.cells(position)
    if labelled and (rows := labelled_rows(table, values)) is not None:
        table, values = table.take(rows), values.take(rows)
    if isinstance(values, np.ndarray):
        if not len(values):
            raise InputError(f"{table.source} has no value of {schema.target!r} to score on")
        return table, values
    if labelled:
        table.notes.extend(check_labels(table.source, values.compact(), schema))
    return table, values.compact().strings(str)


def _read_truth(table: RawTable, position: int, schema: Schema) -> Cells | np.ndarray:
    if schema.classes:
        return read_labels(table, position, schema.classes)
    values, unit = read_amounts(table, position, *_number_options(schema))
    _check_unit(table, position, unit, schema.units.get(schema.target))
    return values


def _number_options(schema: Schema) -> tuple[FileOptions, DecimalMark | None]:
    """These rows may be saved another way, so a stated mark only settles what they leave open."""
    usual = schema.options.file.decimal or schema.decimal
    return schema.options.file.model_copy(update={"decimal": None}), usual


def _check_unit(table: RawTable, position: int, unit: str, known: str | None) -> None:
    if unit and known and fold(unit) != fold(known):
        why = f"the unit is {unit!r}, but the training data's was {known!r}; convert it"
        raise table.error_at(position, 0, why)


def check_labels(source: str, labels: Cells, schema: Schema) -> list[str]:
    """A note on any that the training data lacks."""
    known = set(schema.classes)
    unseen = sorted(label for label in labels.values if label not in known)
    if len(unseen) == len(labels.values):
        raise InputError(
            f"{source} has none of the training labels ({listed(schema.classes)}); "
            f"it has {listed(unseen) or 'no labels'}"
        )
    if not unseen:
        return []
    rows = np.count_nonzero(~labels.where(known.__contains__))
    return [
        f"{source} has {counted(int(rows), 'row')} with a label that the training data "
        f"lacks ({listed(unseen)}); no model can get those right."
    ]


def _read_cells(cells: Cells, name: str, schema: Schema) -> Cells:
    if name not in schema.whole_columns:
        return cells
    cells = blank_missing(cells.compact(), schema.options.file.missing).map(tidy)
    blank, *others = sorted(schema.levels.get(name, [""]))
    if blank == "" and len(others) == 1 and is_value(others[0]):
        return cells.map(lambda cell: _value_or_blank(cell, others[0]))
    return cells


def _value_or_blank(cell: str, level: str) -> str:
    """Such a category was read as numbers in training, where $50 was 50 and a dash was blank."""
    known = numerals.parse_number(level, "point")
    for mark in get_args(DecimalMark):
        if (number := numerals.parse_number(cell, mark)) is None:
            continue
        if math.isnan(number):
            return ""
        if known is not None and math.isclose(number, known, rel_tol=1e-6):  # as float32 holds it
            return level
    return cell


def _without_stray_units(table: RawTable, position: int, units: list[str]) -> RawTable:
    """Cells in these units were missing in training, and stay so however many they are here."""
    cells = table.cells(position).compact()
    counts = zip(cells.values, cells.counts().tolist(), strict=True)
    strays = Counter({cell: count for cell, count in counts if numerals.unit_of(cell) in units})
    if strays:
        table.strays[table.names[position]] = strays
    blanked = cells.map(lambda cell: "" if cell in strays else cell)
    return replace(table, strings=table.strings | {position: blanked})


def _read_block(table: RawTable, positions: list[int], names: list[str], schema: Schema) -> Any:
    """These columns as numbers, stored as the training data's were. Position -1 is all zeros."""
    options, usual = _number_options(schema)
    parsed = {}
    for index, (name, position) in enumerate(zip(names, positions, strict=True)):
        if schema.features[name] == "date":
            parsed[index], _ = read_dates(table, position, options, schema.date_orders.get(name))
        elif position in table.strings and name in schema.durations:
            parsed[index] = read_durations(table, position, schema.options.file)
        elif position in table.strings:
            if name in schema.stray_units:
                table = _without_stray_units(table, position, schema.stray_units[name])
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
        block = block.astype(float, copy=False)
    for index, column in parsed.items():
        block[:, index] = column
    if not schema.sparse:
        return block
    from scipy.sparse import csr_matrix

    return csr_matrix(block)
