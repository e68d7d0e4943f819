"""CSV and its relatives.

A large file is cut into pieces of whole records. A regular piece goes to a compiled reader.
Whatever that refuses goes through the `csv` module, which skips what is no data and names the line
of what is wrong.
"""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from swarm_ray.data.formats.batches import Batches
from swarm_ray.data.formats.compiled import read_regular, suits_arrow
from swarm_ray.data.formats.content import Content, head_of, offset_of_line
from swarm_ray.data.formats.dialect import Dialect, sniff
from swarm_ray.data.formats.file_text import count_line_ends
from swarm_ray.data.formats.header import COMMENT_MARKS, Row, TableLayout, filled, find_layout
from swarm_ray.data.formats.parsing import ParsePlan, parse_rows, plan_parsing
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.numerals import STATE_MARK, DecimalMark, is_ambiguous, is_number, shown_mark
from swarm_ray.data.table import RawTable, check_size
from swarm_ray.errors import InputError, counted

PIECE_BYTES = 2**22
PIECE_BYTES_A_COLUMN = 10_000  # for Arrow
_THREADS = 4
_NO_SEPARATOR = "\x1f"


def read_delimited(data: Content, source: str, request: ReadRequest) -> RawTable | Batches:
    head = head_of(data)
    sole_column = request.names_sole_column(head)
    dialect = Dialect(_NO_SEPARATOR) if sole_column else sniff(head)
    if _has_stray_quotes(dialect, data):
        dialect = replace(dialect, quote=None)
    lines, sample = zip(*islice(dialect.records(head), 1000), strict=True)
    layout = (
        TableLayout(1, sample[0], 1) if sole_column else find_layout(sample, lines, source, request)
    )
    check_size(source, 0, layout.width)
    decimal = _decimal_mark(sample[layout.skipped :], dialect, source, request)
    plan = plan_parsing(source, layout, sample, decimal, request)
    first = next(islice(dialect.records(data), layout.skipped, None), None)
    if first is None:
        raise plan.no_rows()
    file = _File(data, dialect, plan, first[0], suits_arrow(len(data), layout.width))
    if len(data) > 2 * file.piece_bytes:
        return Batches(file.batches, count_line_ends(data) + 1)
    check_size(source, len(data) * head.count(b"\n") // len(head), layout.width)
    (table,) = file.batches()
    return table


@dataclass(frozen=True)
class _Piece:
    span: slice  # of the file's bytes
    line: int  # that it starts on


@dataclass(frozen=True)
class _File:
    data: Content
    dialect: Dialect
    plan: ParsePlan
    first_line: int  # of data
    by_arrow: bool

    @property
    def piece_bytes(self) -> int:
        return max(PIECE_BYTES, self.by_arrow * PIECE_BYTES_A_COLUMN * self.plan.layout.width)

    def batches(self) -> Iterator[RawTable]:
        tables = (table for table in self._tables() if table.n_rows)
        if (first := next(tables, None)) is None:
            raise self.plan.no_rows()
        return chain([first], tables)

    def _tables(self) -> Iterator[RawTable]:
        """In order. After the first, which is often all that is wanted, threads read ahead."""
        pieces = self._pieces()
        yield self._parse(*next(pieces))
        if not self.by_arrow:
            yield from (self._parse(*piece) for piece in pieces)
            return
        n_threads, ahead = min(_THREADS, os.cpu_count() or 1), deque[Future[RawTable]]()
        with ThreadPoolExecutor(n_threads) as pool:
            for piece in pieces:
                ahead.append(pool.submit(self._parse, *piece))
                if len(ahead) > n_threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _pieces(self) -> Iterator[tuple[_Piece, bytes]]:
        """The last is the longest, so that the notes at a file's end are in one piece."""
        data, size = self.data, self.piece_bytes
        start, line = offset_of_line(data, self.first_line - 1), self.first_line
        while start < len(data):
            is_last = len(data) - start <= 2 * size
            text = data[start:] if is_last else self.dialect.whole_records(data, start, size)
            yield _Piece(slice(start, start + len(text)), line), text
            start, line = start + len(text), line + count_line_ends(text)

    def _parse(self, piece: _Piece, text: bytes) -> RawTable:
        layout, quote = self.plan.layout, self.dialect.quote
        table = None
        if layout.width > 1:
            table = read_regular(text, self.dialect, self.plan, self.by_arrow)
        if table is None or _repeats_header(table, layout):
            table = parse_rows(self.plan, (row for _, row in self._records(piece)))
        is_quoted = quote is not None and quote.encode() in text
        if is_quoted and any(cells.contains("\n") for cells in table.strings.values()):
            self._refuse_unclosed_quote(piece)
        table.place = partial(self._place, piece)
        return table

    def _place(self, piece: _Piece, row: int) -> str:
        return f"line {next(islice(self._records(piece), row, None))[0]}"

    def _records(self, piece: _Piece) -> Iterator[tuple[int, Row]]:
        """Without blank lines, comments, the header when files were joined, and final notes."""
        layout, text = self.plan.layout, self.data[piece.span]
        is_last = piece.span.stop == len(self.data)
        if layout.width == 1 and is_last:  # an empty line is a missing value, except at the end
            text = text.rstrip()
        after_gap = False
        note: tuple[int, Row] | None = None  # a short row: a footnote, unless data follows it
        for line, row in self.dialect.records(text, piece.line):
            row = _fitted(row, layout)
            if len(row) == layout.width:
                if note:
                    raise self._ragged(piece, *note)
                after_gap = False
                if row != layout.header or layout.width == 1:
                    yield line, row
            elif not any(map(str.strip, row)):
                after_gap = True
            elif row[0].startswith(COMMENT_MARKS):
                continue
            elif is_last and len(row) < layout.width and _may_be_note(row, after_gap, layout.width):
                note = note or (line, row)
            else:
                raise self._ragged(piece, line, row)

    def _ragged(self, piece: _Piece, line: int, row: Row) -> InputError:
        if any("\n" in cell for cell in row):
            self._refuse_unclosed_quote(piece)
        layout = self.plan.layout
        others = "the header has" if layout.header else "the other rows have"
        is_long = len(row) > layout.width
        return InputError(
            f"{self.plan.source}, line {line}: {counted(len(row), 'field')}, but {others} "
            f"{layout.width:,}; "
            + ("quote values that hold a separator" if is_long else "complete the row")
        )

    def _refuse_unclosed_quote(self, piece: _Piece) -> None:
        if line := self.dialect.unclosed_quote(self.data[piece.span]):
            raise InputError(
                f"{self.plan.source}, line {piece.line + line - 1}: a quote is not closed; "
                "close or remove it"
            )


def _has_stray_quotes(dialect: Dialect, data: Content) -> bool:
    """Tab-separated files are often written without quoting, and then a quote is just text."""
    if dialect.separator not in ("\t", "|", _NO_SEPARATOR) or data.find(b'"') < 0:
        return False
    separator = dialect.separator.encode()
    opens = data[:1] == b'"' or max(data.find(separator + b'"'), data.find(b'\n"')) >= 0
    return opens and dialect.unclosed_quote(data) is not None


def _decimal_mark(
    body: tuple[Row, ...], dialect: Dialect, source: str, request: ReadRequest
) -> DecimalMark | None:
    """New rows may be saved another way than the training data, so what they show comes first."""
    stated, schema = request.options.file.decimal, request.schema
    if stated and schema is None:
        return stated
    cells = {cell for row in body[:: len(body) // 100 + 1] for cell in row[:200]}
    cells = set(
        sorted(cell for cell in cells if "," in cell or "." in cell)[:: len(cells) // 200 + 1]
    )
    if (mark := shown_mark(cells)) or dialect.separator == ",":
        return mark
    if dialect.separator == ";" and any(map(is_ambiguous, cells)):
        return stated or "comma"  # the reason why spreadsheets separate with semicolons
    if schema:
        return stated or schema.decimal
    if dialect.separator == ";" and (unclear := min(filter(is_number, cells), default=None)):
        raise InputError(
            f"{source} has semicolons, so the point in {unclear!r} may mark thousands or "
            f"decimals; {STATE_MARK}"
        )
    return None


def _repeats_header(table: RawTable, layout: TableLayout) -> bool:
    return (
        layout.header is not None
        and len(table.strings) == layout.width
        and all(
            layout.header[position] in cells.values for position, cells in table.strings.items()
        )
    )


def _fitted(row: list[str], layout: TableLayout) -> list[str]:
    """With the empty cells at its end that the table's width calls for."""
    if len(row) > layout.width and not any(map(str.strip, row[layout.width :])):
        return row[: layout.width]
    ends_empty = layout.header and not layout.header[-1] and filled(row) > 1
    if len(row) == layout.width - 1 and (ends_empty or not row):
        return [*row, ""]
    return row


def _may_be_note(row: Row, after_gap: bool, width: int) -> bool:
    if after_gap:
        return len(row) <= max(2, width // 2) and not is_number(row[0])
    return len(row) == 1 and len(row[0].split()) > 2 and width > 2 and "\n" not in row[0]
