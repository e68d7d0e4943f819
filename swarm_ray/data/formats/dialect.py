"""The separator and quoting of a delimited file, and its records with their line numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any

import numpy as np

from swarm_ray.data.formats.content import Content, head_of, lines_of
from swarm_ray.data.formats.header import usual_width, without_comments
from swarm_ray.data.numerals import is_number

_SEPARATORS = "\t;|, "  # of two that fit equally, the earlier is less likely to be in a value
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)

# The limit on a field's length belongs to the module, so this is a copy that no one else imports.
_spec: Any = find_spec("_csv")
csv = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False  # spaces follow the separator, or line the columns up

    def reader(self, data: Content, strict: bool = False, start: int = 0) -> Any:
        lines: Iterator[str] = lines_of(data, start)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def records(self, data: Content, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
        """Each record with the line that it starts on."""
        reader, line = self.reader(data), first_line
        for record in reader:
            yield line, record
            line = reader.line_num + first_line

    def whole_records(self, data: Content, start: int, size: int) -> bytes:
        """About `size` bytes from `start`, up to the end of a record."""
        piece = data[start : data.find(b"\n", start + size) + 1 or len(data)]
        if self.quote is None or self.quote.encode() not in piece:
            return piece
        letters = np.frombuffer(piece, np.uint8)
        quotes, ends = (np.flatnonzero(letters == ord(mark)) for mark in (self.quote, "\n"))
        # Counting quotes shows what is inside them, provided that every other one opens a field.
        opening = quotes[::2]
        before = letters[opening[opening > 0] - 1]
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
        may_open = list(f"{self.separator}\n{self.quote}".encode())
        if len(ends) and not self.escape and np.isin(before, may_open).all():
            return piece[: ends[-1] + 1]
        reader, n_lines = self.reader(data, start=start), piece.count(b"\n")
        while next(reader, None) is not None and reader.line_num < n_lines:
            pass
        return "".join(islice(lines_of(data, start), reader.line_num)).encode()

    def unclosed_quote(self, data: Content) -> int | None:
        """The line of a quote that swallows the lines after it."""
        reader, line = self.reader(data, strict=True), 1
        while True:
            try:
                next(reader)
            except StopIteration:
                return None
            except csv.Error as error:
                if reader.line_num > line or "end of data" in str(error):
                    return line
            line = reader.line_num + 1


def sniff(head: bytes) -> Dialect:
    """The dialect under which the most records have the same number of fields."""
    if hint := _EXCEL_HINT.match(head):
        return Dialect(hint[1].decode(errors="replace"))
    text = head[:20_000].decode(errors="replace")
    candidates = []
    for separator in _SEPARATORS:
        if separator.encode() not in head:
            continue
        padded = separator == " " or f'{separator} "' in text
        candidates.append(Dialect(separator, padded=padded))
        if '\\"' in text:
            candidates.append(Dialect(separator, escape="\\", padded=padded))
        if re.search(
            rf"(?m)(^|{re.escape(separator)})'[^'\n]*'({re.escape(separator)}|\r?$)", text
        ):
            candidates.insert(-1, Dialect(separator, quote="'", padded=padded))
        if separator in "\t|" and '"' in text:
            candidates.append(Dialect(separator, quote=None))
    if len(candidates) == 1 and candidates[0].separator != " " and len(head) > 2**18:
        return candidates[0]  # no need to parse a wide file for the sake of a choice
    head = head_of(head, 2**14)
    fits = {dialect: _fit(dialect, head) for dialect in candidates}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best] > 0 else Dialect(",")


def _fit(dialect: Dialect, head: bytes) -> float:
    rows = without_comments([row for row in islice(dialect.reader(head), 200) if row])
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width]
    if width < 2:
        return 0
    cells = [cell for row in regular[:30] for cell in row[:30]]
    # With the wrong separator or quoting, the right one is left inside the cells.
    torn = sum(
        cell.count('"') % 2 or "\t" in cell or cell.count(";") > 1 or cell.count("\n") > 5
        for cell in cells
    )
    fit = len(regular) / len(rows) - 0.3 * torn / len(cells)
    if dialect.separator == " ":
        numeric = sum(map(is_number, cells)) / len(cells)
        return fit - (0.2 if numeric > 0.3 else 0.45) if width > 2 or numeric > 0.3 else fit - 0.9
    # A comma loses only a tie. One row, the header, tells it from the bars of lists such as a|b|c.
    return fit + 0.002 * (dialect.separator != ",") + 0.05 * (width > 2)
