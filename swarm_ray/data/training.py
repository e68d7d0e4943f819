"""Reads training data: finds the target, and what every other column is."""

from itertools import compress

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.data.cells import Cells
from swarm_ray.data.dataset import Dataset
from swarm_ray.data.formats import Request, read_table
from swarm_ray.data.joining import join_labels
from swarm_ray.data.roles import FEW, Roles
from swarm_ray.data.rows import labelled_rows, mark_missing_numbers
from swarm_ray.data.schema import FEATURE_ROLES, Role, Schema
from swarm_ray.data.spelling import MISSING, blank_missing, unify
from swarm_ray.data.table import Table, counted, listed
from swarm_ray.data.target import check_classes, guess_target, read_labels
from swarm_ray.errors import InputError


def read_training(source: str, options: DataOptions) -> Dataset:
    """The labelled rows of a file, a folder or `example:NAME`."""
    table = read_table(source, Request(options))
    if options.labels:
        table = join_labels(table, options.labels, options)
    given = _given_roles(table, options)
    reasons = {}
    if "target" not in given.values():
        target, reasons[target] = _guess(table, given)
        given[target] = "target"
    target = next(position for position, role in given.items() if role == "target")
    table, labels = labelled_rows(table, read_labels(table, target))
    check_classes(table, target, labels)
    if doubtful := [label for label in labels.values if label.lower() in MISSING]:
        table.notes.append(
            f"Took {listed(doubtful)} for a class. If those rows have no label, empty their cells."
        )

    mark_missing_numbers(table, options.file)
    found = Roles(table, given, options.file)
    reasons |= found.reasons
    names = table.names
    numbers = table.numbers
    schema = Schema.model_construct(
        names=names,
        roles=found.roles,
        reasons={names[position]: reason for position, reason in reasons.items()},
        classes=sorted(labels.values),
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
            + " Use --text or --categorical to keep one"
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
        labels=labels.strings(str),
        groups=_groups(table, found.roles.index("group")) if options.group else None,
        identifiers=None if id_position is None else table.identifiers(id_position),
        id_name=schema.id_column,
        notes=table.notes + left_out + _repeated_ids(table, found.roles),
    )


def _given_roles(table: Table, options: DataOptions) -> dict[int, Role]:
    """The roles that the options state, then those that the file's format does."""
    own_target = options.target and not options.labels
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
        if role != "category" and not (role == "target" and own_target):
            given.setdefault(position, role)
    return given


def _guess(table: Table, given: dict[int, Role]) -> tuple[int, str]:
    if table.usual_target is not None and table.usual_target not in given:
        target, why = table.usual_target, "the file's format puts it there"
    else:
        features = {position for position, role in given.items() if role in FEATURE_ROLES}
        target, why = guess_target(table, set(given), features)
    table.notes.append(
        f"Took the column {table.names[target]!r} as the target: {why}. --target names another."
    )
    return target, f"a guess: {why}"


def _groups(table: Table, position: int) -> np.ndarray:
    """A row without a group is a group of its own."""
    cells = unify(blank_missing(table.cells(position)))
    alone = ~cells.where(bool)
    codes = np.where(alone, len(cells.values) + np.arange(table.n_rows), cells.codes)
    return Cells.of(codes.tolist()).codes.astype(np.intp)


def _left_out(schema: Schema) -> list[str]:
    notes = []
    for role, kind in (("id", "identifier"), ("constant", "constant"), ("empty", "empty")):
        if role in schema.roles:
            names = list(compress(schema.names, map(role.__eq__, schema.roles)))
            notes.append(f"Left out {counted(len(names), f'{kind} column')}: {listed(names)}.")
    return notes


def _repeated_ids(table: Table, roles: list[Role]) -> list[str]:
    if "group" in roles or "id" not in roles:
        return []
    position = roles.index("id")
    cells = table.take(np.arange(min(table.n_rows, 5000))).cells(position).compact()
    if len(cells.values) > 0.75 * len(cells.codes):
        return []
    name = table.names[position]
    return [f"Several rows share each {name!r}; --group {name!r} keeps them together in splits."]
