"""Features in rows and samples in columns, as expression matrices have them."""

import numpy as np

from swarm_ray.data.cells import Cells, spell_number
from swarm_ray.data.formats.request import Request
from swarm_ray.data.numerals import is_number, parse_number
from swarm_ray.data.table import Table, column_names, listed
from swarm_ray.errors import InputError


def transpose(table: Table, request: Request) -> Table:
    """The first column names the features, and the header names the samples."""
    if table.is_sparse:
        raise InputError(f"{table.source} is sparse, with a row for each sample; drop --transpose")
    named = table.has_header or not any(map(is_number, table.cells(0).values[:100]))
    names = table.cells(0).strings().tolist() if named else [""] * table.n_rows
    annotations = [
        position for position in table.strings if position and _is_words(table, position)
    ]
    if len(annotations) >= len(table.names) - 1:
        annotations = []  # every sample has words: the features are categories
    samples = [place for place in range(int(named), len(table.names)) if place not in annotations]
    if not samples:
        raise InputError(f"{table.source} has no column of samples to transpose")

    numbers = np.zeros((len(samples), table.n_rows + table.has_header))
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

    turned = Table(
        table.source,
        column_names([*names, *["sample"] * table.has_header]),
        numbers,
        strings,
        has_header=named,
        decimal=table.decimal,
        place=lambda row: f"sample {table.names[samples[row]]!r}",
        notes=table.notes,
    )
    if table.has_header:
        strings[table.n_rows] = Cells.of(table.names[place] for place in samples)
        turned.declared[table.n_rows] = "id"
    if named and any(map(is_number, names[:2])):
        turned.notes.append(f"Took the numbers under {table.names[0]!r} to name the features.")
    if annotations:
        described = listed([table.names[position] for position in annotations])
        turned.notes.append(f"Took {described} to describe the features, not to be samples.")
    return turned


def _is_words(table: Table, position: int) -> bool:
    cells = table.strings[position]
    rows = np.arange(0, table.n_rows, table.n_rows // 200 + 1)
    values = [value for value in cells.take(rows).strings() if value.strip()]
    return 2 * sum(map(is_number, values)) <= len(values) and table.has_header


def _plain_number(text: str, table: Table) -> float | None:
    if table.decimal != "comma":
        try:
            return float(text)
        except ValueError:
            pass
    if table.decimal is None and "," in text:
        return None
    return parse_number(text, table.decimal or "point")
