"""Whether a table's first row names its columns."""

from collections import Counter
from collections.abc import Sequence

from swarm_ray.data import names
from swarm_ray.data.dates import is_date
from swarm_ray.data.formats.request import Request
from swarm_ray.data.numerals import NOT_A_NUMBER, is_number
from swarm_ray.data.roles import is_prose
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import fold, fold_name

Row = Sequence[str]
_EDGE = 12  # columns at each end that vote


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell.strip())


def is_header(first: Row, body: Sequence[Row], request: Request) -> bool:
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
    return len(first) == len(schema.names) and fold(first[at]) in map(fold, schema.classes)


def _reads_as_names(first: Row, body: Sequence[Row], request: Request) -> bool:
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


def _vote(cell: str, below: list[str], request: Request) -> str:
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


def _is_known_name(cell: str, request: Request) -> bool:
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
