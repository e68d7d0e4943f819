"""CSV and its relatives.

A regular file goes to a compiled reader. Whatever that refuses goes through the `csv` module,
which skips what is no data and names the line of what is wrong.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from swarm_ray.data.formats.compiled import read_regular
from swarm_ray.data.formats.content import Content, head_of
from swarm_ray.data.formats.dialect import Dialect, sniff
from swarm_ray.data.formats.header import COMMENT_MARKS, Layout, Row, filled, find_layout
from swarm_ray.data.formats.parsing import parse_rows, plan_parsing
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.numerals import STATE_MARK, DecimalMark, is_ambiguous, is_number, shown_mark
from swarm_ray.data.table import RawTable, check_size, counted
from swarm_ray.errors import InputError

_NO_SEPARATOR = "\x1f"


def read_delimited(data: Content, source: str, request: ReadRequest) -> RawTable:
    head = head_of(data)
    sole_column = request.names_sole_column(head)
    dialect = Dialect(_NO_SEPARATOR) if sole_column else sniff(head)
    if _has_stray_quotes(dialect, data):
        dialect = replace(dialect, quote=None)
    lines, sample = zip(*islice(dialect.records(head), 1000), strict=True)
    layout = Layout(1, sample[0], 1) if sole_column else find_layout(sample, lines, source, request)
    check_size(source, len(data) * head.count(b"\n") // len(head), layout.width)
    decimal = _decimal_mark(sample[layout.skipped :], dialect, source, request)
    plan = plan_parsing(source, layout, sample, decimal, request)

    def records() -> Iterator[tuple[int, Row]]:
        return _data_records(dialect, data, source, layout)

    def place(row: int) -> str:
        return f"line {next(islice(records(), row, None))[0]}"

    quoted = dialect.quote is not None and data.find(dialect.quote.encode()) >= 0
    table = None
    if layout.width == 1:  # an empty line is a missing value, except at the end
        data = data[:].rstrip()
    elif layout.skipped < len(lines):
        table = read_regular(data, lines[layout.skipped] - 1, dialect, plan)
    if table is None or _repeats_header(table, layout):
        table = parse_rows(plan, (row for _, row in records()))
    if quoted and any(cells.contains("\n") for cells in table.strings.values()):
        _refuse_unclosed_quote(dialect, data, source)
    table.place = place
    return table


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


def _repeats_header(table: RawTable, layout: Layout) -> bool:
    return (
        layout.header is not None
        and len(table.strings) == layout.width
        and all(
            layout.header[position] in cells.values for position, cells in table.strings.items()
        )
    )


def _data_records(
    dialect: Dialect, data: Content, source: str, layout: Layout
) -> Iterator[tuple[int, Row]]:
    """Without blank lines, comments, the header when files were joined, and notes at the end."""
    after_gap = False
    note: tuple[int, Row] | None = None  # a short row: a footnote, unless data follows it
    for line, row in islice(dialect.records(data), layout.skipped, None):
        if len(row) > layout.width and not any(map(str.strip, row[layout.width :])):
            row = row[: layout.width]
        elif (
            len(row) == layout.width - 1
            and layout.header
            and not layout.header[-1]
            and filled(row) > 1
        ):
            row.append("")
        elif not row and layout.width == 1:
            row = [""]
        if len(row) == layout.width:
            if note:
                raise _ragged(dialect, data, source, layout, *note)
            after_gap = False
            if row != layout.header or layout.width == 1:
                yield line, row
        elif not any(map(str.strip, row)):
            after_gap = True
        elif row[0].startswith(COMMENT_MARKS):
            continue
        elif len(row) < layout.width and _may_be_note(row, after_gap, layout.width):
            note = note or (line, row)
        else:
            raise _ragged(dialect, data, source, layout, line, row)


def _may_be_note(row: Row, after_gap: bool, width: int) -> bool:
    if after_gap:
        return len(row) <= max(2, width // 2) and not is_number(row[0])
    return len(row) == 1 and len(row[0].split()) > 2 and width > 2 and "\n" not in row[0]


def _ragged(
    dialect: Dialect, data: Content, source: str, layout: Layout, line: int, row: Row
) -> InputError:
    if any("\n" in cell for cell in row):
        _refuse_unclosed_quote(dialect, data, source)
    others = "the header has" if layout.header else "the other rows have"
    advice = "quote values that hold a separator" if len(row) > layout.width else "complete the row"
    return InputError(
        f"{source}, line {line}: {counted(len(row), 'field')}, but {others} {layout.width:,}; "
        f"{advice}"
    )


def _refuse_unclosed_quote(dialect: Dialect, data: Content, source: str) -> None:
    if line := dialect.unclosed_quote(data):
        raise InputError(f"{source}, line {line}: a quote is not closed; close or remove it")
