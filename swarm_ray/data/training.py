"""Reads training data: finds the target, and what every other column is."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.config.search import SearchOptions
from swarm_ray.data.cells import Cells
from swarm_ray.data.cleaning import labelled_rows, mark_missing_numbers
from swarm_ray.data.dataset import Dataset
from swarm_ray.data.formats import ReadRequest, read_table
from swarm_ray.data.formats.memory import read_vector
from swarm_ray.data.joining import join_labels
from swarm_ray.data.roles import FEW, Roles
from swarm_ray.data.schema import FEATURE_ROLES, Role, Schema
from swarm_ray.data.spelling import blank_missing, unify
from swarm_ray.data.table import RawTable, counted, listed
from swarm_ray.data.target import UnclearTarget, check_classes, guess_target, read_labels
from swarm_ray.errors import InputError

_LEFT_OUT = ("id", "ignored")


def read_training(
    source: Any,
    options: DataOptions,
    *,
    y: Any = None,
    groups: Any = None,
    require_target: bool = True,
) -> Dataset:
    """The labelled rows of a path, `example:NAME`, a data frame, a matrix or a list of texts.

    `y` and `groups` are arrays with a value for each row, matched by position. With `y`, no column
    is the target and every row is kept, in its order. Without it, unlabelled rows are left out.
    Unless `require_target`, a table whose target is unclear is read without labels.
    """
    if y is not None and options.labels:
        raise InputError("y and labels both give the labels; leave one of them out")
    if groups is not None and options.group:
        raise InputError("groups and group both give the groups; leave one of them out")
    table = read_table(source, ReadRequest(options, labelled=y is None))
    group_cells = None if groups is None else read_vector(groups, "groups", table.n_rows)
    if options.labels:
        table = join_labels(table, options.labels, options)
    elif y is not None:
        table = _with_labels(table, y, options.target)
    kept = set(map(table.position_of, options.keep if isinstance(options, SearchOptions) else []))
    given = _given_roles(table, options, kept, own_target=y is None and not options.labels)
    labels = None
    try:
        target = _find_target(table, given)
    except UnclearTarget as question:
        if require_target:
            raise
        table.notes.append(f"{question}.")
    else:
        given[target] = "target"
        labels = read_labels(table, target)
        if y is not None:
            _require_every_label(labels)
        elif (rows := labelled_rows(table, labels)) is not None:
            table, labels = table.take(rows), labels.take(rows).compact()
            group_cells = group_cells and group_cells.take(rows)
        check_classes(table, target, labels)
    if options.group:
        group_cells = table.cells(table.find(options.group, "--group"))
    mark_missing_numbers(table, options.file)
    return _dataset(table, Roles(table, given, kept, options.file), labels, group_cells, options)


def _dataset(
    table: RawTable, found: Roles, labels: Cells | None, groups: Cells | None, options: DataOptions
) -> Dataset:
    reasons = table.reasons | found.reasons
    names = table.names
    numbers = table.numbers
    schema = Schema.model_construct(
        names=names,
        roles=found.roles,
        reasons={names[position]: reason for position, reason in reasons.items()},
        classes=sorted(labels.values) if labels else [],
        has_header=table.has_header,
        # A matrix that is half full is smaller as an array, and can then be standardised.
        sparse=table.is_sparse and 2 * numbers.nnz < table.n_rows * len(names),
        decimal=table.decimal,
        date_orders={names[position]: order for position, order in found.date_orders.items()},
        units={names[position]: unit for position, unit in found.units.items()},
        levels={
            names[position]: cells.values
            for position, cells in found.cells.items()
            if found.roles[position] == "category" and len(cells.values) <= FEW
        },
        options=DataOptions(**{name: getattr(options, name) for name in DataOptions.model_fields}),
    )
    left_out = _left_out(schema)
    if FEATURE_ROLES.isdisjoint(found.roles):
        raise InputError(
            " ".join([f"{table.source} has no column to select from.", *left_out])
            + " Use --keep, --text or --categorical to keep one"
        )
    id_position = found.roles.index("id") if "id" in found.roles else None
    return Dataset(
        schema,
        numbers.toarray() if table.is_sparse and not schema.sparse else numbers,
        positions={
            names[position]: position
            for position, role in enumerate(found.roles)
            if role in ("number", "date")
        },
        cells={names[position]: cells for position, cells in found.cells.items()},
        labels=labels.strings(str) if labels else None,
        groups=_group_codes(groups) if groups else None,
        identifiers=None if id_position is None else table.identifiers(id_position),
        id_name=schema.id_column,
        notes=table.notes + left_out + ([] if groups else _repeated_ids(table, found.roles)),
    )


def _with_labels(table: RawTable, y: Any, name: str | None) -> RawTable:
    """A column of the same name as `y` gives way to it: as a feature it would leak the labels."""
    labels = read_vector(y, "y", table.n_rows)
    own_name = getattr(y, "name", None)
    name = name or (own_name if isinstance(own_name, str) else None)
    declared: dict[int, Role] = {
        position: "ignored" if role == "target" else role
        for position, role in table.declared.items()
    }
    table = replace(table, declared=declared)
    if not name or name not in table.names:
        return table.with_column(name or "target", labels, "target")
    position = table.names.index(name)
    table.strings[position], table.declared[position] = labels, "target"
    table.notes.append(f"The column {name!r} is not a feature, since y has the same name.")
    return table


def _require_every_label(labels: Cells) -> None:
    if "" in labels.values:
        raise InputError(
            f"y has no label for {counted(int((~labels.where(bool)).sum()), 'row')}, the first at "
            f"position {labels.first_row('')} (from 0); label those rows or leave them out"
        )


def _given_roles(
    table: RawTable, options: DataOptions, kept: set[int], own_target: bool
) -> dict[int, Role]:
    """The roles that the options state, then those that the file's format does."""
    own_target = own_target and bool(options.target)
    requests: list[tuple[str, Role, list]] = [
        ("--target", "target", [options.target] if own_target else []),
        ("--group", "group", [options.group] if options.group else []),
        ("--text", "text", options.text),
        ("--categorical", "category", options.categorical),
        ("--ignore", "ignored", options.ignore),
    ]
    given: dict[int, Role] = {}
    flags: dict[int, str] = {}
    for flag, role, columns in requests:
        for position in (table.find(column, flag) for column in columns):
            if given.setdefault(position, role) != role and given[position] != "group":
                raise InputError(
                    f"{flags[position]} and {flag} both name the column "
                    f"{table.names[position]!r}; give it to one of them"
                )
            flags[position] = flag
    for position, role in table.declared.items():
        overruled = own_target if role == "target" else position in kept and role in _LEFT_OUT
        if overruled or position in given:
            table.reasons.pop(position, None)
        elif role != "category":  # a declared category may still be the target, or an id
            given[position] = role
    return given


def _find_target(table: RawTable, given: dict[int, Role]) -> int:
    """The stated one, or else a guess, which is announced."""
    if "target" in given.values():
        return next(position for position, role in given.items() if role == "target")
    if table.default_target is not None and table.default_target not in given:
        target, why = table.default_target, "the file's format puts it there"
    else:
        features = {position for position, role in given.items() if role in FEATURE_ROLES}
        target, why = guess_target(table, set(given), features)
    table.notes.append(
        f"Took the column {table.names[target]!r} as the target: {why}. --target names another."
    )
    table.reasons[target] = f"a guess: {why}"
    return target


def _group_codes(cells: Cells) -> np.ndarray:
    """A row without a group is a group of its own."""
    cells = unify(blank_missing(cells))
    alone = ~cells.where(bool)
    codes = np.where(alone, len(cells.values) + np.arange(len(alone)), cells.codes)
    return Cells.of(codes.tolist()).codes.astype(np.intp)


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


def _repeated_ids(table: RawTable, roles: list[Role]) -> list[str]:
    if "id" not in roles:
        return []
    position = roles.index("id")
    cells = table.take(np.arange(min(table.n_rows, 5000))).cells(position).compact()
    if len(cells.values) > 0.75 * len(cells.codes):
        return []
    name = table.names[position]
    return [f"Several rows share each {name!r}; --group {name!r} keeps them together in splits."]
