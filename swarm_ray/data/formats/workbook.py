"""Spreadsheets: xlsx, xls, xlsb and ods."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from swarm_ray.data.cells import spell_value
from swarm_ray.data.formats.content import check_memory, check_unpacked_size, reading
from swarm_ray.data.formats.header import find_layout
from swarm_ray.data.formats.parsing import parse_rows, plan_parsing
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable, check_size
from swarm_ray.errors import InputError, counted, listed

_COLUMN_LETTERS = re.compile(rb' r="([A-Z]{1,3})')
_ROW_NUMBER = re.compile(rb' r="(\d+)"')
_MOST_EMPTY_CELLS = 2_000_000
_BYTES_A_CELL = 150  # in calamine, then as a Python value and as a string


class _Sheet(NamedTuple):
    rows: list[list[Any]]
    numbers: Sequence[int]  # of the rows, as the spreadsheet shows them
    notes: list[str]


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(data: bytes, source: str, request: ReadRequest) -> RawTable:
    with reading(source, "workbook"):
        filled, spanned = _measure(data, source) if data.startswith(b"PK") else (0, 0)
        # One far cell makes the rectangle around a small table too costly to allocate.
        mostly_empty = spanned > _MOST_EMPTY_CELLS + 10 * filled
        check_memory(source, _BYTES_A_CELL * (filled if mostly_empty else max(filled, spanned)))
        read = _read_cell_by_cell if mostly_empty else _read_rectangle
        sheet = read(data, source, request)
    if not sheet.rows:
        raise InputError(f"{source} is empty")
    rows = [list(map(spell_value, row)) for row in sheet.rows]
    layout = find_layout(rows[:1000], sheet.numbers[:1000], source, request)
    body = range(layout.skipped, len(rows))
    kept = [at for at in body if any(rows[at]) and rows[at] != layout.header]
    # True numbers are spelled with a point; those stored as text are judged column by column.
    plan = plan_parsing(source, layout, rows[:1000], None, request)
    if not kept:
        raise plan.no_rows()
    table = parse_rows(
        plan, (rows[at] for at in kept), place=lambda row: f"row {sheet.numbers[kept[row]]}"
    )
    table.notes += sheet.notes
    return table


def _measure(data: bytes, source: str) -> tuple[int, int]:
    """About how many cells the sheets of an xlsx file fill, and how many their rectangles span."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked_size(source, sum(member.file_size for member in archive.infolist()))
    filled = spanned = 0
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
        letters, height = {b"A"}, 0
        with archive.open(name) as stream:
            while piece := stream.read(2**22):
                filled += piece.count(b"c>")  # the end of `</c>`, with or without a prefix
                check_memory(source, _BYTES_A_CELL * filled)
                letters.update(_COLUMN_LETTERS.findall(piece))
                height = max([height, *map(int, _ROW_NUMBER.findall(piece))])
        spanned += height * max(
            sum((letter - ord("@")) * 26**power for power, letter in enumerate(column[::-1]))
            for column in letters
        )
    return filled, spanned


def _candidate_sheets(shown: dict[str, bool], source: str, request: ReadRequest) -> list[str]:
    """The sheet that the user names, or else the visible ones."""
    wanted = request.options.file.sheet
    if wanted in shown:
        return [wanted]
    if wanted and request.schema is None:
        raise InputError(f"{source} has no sheet {wanted!r}; it has {listed(list(shown))}")
    if not shown:
        raise InputError(f"{source} has only charts, and no sheet of cells")
    return [name for name in shown if shown[name]] or list(shown)


def _largest_sheet(shapes: dict[str, tuple[int, int]], source: str) -> tuple[str, list[str]]:
    """Its name, and a note if there was a choice."""
    name = max(shapes, key=lambda name: shapes[name][0] * shapes[name][1])
    check_size(source, *shapes[name])
    note = f"Read the largest sheet of {source}, {name!r}; --set file.sheet names another."
    return name, [note] if sum(height > 1 for height, _ in shapes.values()) > 1 else []


def _read_rectangle(data: bytes, source: str, request: ReadRequest) -> _Sheet:
    """The quick way, which holds every cell from the first to the last, filled or not."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = b"opendocument" not in data[:200]  # calamine does not report them for ods
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    shown = {
        sheet.name: sheet.visible == SheetVisibleEnum.Visible
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=has_merges)
        for name in _candidate_sheets(shown, source, request)
    }
    shapes = {name: (sheet.height, sheet.width) for name, sheet in sheets.items()}
    name, notes = _largest_sheet(shapes, source)
    sheet = sheets[name]
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    # A cell that is merged down a column holds its value in the first row only.
    for (first, column), (last, last_column) in sheet.merged_cell_ranges if has_merges else []:
        merged = rows[max(0, first - top) : max(0, last - top + 1)]
        if column == last_column and 0 <= column - left < sheet.width:
            for row in merged:
                row[column - left] = merged[0][column - left]
    return _Sheet(rows, range(top + 1, top + 1 + len(rows)), notes)


def _read_cell_by_cell(data: bytes, source: str, request: ReadRequest) -> _Sheet:
    """Only the rows and columns in use, without cells that are alone in both."""
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    shown = {sheet.title: sheet.sheet_state == "visible" for sheet in book.worksheets}
    sheets = {name: _filled_cells(book[name]) for name in _candidate_sheets(shown, source, request)}
    shapes = {name: (len(rows), len(set().union(*rows.values()))) for name, rows in sheets.items()}
    name, notes = _largest_sheet(shapes, source)
    rows = sheets[name]
    heights = Counter(column for row in rows.values() for column in row)
    if strays := [at for at, row in rows.items() if sum(map(heights.__getitem__, row)) == 1]:
        notes.append(
            f"Passed over {counted(len(strays), 'stray cell')} of {source}, "
            f"the first in row {strays[0]}."
        )
    numbers = sorted(rows.keys() - set(strays))
    columns = sorted({column for at in numbers for column in rows[at]})
    return _Sheet(
        [[rows[at].get(column, "") for column in columns] for at in numbers], numbers, notes
    )


def _filled_cells(sheet: Any) -> dict[int, dict[int, Any]]:
    """By row number, then by column."""
    sheet.reset_dimensions()  # or every row is padded to the farthest cell
    rows = (
        (number, {column: value for column, value in enumerate(row) if value is not None})
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
        if row
    )
    return {number: cells for number, cells in rows if cells}
