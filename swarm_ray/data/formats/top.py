"""Finds where the data starts among a file's first rows: below titles, a header and units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from swarm_ray.data.formats.header import Row, is_header, is_value
from swarm_ray.data.formats.request import Request
from swarm_ray.data.numerals import NOT_A_NUMBER, is_number

_LOOK = 30  # rows or cells that a rule looks at


@dataclass(frozen=True)
class Top:
    skipped: int  # rows before the first row of data
    header: list[str] | None
    width: int


def filled(row: Row) -> int:
    return len(row) - row.count("")


def without_comments(rows: Sequence[Row]) -> Sequence[Row]:
    """Unless hardly anything would be left: then `#` is how the first column's values start."""
    rest = [row for row in rows if row and not row[0].startswith(("#", "!"))]
    return rest if len(rest) > 1 else rows


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of two as common, the one that comes first."""
    rows = without_comments(rows)
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    if 10 * widths.total() < sum(len(row) == 1 for row in rows) + 1:
        widths = Counter(map(len, filter(filled, rows)))
    return max(widths, key=widths.__getitem__, default=1)


def find_top(rows: Sequence[Row], request: Request) -> Top:
    width = usual_width(rows)
    typical = sorted(map(filled, rows))[len(rows) * 3 // 4]
    start = 0
    while start < len(rows) - 1 and _is_title(rows, start, width, typical):
        start += 1
    body = [row for row in rows[start + 1 :] if len(row) == width]
    if not is_header(rows[start], body, request):
        # With no header to vouch for it, what looked like a title may be a row with gaps.
        data = (at for at in range(start) if _may_be_data(rows[at], width))
        above = rows[start - 1] if start else ()
        short = 1 < len(above) == filled(above) and above[0][0] not in "#!%" and " " not in above[0]
        return Top(next(data, start - short), None, width)
    header = [rows[start][0].removeprefix("# "), *rows[start][1:]]
    if len(header) == width - 1 and _starts_with_row_names(body):
        header.insert(0, "")  # R leaves out the corner cell
    elif len(header) == width - 1 and not any(row[-1] for row in body):
        header.append("")  # only the rows end with a separator
    elif len(header) > width and not any(header[width:]):
        del header[width:]
    # In a transposed table, a row of words is a label or a category.
    may_have_units = len(body) > 3 and body[0] is rows[start + 1] and not request.options.transpose
    units = may_have_units and _holds_units(body[0], body[1:4])
    return Top(start + 1 + units, header, len(header))


def _is_title(rows: Sequence[Row], at: int, width: int, typical: int) -> bool:
    row, below = rows[at], rows[at + 1 : at + _LOOK]
    cells = [cell for cell in row[: 10 * _LOOK] if cell.strip()]
    if len(cells) > 3 * _LOOK:
        return row[0].startswith("!")
    if not cells or (row[0].startswith(("#", "!", "%")) and len(row) != width):
        return True
    if width == 1:
        return False
    if row[0].startswith("# ") and len(below) > 1:  # a comment that has as many commas as a row
        return not any(map(is_value, below[0][:_LOOK])) and any(map(is_value, below[-1][:_LOOK]))
    if len(row) == 1 or (len(row) < width - 1 and 2 * len(cells) <= typical):
        return True
    # Padded to the table's width, as spreadsheets save it.
    if len(cells) == 1 and row[0] and typical > 2 and len(row[0].split()) > 1:
        return True
    if 2 * len(cells) > typical or not (row[0] or typical > 2):
        return False
    header = next((later for later in below if filled(later) >= max(2, typical - 1)), None)
    return header is not None and not any(map(is_value, header[:_LOOK]))


def _may_be_data(row: Row, width: int) -> bool:
    return bool(row) and (is_number(row[0]) or (len(row) == width and filled(row) > 2))


def _starts_with_row_names(body: Sequence[Row]) -> bool:
    firsts = [row[0] for row in body]
    counted = all(first == str(number) for number, first in enumerate(firsts, 1))
    return len(set(firsts)) == len(firsts) > 1 and (counted or not any(map(is_number, firsts)))


def _holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Words such as `kg`, and no value, over the columns of numbers."""
    over_numbers = [
        cell.strip().lower()
        for position, cell in enumerate(row[:_LOOK])
        if all(is_number(later[position]) for later in below)
    ]
    words = [cell for cell in over_numbers if cell not in NOT_A_NUMBER]
    if len(over_numbers) < 2 or any(map(is_value, row[:_LOOK])):
        return False
    return len(words) > 1 or ("-" in row and set(row) <= {"-", "", *words})
