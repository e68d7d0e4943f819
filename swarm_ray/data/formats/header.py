"""Finds the header among a file's first rows, and where the data starts below it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from swarm_ray.data import names
from swarm_ray.data.dates import is_date
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.numerals import NOT_A_NUMBER, is_number
from swarm_ray.data.roles import is_prose
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import fold, fold_name
from swarm_ray.errors import InputError, listed

Row = Sequence[str]
COMMENT_MARKS = ("#", "!", "```")  # the last is around a table that was copied from Markdown
_LOOK = 30  # rows or cells that a rule looks at
_EDGE = 40  # columns at each end that vote on whether a row is the header


@dataclass(frozen=True)
class TableLayout:
    skipped: int  # rows before the first row of data
    header: list[str] | None
    width: int
    preamble: list[list[str]] = field(default_factory=list)  # full rows above the header
    notes: list[str] = field(default_factory=list)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def without_comments(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows that are no comments. If nearly all start with `#` or `!`, they are data."""
    rest = [row for row in rows if row and not row[0].startswith(COMMENT_MARKS)]
    return rest if len(rest) > 1 else rows


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of two as common, the one that comes first."""
    rows = without_comments(rows)
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    if 10 * widths.total() < sum(len(row) == 1 for row in rows) + 1:
        widths = Counter(map(len, filter(filled, rows)))
    return max(widths, key=widths.__getitem__, default=1)


def find_layout(
    rows: Sequence[Row], lines: Sequence[int], source: str, request: ReadRequest
) -> TableLayout:
    """From the first rows and their line numbers. What the user states comes before any guess."""
    width = usual_width(rows)
    typical = sorted(map(filled, rows))[len(rows) * 3 // 4]
    stated = request.options.file.header_row if request.schema is None else None
    if stated and (stated not in lines or not filled(rows[lines.index(stated)])):
        raise InputError(f"{source} has no names in line {stated}; correct file.header_row")
    at = lines.index(stated) if stated else _row_with_known_names(rows, typical, request)
    if at is None:
        at = 0
        while at < len(rows) - 1 and _is_title(rows, at, width, typical):
            at += 1
        if request.options.file.header is None:
            at = _best_row_of_names(rows, at, request)
        if not _is_header(rows[at], [row for row in rows[at + 1 :] if len(row) == width], request):
            return _layout_without_header(rows, at, width)
    body = [row for row in rows[at + 1 :] if len(row) == width]
    header = _fitted_header(rows[at], body, width)
    preamble = [list(row) for row in rows[:at] if len(row) == len(header) and filled(row) > 2]
    # In a transposed table, a row of words is a label or a category.
    if request.options.transpose:
        return TableLayout(at + 1, header, len(header), preamble)
    units = _has_words_over_numbers(rows, at + 1)
    notes = []
    if passed := [rows[at + 1]] if units else preamble:
        notes.append(
            f"Took line {lines[at]} of {source} as the header, and passed over the row "
            f"{listed([cell for cell in passed[-1] if cell], 4)}; "
            "--set file.header_row names another."
        )
    return TableLayout(at + 1 + units, header, len(header), notes=notes)


def _row_with_known_names(rows: Sequence[Row], typical: int, request: ReadRequest) -> int | None:
    """The first full row that holds the target's name, or all the names that new rows need."""
    options, schema = request.options, request.schema
    if options.transpose:  # the names are in a column
        return None
    if schema:
        known = list(request.needed[:_LOOK]) if schema.has_header else []
    else:
        known = [options.target] if options.target and options.file.header is not False else []
    wanted = {name.strip().casefold() for name in known if not is_number(name)}
    for at, row in enumerate(rows[: 3 * _LOOK] if wanted else ()):
        if filled(row) >= typical - 1 and wanted <= {cell.strip().casefold() for cell in row}:
            return at
    return None


def _best_row_of_names(rows: Sequence[Row], at: int, request: ReadRequest) -> int:
    """Of the rows from `at` down to the last words over numbers, the one with the most names."""
    transposed = request.options.transpose
    last = at
    for place in range(at + 1, min(len(rows), at + _LOOK)):
        if not any(map(is_value, rows[place][:_LOOK])):
            last = place
        elif not transposed:  # the lines above a matrix may hold numbers, such as ages
            break
    if last == at or not _has_words_over_numbers(rows, last):
        return at

    def n_names(place: int) -> tuple[int, bool]:
        cells = rows[place][int(transposed) : 10 * _LOOK]
        words = [cell for cell in cells if cell.strip() and not is_number(cell)]
        if not words or (place > at and len(set(words)) < len(words)):
            return 0, False
        return len(set(words)), not rows[place][0].startswith(COMMENT_MARKS)

    return max(range(at, last + 1), key=n_names)


def _layout_without_header(rows: Sequence[Row], at: int, width: int) -> TableLayout:
    """With no header below it, what looked like a title may be a row of data with blanks."""
    data = (place for place in range(at) if _may_be_data(rows[place], width))
    above = rows[at - 1] if at else ()
    cut_short = 1 < len(above) == filled(above) and above[0][0] not in "#!%" and " " not in above[0]
    return TableLayout(next(data, at - cut_short), None, width)


def _fitted_header(row: Row, body: Sequence[Row], width: int) -> list[str]:
    header = [row[0].removeprefix("# "), *row[1:]]
    if len(header) == width - 1 and _starts_with_row_names(body):
        header.insert(0, "")  # R leaves out the corner cell
    elif len(header) == width - 1 and not any(row[-1] for row in body):
        header.append("")  # only the rows end with a separator
    elif len(header) > width and not any(header[width:]):
        del header[width:]
    return header


def _is_title(rows: Sequence[Row], at: int, width: int, typical: int) -> bool:
    row, below = rows[at], rows[at + 1 : at + _LOOK]
    cells = [cell for cell in row[: 10 * _LOOK] if cell.strip()]
    if cells and row[0].startswith("!") and "_" in row[0]:  # GEO's `!Sample_title` and the like
        return True
    if len(cells) > 3 * _LOOK:
        return False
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


def _has_words_over_numbers(rows: Sequence[Row], at: int) -> bool:
    """Whether this row holds names or units, and no value, over the columns of numbers."""
    row = rows[at] if at < len(rows) else ()
    below = [later for later in rows[at + 1 : at + _LOOK] if len(later) == len(row)][:3]
    if len(below) < 3:
        return False
    over_numbers = [
        cell.strip().lower()
        for position, cell in enumerate(row[:_LOOK])
        if all(is_number(later[position]) for later in below)
    ]
    words = [cell for cell in over_numbers if cell not in NOT_A_NUMBER]
    if len(over_numbers) < 2 or any(map(is_value, row[:_LOOK])):
        return False
    return len(words) > 1 or ("-" in row and set(row) <= {"-", "", *words})


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell.strip())


def _is_header(first: Row, body: Sequence[Row], request: ReadRequest) -> bool:
    if not first:
        return False
    if request.schema is not None:
        known = _names_training_columns(first, request.schema, request.needed)
        if known or _has_training_values(first, request.schema):
            return known
    elif request.options.file.header is not None:
        return request.options.file.header
    if request.sample_ids and request.sample_ids.isdisjoint(map(fold, first)):
        return not any(map(is_number, first))
    if request.options.transpose and len(first) > 2 and not any(map(is_number, first[1:])):
        return True
    if not body or len(first) != len(body[0]):
        return not any(map(is_number, first[1:] or first)) and not is_prose([max(first, key=len)])
    return _reads_as_names(first, body, request)


def _names_training_columns(first: Row, schema: Schema, needed: Sequence[str]) -> bool:
    if not schema.has_header:
        # Its columns are called 1, 2, 3, which may be values too: accept only the needed ones.
        inner = [cell for cell in first if cell not in (schema.id_column, schema.target)]
        wanted = set(needed)
        in_order = inner == [name for name in schema.names if name in wanted]
        distinct = len(set(first)) == len(first)
        is_cut = len(first) < len(schema.features) and set(inner) == wanted
        return distinct and (is_cut or (in_order and len(first) > 1))
    known = {*needed[:2000], *schema.names[:_EDGE], schema.target}
    shared = known.intersection(first) or set(map(fold_name, first)) & set(map(fold_name, known))
    return any(not is_number(name) for name in shared) or len(shared) == len(first) > 1


def _has_training_values(first: Row, schema: Schema) -> bool:
    """A label in the target's place."""
    at = schema.roles.index("target")
    return len(first) == len(schema.names) and schema.may_be_target(first[at])


def _reads_as_names(first: Row, body: Sequence[Row], request: ReadRequest) -> bool:
    """Each column votes on whether its first cell is of a kind with the cells below."""
    positions = range(len(first))
    votes = Counter(
        _vote(first[position].strip(), [row[position] for row in body], request)
        for position in {*positions[:_EDGE], *positions[-_EDGE:]}
    )
    if votes["known name"]:
        return True
    if votes["name over values"]:
        if votes["value"] >= votes["name over values"] and votes["member"] > votes["stranger"]:
            return False  # a row of data with a stray word in it
        return 4 * votes["name over values"] >= votes["value"] or _is_axis(first)
    if votes["value"]:
        sampled = not any(map(_is_axis, body[:3]))
        return _is_axis(first) and sampled and votes["stranger"] >= votes["member"]
    if votes["stranger"] == votes["member"] == 0:
        return request.schema is None
    return votes["stranger"] > votes["member"]


def _vote(cell: str, below: list[str], request: ReadRequest) -> str:
    levels = {value.strip().lower() for value in set(below)}
    sample = [value for value in below[:40] if value.strip().lower() not in NOT_A_NUMBER][:8]
    if not sample or cell.lower() in NOT_A_NUMBER:
        return "nothing"
    if cell.lower() not in levels and _is_known_name(cell, request):
        return "known name"
    if 2 * sum(map(is_value, sample)) > len(sample):
        return "value" if is_value(cell) else "name over values"
    if is_prose(sample):
        return "member" if len(cell.split()) > 3 else "nothing"
    if 2 * len(levels) <= len(below):
        return "member" if cell.lower() in levels else "stranger"
    return "nothing"


def _is_known_name(cell: str, request: ReadRequest) -> bool:
    if is_number(cell):
        return False
    return cell.casefold() in request.verbatim or names.names_target(cell) or cell.lower() == "text"


def _is_axis(row: Row) -> bool:
    """Numbers as names: 0, 1, 2 from pandas, or years, wavelengths and sample numbers in order."""
    if len(row) > 2 and all(cell == str(position) for position, cell in enumerate(row)):
        return True
    try:
        steps = [float(b) - float(a) for a, b in zip(row[1:-2][:200], row[2:-1], strict=False)]
    except ValueError:
        return False
    if len(steps) >= 2 and set(steps) == {1.0}:
        return len(steps) >= 4 or not (is_number(row[0]) and is_number(row[-1]))
    return len(steps) >= 10 and (min(steps) > 0 or max(steps) < 0)
