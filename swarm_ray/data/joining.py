"""Joins labels from a second file to the rows, by sample id."""

from dataclasses import replace

import numpy as np

from swarm_ray.config.data import DataOptions
from swarm_ray.data.cells import Cells
from swarm_ray.data.formats import ReadRequest, read_table
from swarm_ray.data.spelling import find_spellings, fold, tidy
from swarm_ray.data.table import RawTable
from swarm_ray.data.target import guess_target, read_labels
from swarm_ray.errors import InputError, counted, listed

_KEYS = 20  # leading columns in which ids are looked for


def join_labels(table: RawTable, source: str, options: DataOptions) -> RawTable:
    """The table with the target (and the group, time or weight, if only that file has it) added."""
    own = DataOptions(
        target=options.target,
        group=options.group,
        language=options.language,
        file=options.file.model_copy(update={"header": None, "header_row": None, "sheet": None}),
    )
    ids = {position: _ids(table, position) for position in _key_columns(table)}
    sheet = read_table(source, ReadRequest(own, sample_ids=_folded(*ids.values())))
    if sheet.declared == {0: "target"}:  # a .cls file, which has no ids
        if sheet.n_rows != table.n_rows:
            raise InputError(
                f"{sheet.source} has {sheet.n_rows:,} labels, but {table.source} has "
                f"{table.n_rows:,} samples; add --transpose if the samples are in columns"
            )
        return table.with_column(sheet.names[0], sheet.cells(0), "target")
    sheet_ids = {position: _ids(sheet, position) for position in _key_columns(sheet)}
    key, sheet_key = _best_keys(table, ids, sheet, sheet_ids)
    if options.target:
        target = sheet.find(options.target, "--target")
    elif len(sheet.names) == 2:
        target = 1 - sheet_key
    else:
        target, why = guess_target(sheet, {sheet_key}, {sheet_key})
        table.notes.append(f"Took {sheet.names[target]!r} of {sheet.source} as the target: {why}.")

    ours, theirs = ids[key], sheet_ids[sheet_key]
    labels = read_labels(sheet, target)
    _refuse_conflicts(sheet, sheet_key, theirs, labels)
    rows = find_spellings(ours, theirs)
    rows[[not sample for sample in ours]] = -1
    unlabelled = [sample for sample, row in zip(ours, rows, strict=True) if sample and row < 0]
    found = set(map(fold, ours))
    unused = [sample for sample in theirs if sample and fold(sample) not in found]
    for samples, here, there in ((unlabelled, table, sheet), (unused, sheet, table)):
        if samples:
            table.notes.append(
                f"{counted(len(samples), 'id')} of {here.source} not in {there.source}: "
                f"{listed(samples, 10)}."
            )

    table = replace(table, declared={**table.declared, key: "id"}, default_target=None)
    table.declared = {place: role for place, role in table.declared.items() if role != "target"}
    for role in ("group", "time", "weight", "event", "exposure"):
        if (column := getattr(options, role)) not in table.names and column in sheet.names:
            values = _looked_up(sheet.cells(sheet.names.index(column)), rows)
            table = table.with_column(column, values, role)
    name = sheet.names[target] if sheet.has_header else "label"
    if name in table.names:  # as a feature, it would leak the labels
        table.declared[table.names.index(name)] = "ignored"
        table.reasons[table.names.index(name)] = "it has the name of the labels"
    return table.with_column(name, _looked_up(labels, rows), "target")


def _key_columns(table: RawTable) -> list[int]:
    return sorted({*range(min(_KEYS, len(table.names), 3)), *sorted(table.strings)[:_KEYS]})


def _ids(table: RawTable, position: int) -> list[str]:
    return table.cells(position).map(tidy).strings().tolist()


def _folded(*columns: list[str]) -> frozenset[str]:
    return frozenset(fold(value) for column in columns for value in set(column) if value)


def _best_keys(
    table: RawTable, ids: dict[int, list[str]], sheet: RawTable, sheet_ids: dict[int, list[str]]
) -> tuple[int, int]:
    """The two columns that share the most values, among those that tell the labels' rows apart."""
    ours = {position: _folded(column) for position, column in ids.items()}
    theirs = {position: _folded(column) for position, column in sheet_ids.items()}
    shared = {
        (key, sheet_key): len(ours[key] & theirs[sheet_key])
        for key in ours
        for sheet_key in theirs
        if 2 * len(theirs[sheet_key]) > sheet.n_rows
    }
    if len(sheet.names) < 2 or max(shared.values(), default=0) < min(2, table.n_rows):
        raise InputError(
            f"no id in {sheet.source} ({listed(sheet_ids[0], 3)}) matches one in {table.source} "
            f"({listed(ids[0], 3)}); --labels needs a column of sample ids and one of labels, "
            "and --transpose if the samples are in columns"
        )
    return max(shared, key=shared.__getitem__)


def _refuse_conflicts(sheet: RawTable, key: int, ids: list[str], labels: Cells) -> None:
    seen: dict[str, int] = {}
    for row, (sample, code) in enumerate(zip(ids, labels.codes.tolist(), strict=True)):
        if sample and seen.setdefault(sample, code) != code:
            raise sheet.error_at(key, row, f"{sample!r} has two different labels; keep one")


def _looked_up(cells: Cells, rows: np.ndarray) -> Cells:
    """Empty where the row is -1."""
    return Cells.of(np.append(cells.strings(), "")[rows])
