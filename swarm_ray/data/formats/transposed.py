"""Features in rows and samples in columns, as expression matrices have them."""

import numpy as np

from swarm_ray.data.cells import Cells, spell_number
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.numerals import is_number, parse_number
from swarm_ray.data.table import RawTable, column_names
from swarm_ray.errors import InputError, listed


def oriented(table: RawTable, request: ReadRequest) -> RawTable:
    """With a row for each sample. New rows may come either way round: their names show which."""
    if not request.options.transpose:
        return table
    if request.schema is None or not request.schema.has_header:
        return _transpose(table, request)
    wanted = set(request.needed)
    if table.is_sparse or (table.has_header and not wanted.isdisjoint(table.names)):
        return table
    _, names = _feature_names(table, _annotations(table), request)
    return table if wanted.isdisjoint(column_names(names)) else _transpose(table, request)


def _transpose(table: RawTable, request: ReadRequest) -> RawTable:
    """A leading column names the features, and the header names the samples."""
    if table.is_sparse:
        raise InputError(f"{table.source} is sparse, with a row for each sample; drop --transpose")
    named = table.has_header or not any(map(is_number, table.cells(0).values[:100]))
    annotations = _annotations(table)
    key, names = _feature_names(table, annotations, request) if named else (0, [""] * table.n_rows)
    samples = [place for place in range(int(named), len(table.names)) if place not in annotations]
    if not samples:
        raise InputError(f"{table.source} has no column of samples to transpose")

    above = [*table.preamble, *_characteristics(table.preamble)]
    numbers = np.zeros((len(samples), table.n_rows + table.has_header + len(above)))
    numbers[:, : table.n_rows] = table.numbers.T[samples]
    spelled = {
        sample: table.strings[place]
        for sample, place in enumerate(samples)
        if place in table.strings
    }
    verbatim = np.array([name.strip().casefold() in request.verbatim for name in names])
    for sample, cells in spelled.items():
        parsed = [_plain_number(value, table) for value in cells.values]
        numbers[sample, : table.n_rows] = np.array(parsed, dtype=float)[cells.codes]
        verbatim |= np.array([value is None for value in parsed])[cells.codes]
    strings = {}
    for row in np.flatnonzero(verbatim).tolist():
        across = list(map(spell_number, numbers[:, row].tolist()))
        for sample, cells in spelled.items():
            across[sample] = cells.values[cells.codes[row]]
        strings[row] = Cells.of(across)
        numbers[:, row] = 0

    turned = RawTable(
        table.source,
        column_names([*names, *["sample"] * table.has_header, *(row[0] for row in above)]),
        numbers,
        strings,
        has_header=named,
        decimal=table.decimal,
        transposed=True,
        place=lambda row: f"sample {table.names[samples[row]]!r}",
        notes=table.notes,
    )
    if table.has_header:
        strings[table.n_rows] = Cells.of(table.names[place] for place in samples)
        turned.declared[table.n_rows] = "id"
    for position, line in enumerate(above, table.n_rows + 1):
        strings[position] = Cells.of(line[place] for place in samples)
        turned.declared[position] = "ignored"
        turned.reasons[position] = "a line above the table, which describes the samples"
    if named and any(map(is_number, names[:2])):
        turned.notes.append(f"Took the numbers under {table.names[key]!r} to name the features.")
    if annotations:
        described = listed([table.names[place] for place in (0, *annotations) if place != key])
        turned.notes.append(
            f"Took {table.names[key]!r} to name the features, and {described} to describe them."
        )
    return turned


def _characteristics(preamble: list[list[str]]) -> list[list[str]]:
    """A line for each key of GEO's `key: value` cells, which may be spread over several lines."""
    lines: dict[str, list[str]] = {}
    for line in preamble:
        for place, cell in enumerate(line if line[0].startswith("!Sample_characteristics") else ()):
            key, _, value = cell.partition(":")
            if value:
                lines.setdefault(key, [key] + [""] * (len(line) - 1))[place] = value.strip()
    return list(lines.values())


def _annotations(table: RawTable) -> list[int]:
    """The columns after the first that describe the features in words, and so are no samples."""
    found = [place for place in sorted(table.strings) if place and _is_words(table, place)]
    return found if len(found) < len(table.names) - 1 else []  # else the features are categories


def _feature_names(
    table: RawTable, annotations: list[int], request: ReadRequest
) -> tuple[int, list[str]]:
    """The column that best tells the features apart, or in new rows has the model's names."""
    columns = {place: table.cells(place).strings().tolist() for place in (0, *annotations)}

    def known_and_distinct(place: int) -> tuple[int, int]:
        known = set(request.needed).intersection(column_names(columns[place]))
        return len(known), len(set(columns[place]) - {""})

    key = max(columns, key=known_and_distinct) if annotations else 0
    return key, columns[key]


def _is_words(table: RawTable, position: int) -> bool:
    cells = table.strings[position]
    rows = np.arange(0, table.n_rows, table.n_rows // 200 + 1)
    values = [value for value in cells.take(rows).strings() if value.strip()]
    return 2 * sum(map(is_number, values)) <= len(values) and table.has_header


def _plain_number(text: str, table: RawTable) -> float | None:
    if table.decimal != "comma":
        try:
            return float(text)
        except ValueError:
            pass
    if table.decimal is None and "," in text:
        return None
    return parse_number(text, table.decimal or "point")
