"""Spreadsheets: xlsx, xls, xlsb and ods."""

import io
from typing import Any

from swarm_ray.data.cells import spell_value
from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.grid import plan_grid, read_grid
from swarm_ray.data.formats.request import Request
from swarm_ray.data.formats.top import find_top
from swarm_ray.data.table import Table, check_size, listed
from swarm_ray.errors import InputError


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(data: bytes, source: str, request: Request) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    has_merges = b"opendocument" not in data[:200]  # calamine does not report them for ods
    with reading(source, "workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        wanted = request.options.file.sheet
        if wanted in book.sheet_names:
            names = [wanted]
        elif wanted and request.schema is None:
            raise InputError(f"{source} has no sheet {wanted!r}; it has {listed(book.sheet_names)}")
        else:
            sheets = book.sheets_metadata
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        opened = [
            book.get_sheet_by_name(name, load_merged_cells=has_merges)
            for name in names or book.sheet_names
        ]
        sheet = max(opened, key=lambda sheet: sheet.height * sheet.width)
    if sheet.start is None:
        raise InputError(f"{source} is empty")
    check_size(source, sheet.height, sheet.width)
    cells: list[list[Any]] = sheet.to_python()
    _fill_merged(cells, sheet.merged_cell_ranges if has_merges else [], sheet.start)
    table = _read_sheet(cells, sheet.start[0] + 1, source, request)
    if sum(other.height > 1 for other in opened) > 1:
        table.notes.append(
            f"Read the largest sheet of {source}, {sheet.name!r}; --set file.sheet names another."
        )
    return table


def _fill_merged(cells: list[list[Any]], merges: list[Any], origin: tuple[int, int]) -> None:
    """A cell merged down a column holds its value in the first row only."""
    for (first, column), (last, last_column) in merges:
        rows = cells[max(0, first - origin[0]) : max(0, last - origin[0] + 1)]
        if column == last_column and 0 <= column - origin[1] < len(cells[0]):
            for row in rows:
                row[column - origin[1]] = rows[0][column - origin[1]]


def _read_sheet(cells: list[list[Any]], first_row: int, source: str, request: Request) -> Table:
    rows = [list(map(spell_value, row)) for row in cells]
    top = find_top(rows[:1000], request)
    data = [at for at in range(top.skipped, len(rows)) if any(rows[at]) and rows[at] != top.header]
    # True numbers are spelled with a point; those stored as text are judged column by column.
    grid = plan_grid(source, top, rows[:1000], None, request)
    return read_grid(
        grid, (rows[at] for at in data), place=lambda row: f"row {data[row] + first_row}"
    )
