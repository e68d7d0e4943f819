"""CSV files whose text a spreadsheet will not run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from swarm_ray.store.atomic import write_atomically

_FORMULA = re.compile(r"[\t\r]|\s*(?![+-]+\Z)[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*")


def as_cell(value: Any) -> Any:
    """Text that starts like a formula gets an apostrophe; -1, or a sign alone, does not."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return None if value != value else value  # NaN is an empty cell


def write_rows(
    stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str = ","
) -> None:
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(as_cell, header))
    writer.writerows(map(as_cell, row) for row in rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write the whole file or nothing. A `.tsv` name gets tabs."""
    text = io.StringIO()
    write_rows(text, header, rows, "\t" if path.suffix.lower() == ".tsv" else ",")
    write_atomically(path, text.getvalue().encode())
