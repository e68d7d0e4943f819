"""JSON Lines, or a JSON array of objects. A nested object's fields become `outer.inner` columns."""

import json
import re
from collections.abc import Iterator
from typing import Any

from swarm_ray.data.formats.memory import table_of_records
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError

# Also below a comment or a code fence, so that the error is about that line.
_START = re.compile(rb'(?:(?://|#|```).*\n)?\s*(\[\s*)?\{\s*"')
_BETWEEN = re.compile(r"[\s,\[\]]*")


def is_json(data: bytes, request: ReadRequest) -> bool:
    return _START.match(data) is not None


def read_json(data: bytes, source: str, request: ReadRequest) -> RawTable:
    text, decoder = data.decode(), json.JSONDecoder(strict=False)
    starts: list[int] = []
    records, end = [], 0

    def place(row: int) -> str:
        return f"line {text.count(chr(10), 0, starts[row]) + 1}"

    while (start := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        starts.append(start)
        try:
            record, end = decoder.raw_decode(text, start)
            records.append(dict(_flattened(record)))
        except (ValueError, RecursionError, AttributeError) as error:
            why = getattr(error, "msg", "not an object with a field for each column")
            raise InputError(f"{source}, {place(-1)}: not a JSON record ({why})") from None
    if len(records) == 1 and request.schema is None:
        raise InputError(
            f"{source} is one JSON object; save an object for each row, in an array or one a "
            'line (in pandas, orient="records")'
        )
    return table_of_records(source, records, place=place)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, value
        elif all(isinstance(item, str) for item in value):
            yield prefix + name, " ".join(value)
        else:
            numbered = {str(place): item for place, item in enumerate(value, 1)}
            yield from _flattened(numbered, f"{prefix}{name}.")
