"""Finds where a table starts among a file's first rows, and whether a row names its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from swarm_ray.data import names
from swarm_ray.data.dates import is_date
from swarm_ray.data.formats.request import Request
from swarm_ray.data.numerals import NOT_A_NUMBER, is_number
from swarm_ray.data.roles import is_prose
from swarm_ray.data.spelling import fold

Row = Sequence[str]
_EDGE = 30  # columns at each end that the decision looks at
_ROWS = 1000


@dataclass(frozen=True)
class Top:
    titles: int  # rows before the table
    header: list[str] | None
    width: int

    @property
    def skipped(self) -> int:
        """Rows before the first row of data."""
        return self.titles + (self.header is not None)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of two as common, the one that comes first."""
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    return (widths or Counter(map(len, filter(None, rows))) or Counter([0])).most_common(1)[0][0]


def find_top(rows: Sequence[Row], request: Request) -> Top:
    """`rows` are the first of the file. Titles, comments and empty rows may precede the table."""
    width = usual_width(rows)
    typical = sorted(map(filled, rows))[len(rows) * 3 // 4]
    start = 0
    while start < len(rows) - 1 and _is_title(rows[start], rows[start + 1 :], width, typical):
        start += 1
    if not _is_header_at(rows, start, width, request):
        # Without a header, a short row of numbers is a damaged row and no title.
        start = next((at for at in range(start) if any(map(is_number, rows[at][:3]))), start)
        return Top(start, None, width)
    header = list(rows[start])
    if len(header) == width - 1 and _starts_with_row_names(rows[start + 1 :], width):
        header.insert(0, "")  # R leaves out the corner cell
    elif len(header) == width - 1 and not any(row[-1] for row in rows[start + 1 :] if row):
        header.append("")  # only the rows end with a separator
    elif len(header) > width and not any(header[width:]):
        del header[width:]
    return Top(start, header, len(header))


def _is_title(row: Row, below: Sequence[Row], width: int, typical: int) -> bool:
    cells = [cell for cell in row if cell.strip()]
    if not cells or (row[0].startswith(("#", "!", "%")) and len(row) != width):
        return True
    if width == 1:
        return False
    if len(cells) == 1 and len(row) == 1:
        return True
    if len(row) < width - 1 and 2 * len(cells) <= typical:
        return True
    # Padded to the table's width, as spreadsheets save it: a fuller row of words must follow.
    if len(cells) <= max(1, min(3, typical // 3)) < typical:
        following = next((later for later in below[:20] if filled(later) >= typical - 1 > 0), ())
        if typical == 2:
            following = next((later for later in below[:20] if filled(later) == 2), ())
            return bool(following) and bool(row[0]) and not any(map(_is_value, following))
        return bool(following) and not any(map(_is_value, following[:_EDGE]))
    return False


def _starts_with_row_names(body: Sequence[Row], width: int) -> bool:
    firsts = [row[0] for row in body if len(row) == width]
    counted = firsts[:1] == ["1"] and all(map(str.isdecimal, firsts))
    return len(set(firsts)) == len(firsts) > 1 and (counted or not any(map(is_number, firsts)))


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell.strip())


def _is_header_at(rows: Sequence[Row], start: int, width: int, request: Request) -> bool:
    first, body = rows[start], [row for row in rows[start + 1 : _ROWS] if len(row) == width]
    if request.schema is not None:
        return _names_training_columns(first, body, request)
    if request.options.file.header is not None:
        return request.options.file.header
    if request.sample_ids:
        return request.sample_ids.isdisjoint(map(fold, first)) or _reads_as_names(
            first, body, request
        )
    return _reads_as_names(first, body, request)


def _names_training_columns(first: Row, body: Sequence[Row], request: Request) -> bool:
    schema = request.schema
    assert schema is not None
    cells = set(map(fold, first))
    if not schema.has_header:
        # Its columns are called 1, 2, 3, which may be values too.
        if (
            len(cells) == len(first)
            and cells >= set(request.needed)
            and all(name in schema.names or name == "prediction" for name in first)
        ):
            return len(first) < len(schema.features) or first[:3] == schema.names[:3]
        return _reads_as_names(first, body, request)
    known = {fold(name) for name in (*request.needed[:2000], *schema.names[:_EDGE], schema.target)}
    shared = cells & known
    if any(not is_number(name) for name in shared) or len(shared) == len(first) > 1:
        return True
    return _reads_as_names(first, body, request)


def _reads_as_names(first: Row, body: Sequence[Row], request: Request) -> bool:
    """Each column votes on whether its first cell is of a kind with the cells below."""
    if request.options.transpose and len(first) > 2 and not any(map(is_number, first[1:])):
        return True
    if len(first) != len(body[0] if body else first) or not body:
        return not any(map(is_number, first[1:] or first)) and not is_prose([max(first, key=len)])
    positions = sorted({*range(len(first))[:_EDGE], *range(len(first))[-_EDGE:]})
    names_over_values = values = strangers = members = 0
    for position in positions:
        cell = first[position].strip()
        below = [row[position].strip() for row in body]
        below = [value for value in below if value.lower() not in NOT_A_NUMBER]
        if not below or cell.lower() in NOT_A_NUMBER:
            continue
        recurs = cell.lower() in map(str.lower, below)
        if not recurs and _is_known_name(cell, request):
            return True
        if 2 * sum(map(_is_value, below[:12])) > len(below[:12]):
            values += _is_value(cell)
            names_over_values += not _is_value(cell)
        elif is_prose(below[:20]):
            members += len(cell.split()) > 3
        elif 2 * len(set(below)) <= len(below):
            members += recurs
            strangers += not recurs
    if names_over_values:
        return 4 * names_over_values >= values or _is_axis(first) or not is_number(first[0])
    if values:
        return _is_axis(first) and not any(map(_is_axis, body[:3])) and strangers >= members
    return strangers > members or (strangers == members == 0 and request.schema is None)


def _is_known_name(cell: str, request: Request) -> bool:
    if is_number(cell):
        return False
    return cell.casefold() in request.verbatim or names.names_target(cell) or cell.lower() == "text"


def _is_axis(row: Row) -> bool:
    """Numbers as names: 0, 1, 2 from pandas, or years, wavelengths and sample numbers in order."""
    try:
        steps = [float(b) - float(a) for a, b in zip(row[1:-2][:200], row[2:-1], strict=False)]
    except ValueError:
        return False
    if list(row) == [str(position) for position in range(len(row))]:
        return len(row) > 2
    if len(steps) >= 2 and set(steps) == {1.0}:
        return len(steps) >= 4 or not (is_number(row[0]) and is_number(row[-1]))
    return len(steps) >= 10 and (min(steps) > 0 or max(steps) < 0)
