"""Spreadsheets: xlsx, xls, xlsb and ods."""

import io
from typing import Any

from swarm_ray.data.cells import spell_value
from swarm_ray.data.formats.grid import plan_grid, read_grid
from swarm_ray.data.formats.header import find_top
from swarm_ray.data.formats.request import Request
from swarm_ray.data.table import Table, check_size, listed
from swarm_ray.errors import InputError


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(data: bytes, source: str, request: Request) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        wanted = request.options.file.sheet
        if wanted in book.sheet_names:
            names = [wanted]
        elif wanted and request.schema is None:
            raise InputError(f"{source} has no sheet {wanted!r}; it has {listed(book.sheet_names)}")
        else:
            sheets = book.sheets_metadata
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        opened = [book.get_sheet_by_name(name) for name in names or book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{source} is not a readable workbook ({error}); save it again") from None
    sheet = max(opened, key=lambda sheet: sheet.height * sheet.width)
    if sheet.start is None:
        raise InputError(f"{source} is empty")
    check_size(source, sheet.height, sheet.width)
    table = _read_sheet(sheet.to_python(), sheet.start[0] + 1, source, request)
    if sum(other.height > 1 for other in opened) > 1:
        table.notes.append(
            f"Read the largest sheet of {source}, {sheet.name!r}; --set file.sheet names another."
        )
    return table


def _read_sheet(cells: list[list[Any]], first_row: int, source: str, request: Request) -> Table:
    rows = [list(map(spell_value, row)) for row in cells]
    top = find_top(rows[:1000], request)
    data = [at for at in range(top.skipped, len(rows)) if any(rows[at]) and rows[at] != top.header]
    # True numbers are spelled with a point; those stored as text are judged column by column.
    grid = plan_grid(source, top, rows[:1000], None, request)
    return read_grid(
        grid, (rows[at] for at in data), place=lambda row: f"row {data[row] + first_row}"
    )
