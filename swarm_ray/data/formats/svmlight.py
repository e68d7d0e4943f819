"""svmlight and LIBSVM: `label index:value ...`. A feature is called by its index as written."""

import re

import numpy as np

from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.content import head_of
from swarm_ray.data.formats.request import Request
from swarm_ray.data.table import Table, check_size
from swarm_ray.errors import InputError

_LINE = re.compile(rb"\s*([^\s:;,]+\s+)?(qid:\d+\s+)?(\d+:[-+.\w]+\s*?\s)*\d+:[-+.\w]+\s*")
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b": "))


def is_svmlight(data: bytes, request: Request) -> bool:
    lines = [line[:200].partition(b"#")[0] for line in head_of(data, 2**13).splitlines()[:100]]
    lines = [line for line in lines if b":" in line or len(line.split()) > 1]
    matches = sum(bool(_LINE.fullmatch(b" ".join(line.split()[:5]))) for line in lines)
    return 2 * matches > len(lines)


def read_svmlight(data: bytes, source: str, request: Request) -> Table:
    from scipy.sparse import csr_matrix

    lines, labels, rows = [], [], []
    for number, line in enumerate(data.split(b"\n"), 1):
        fields = line.partition(b"#")[0].split()
        if not fields:
            continue
        label = b"" if b":" in fields[0] else fields.pop(0)
        if fields and fields[0].startswith(b"qid:"):
            del fields[0]
        pairs = _parse_pairs(fields)
        if pairs is None or b"," in label:
            wrong = next((field for field in fields if _parse_pairs([field]) is None), label)
            raise InputError(
                f"{source}, line {number}: {wrong[:40].decode(errors='replace')!r} does not fit "
                "svmlight's `label index:value ...` with one label a row; correct it"
            )
        lines.append(number)
        labels.append(label.decode())
        rows.append(pairs)
    indices, values = np.concatenate(rows).reshape(-1, 2).T
    # Only indices that occur become columns: hashed features can run to billions.
    used = np.unique(indices)
    check_size(source, 0, len(used))
    ends = np.cumsum([0, *map(len, rows)]) // 2
    shape = (len(rows), len(used) + 1)
    numbers = csr_matrix((values.copy(), np.searchsorted(used, indices), ends), shape=shape)
    numbers.sum_duplicates()
    if numbers.nnz < len(values):
        row = int(np.argmax(numbers.indptr != ends)) - 1
        raise InputError(f"{source}, line {lines[row]}: an index occurs twice; keep one")
    return Table(
        source,
        [*map(str, used.astype(np.int64).tolist()), "label"],
        numbers,
        {len(used): Cells.of(labels)},
        declared={len(used): "target"},
        omits_zeros=True,
        place=lambda row: f"line {lines[row]}",
    )


def _parse_pairs(fields: list[bytes]) -> np.ndarray | None:
    """Index, value, index, value...; None unless every field is such a pair."""
    text = b" ".join(fields)
    if text.translate(None, _ALL_BUT_MARKS) != (b": " * len(fields))[:-1]:
        return None
    try:
        pairs = np.fromiter(map(float, text.replace(b":", b" ").split()), float)
    except ValueError:
        return None
    indices = pairs[::2]
    if len(pairs) != 2 * len(fields) or not ((indices >= 0) & (indices < 2**53)).all():
        return None
    return pairs if (indices == np.floor(indices)).all() else None
