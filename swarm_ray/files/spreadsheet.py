"""CSV files whose text a spreadsheet will not run as a formula."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from swarm_ray.files.atomic import writing

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*")
# Without digits, brackets or other marks, a formula can name no cell and call nothing.
_SIGNED_WORDS = re.compile(r"[+-]([^\W\d]|[ +\-/])*")


def as_cell(value: Any) -> Any:
    """Text that starts like a formula gets an apostrophe. Labels such as -1, +ve and -/- do not."""
    if not isinstance(value, str):
        return None if value != value else value  # NaN is an empty cell
    if not _FORMULA.match(value) or _NUMBER.fullmatch(value) or _SIGNED_WORDS.fullmatch(value):
        return value
    return f"'{value}"


def write_rows(
    write_line: Callable[[str], object],
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    delimiter: str = ",",
) -> None:
    """Call `write_line` with each row's text, without a line ending."""
    # `csv` quotes a cell that holds "\r" only if that is part of the line ending.
    lines = SimpleNamespace(write=lambda line: write_line(line.removesuffix("\r\n")))
    writer = csv.writer(lines, delimiter=delimiter, lineterminator="\r\n")
    writer.writerow(map(as_cell, header))
    writer.writerows(map(as_cell, row) for row in rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write the whole file or nothing. A `.tsv` name gets tabs."""
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    with writing(path) as file:
        write_rows(lambda line: file.write(f"{line}\n".encode()), header, rows, delimiter)
