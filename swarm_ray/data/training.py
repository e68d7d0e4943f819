"""Reads training data: finds the target, and what every other column is."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.config.search import SearchOptions
from swarm_ray.data.cells import Cells
from swarm_ray.data.cleaning import (
    infinity_notes,
    is_known,
    labelled_rows,
    mark_missing_numbers,
    read_amounts,
    stray_notes,
)
from swarm_ray.data.dataset import Dataset
from swarm_ray.data.events import follow_up_notes, read_events, split_structured, with_known_events
from swarm_ray.data.formats import ReadRequest, read_table
from swarm_ray.data.formats.memory import read_vector
from swarm_ray.data.formats.request import Release
from swarm_ray.data.joining import join_labels
from swarm_ray.data.numerals import is_number, unit_of
from swarm_ray.data.roles import Roles
from swarm_ray.data.row_facts import (
    holds_dates,
    read_exposures,
    read_times,
    read_weights,
    without_weightless,
)
from swarm_ray.data.sampling import read_sample
from swarm_ray.data.schema import FEATURE_ROLES, MOST_LEVELS, Role, Schema
from swarm_ray.data.spelling import blank_missing, unify
from swarm_ray.data.stated import find_target, given_roles, position_with, stated_task
from swarm_ray.data.table import RawTable
from swarm_ray.data.target import (
    UnclearTarget,
    check_classes,
    check_continuous,
    holds_continuous,
    read_labels,
)
from swarm_ray.data.target_kind import FEW
from swarm_ray.errors import InputError, counted, listed


@dataclass(frozen=True)
class _Target:
    position: int
    values: Cells | np.ndarray  # classes, or numbers
    unit: str = ""


def read_training(
    source: Any,
    options: DataOptions,
    *,
    y: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    require_target: bool = True,
    takes_weights: bool = True,
    release: Release = None,
) -> Dataset:
    """The labelled rows of a path, `example:NAME`, a data frame, a matrix or a list of texts.

    `y`, `groups` and `sample_weight` are arrays with a value for each row, matched by position.
    With `y`, no column is the target and every row must have a label. Without it, unlabelled rows
    are left out. Rows of weight 0 always are. Unless `require_target`, a table whose target is
    unclear is read without labels. The last two are as in `ReadRequest`.
    """
    beside = {"y": y, "groups": groups, "sample_weight": sample_weight}
    for (name, values), setting in zip(beside.items(), ("labels", "group", "weight"), strict=True):
        if values is not None and getattr(options, setting):
            what = setting.removesuffix("s")
            raise InputError(f"{name} and {setting} both give the {what}s; leave one of them out")
    by_position = options.labels or any(values is not None for values in beside.values())
    if by_position and options.max_rows:
        raise InputError("max_rows needs the target, groups and weights as columns of the data")
    request = ReadRequest(options, labelled=y is None, release=release, takes_weights=takes_weights)
    table, sample = (
        (read_table(source, request), None) if by_position else read_sample(source, request)
    )
    if sample:
        options = options.model_copy(update={"max_rows": sample.most_rows})
    group_values = None if groups is None else read_vector(groups, "groups", table.n_rows)
    if sample_weight is not None:
        table = _with_vector(table, sample_weight, "sample_weight", "weight")
    if options.labels:
        table = join_labels(table, options.labels, options)
    elif y is not None:
        if (follow_up := split_structured(y)) is not None:
            table, y = _with_vector(table, follow_up[0], "event", "event"), follow_up[1]
        table = _with_vector(table, y, "y", "target", options.target)
    kept = set(map(table.position_of, options.keep if isinstance(options, SearchOptions) else []))
    given = given_roles(table, options, kept, own_target=y is None and not options.labels)
    if (weight := position_with("weight", given)) is not None:
        table = without_weightless(table, weight, options.file)
    if (event := position_with("event", given)) is not None:
        table = with_known_events(table, event)
    elif stated_task(options) == "survival":
        raise InputError("a time to an event needs --event, the column that is 0 if it is censored")
    target = None
    try:
        position = find_target(table, given)
    except UnclearTarget as question:
        if require_target:
            raise
        table.notes.append(f"{question}.")
    else:
        given[position] = "target"
        table, target = _read_target(table, position, options, every_row=y is not None)
        if event is None:
            free = [at for at in range(len(table.names)) if at not in given]
            table.notes += follow_up_notes(table, position, free)
    if options.group:
        group_values = table.identifiers(table.find(options.group, "--group"))
    elif group_values is not None and table.source_rows is not None:
        group_values = group_values.take(table.source_rows)
    weights = None if weight is None else read_weights(table, weight, options.file)
    if sample and (shares := sample.weights(table)) is not None:
        weights = shares if weights is None else weights * shares
    table.notes += infinity_notes(mark_missing_numbers(table, options.file), table.source)
    found = Roles(table, given, kept, options.file, as_released=release is not None)
    return _dataset(table, found, target, group_values, weights, options)


def _read_target(
    table: RawTable, position: int, options: DataOptions, every_row: bool
) -> tuple[RawTable, _Target]:
    """The table without its unlabelled rows, and the target of the others."""
    values: Cells | np.ndarray
    task = "survival" if options.event else stated_task(options)
    if holds_continuous(table, position, options.file, task):
        values, unit = read_amounts(table, position, options.file)
    else:
        values, unit = read_labels(table, position), ""
    if every_row:
        _require_every_label(table, values)
    elif (rows := labelled_rows(table, values)) is not None:
        table, values = table.take(rows), values.take(rows)
    if isinstance(values, Cells):
        values = values.compact()
        check_classes(table, position, values)
    else:
        check_continuous(table, position, values)
    return table, _Target(position, values, unit)


def _dataset(
    table: RawTable,
    found: Roles,
    target: _Target | None,
    groups: Cells | np.ndarray | None,
    weights: np.ndarray | None,
    options: DataOptions,
) -> Dataset:
    labels = target.values if target else None
    units = found.units | ({target.position: target.unit} if target and target.unit else {})
    times, time_is_date, date_orders = None, False, found.date_orders
    if options.time:
        time = table.find(options.time, "--time")
        times, order = read_times(table, time, options.file)
        time_is_date = holds_dates(table, time)
        date_orders = date_orders | ({time: order} if order else {})
    roles, events, exposures = found.roles, None, None
    if "event" in roles:
        events = read_events(table, roles.index("event")) == 1
    if "exposure" in roles:
        exposures = read_exposures(table, roles.index("exposure"), options.file)
    reasons = table.reasons | found.reasons()
    names = table.names
    id_position = min(found.naming, default=None)
    identifiers = None if id_position is None else table.identifiers(id_position)
    advice = _repeated_ids(table, found) if groups is None else []
    numeric = [position for position, role in enumerate(found.roles) if role in ("number", "date")]
    numbers, places = table.pack(numeric)
    schema = Schema.model_construct(
        names=names,
        roles=found.roles,
        reasons={names[position]: reason for position, reason in reasons.items()},
        classes=sorted(labels.values) if isinstance(labels, Cells) else [],
        has_header=table.has_header,
        # A matrix that is half full is smaller as an array, and can then be standardised.
        sparse=table.is_sparse and 2 * numbers.nnz < table.n_rows * len(names),
        float32=numbers.dtype == np.float32,
        decimal=table.decimal,
        date_orders={names[position]: order for position, order in date_orders.items()},
        time_is_date=time_is_date,
        units={names[position]: unit for position, unit in units.items()},
        stray_units={
            name: sorted(others)
            for name, strays in table.strays.items()
            if (others := set(filter(None, map(unit_of, strays))))
        },
        durations=[names[at] for at in sorted(table.durations) if found.roles[at] == "number"],
        levels={
            names[position]: levels
            for position, cells in found.cells.items()
            if found.roles[position] == "category" and (levels := _saved_levels(cells))
        },
        term_columns=found.term_columns,
        id_column=None if id_position is None else names[id_position],
        options=DataOptions(**{name: getattr(options, name) for name in DataOptions.model_fields}),
    )
    left_out = _left_out(schema)
    if FEATURE_ROLES.isdisjoint(found.roles):
        raise InputError(
            " ".join([f"{table.source} has no column to select from.", *left_out])
            + " Use --keep, --text or --categorical to keep one"
        )
    return Dataset(
        schema,
        numbers.toarray() if table.is_sparse and not schema.sparse else numbers,
        positions=dict(zip(map(names.__getitem__, numeric), places, strict=True)),
        cells={names[position]: cells for position, cells in found.cells.items()},
        labels=labels.strings(str) if isinstance(labels, Cells) else labels,
        groups=None if groups is None else _group_codes(groups),
        group_values=groups.copy() if isinstance(groups, np.ndarray) else groups,
        weights=weights,
        times=times,
        events=events,
        exposures=exposures,
        source_rows=table.source_rows,
        identifiers=identifiers,
        id_name=schema.id_column,
        notes=table.notes + stray_notes(table.strays, table.source) + left_out + advice,
    )


def _saved_levels(cells: Cells) -> list[str]:
    if len(cells.values) > FEW and not all(map(is_number, filter(None, cells.values[:FEW]))):
        return []
    counts = cells.counts()
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    return [cells.values[code] for code in commonest[counts[commonest] > 1]]


def _with_vector(
    table: RawTable, vector: Any, argument: str, role: Role, name: str | None = None
) -> RawTable:
    """A column of the same name as the vector gives way to it: as a feature, `y` would leak."""
    values = read_vector(vector, argument, table.n_rows)
    own_name = getattr(vector, "name", None)
    name = name or (own_name if isinstance(own_name, str) else None)
    declared: dict[int, Role] = {
        position: "ignored" if other == role else other
        for position, other in table.declared.items()
    }
    table = replace(table, declared=declared)
    if not name or name not in table.names:
        return table.with_column(name or ("target" if role == "target" else argument), values, role)
    position = table.names.index(name)
    table.strings.pop(position, None)
    if isinstance(values, Cells):
        table.strings[position] = values
    else:
        table.exact[position] = values
    table.declared[position] = role
    table.notes.append(f"The column {name!r} is not a feature, since {argument} has the same name.")
    return table


def _require_every_label(table: RawTable, labels: Cells | np.ndarray) -> None:
    if len(rows := np.flatnonzero(~is_known(labels))):
        first = rows[0] if table.source_rows is None else table.source_rows[rows[0]]
        raise InputError(
            f"y has no label for {counted(len(rows), 'row')}, the first at "
            f"position {first} (from 0); label those rows or leave them out"
        )


def _group_codes(values: Cells | np.ndarray) -> np.ndarray:
    """Numbered as they first appear. A row without a group is a group of its own."""
    if isinstance(values, Cells):
        cells = unify(blank_missing(values))
        values = np.where(cells.where(bool), cells.codes, np.nan)
    _, firsts, codes = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
    return np.argsort(np.argsort(firsts))[codes]


def _left_out(schema: Schema) -> list[str]:
    notes = []
    for role, kind in (("id", "identifier"), ("constant", "constant"), ("empty", "empty")):
        if role in schema.roles:
            names = list(compress(schema.names, map(role.__eq__, schema.roles)))
            advice = " --keep makes one a feature." if role == "id" else ""
            notes.append(
                f"Left out {counted(len(names), f'{kind} column')}: {listed(names)}.{advice}"
            )
    return notes


def _repeated_ids(table: RawTable, found: Roles) -> list[str]:
    for position in sorted(found.naming)[:FEW]:
        if (cells := found.cells.get(position)) is None:
            cells = table.take(np.arange(min(table.n_rows, 5000))).cells(position).compact()
        counts = cells.counts()[list(map(bool, cells.values))]
        if len(counts) <= 0.75 * counts.sum():
            name = table.names[position]
            return [
                f"Several rows share each {name!r}; --group {name!r} keeps them together in splits."
            ]
    return []
