"""svmlight and LIBSVM: `label index:value ...`. A feature is called by its index as written."""

import re

import numpy as np

from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.content import head_of
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable, check_size
from swarm_ray.errors import InputError

_LINE = re.compile(rb"\s*([^\s:;,]+\s+)?(qid:\d+\s+)?(\d+:[-+.\w]+\s*?\s)*\d+:[-+.\w]+\s*")
_LABEL = re.compile(rb"(?:([^\s:,]+)(?:\s+|$))?(?:qid:\d+)?")
_ONE_PAIR_A_LINE = bytes.maketrans(b" \t", b"\n\n")


def is_svmlight(data: bytes, request: ReadRequest) -> bool:
    lines = [line[:200].partition(b"#")[0] for line in head_of(data, 2**13).splitlines()[:100]]
    lines = [line for line in lines if b":" in line or len(line.split()) > 1]
    matches = sum(bool(_LINE.fullmatch(b" ".join(line.split()[:5]))) for line in lines)
    return 2 * matches > len(lines)


def read_svmlight(data: bytes, source: str, request: ReadRequest) -> RawTable:
    from scipy.sparse import csr_matrix

    lines, labels, rows = [], [], []
    for number, line in enumerate(data.splitlines(), 1):
        if line := line.partition(b"#")[0].strip():
            start = _LABEL.match(line)
            assert start  # every part of the pattern is optional
            lines.append(number)
            labels.append((start[1] or b"").decode())
            rows.append(line[start.end() :])
    if (pairs := _parse_pairs(rows)) is None:
        raise InputError(
            f"{source}, line {lines[_first_bad_row(rows)]}: not svmlight's "
            "`label index:value ...` with one label a row; correct it"
        )
    indices, values = pairs
    used, columns = _renumber(indices)
    check_size(source, 0, len(used))
    ends = np.cumsum([0, *(row.count(b":") for row in rows)])
    numbers = csr_matrix((values, columns, ends.copy()), shape=(len(rows), len(used) + 1))
    numbers.sum_duplicates()
    if numbers.nnz < ends[-1]:
        row = int(np.argmax(numbers.indptr != ends)) - 1
        raise InputError(f"{source}, line {lines[row]}: an index occurs twice; keep one")
    return RawTable(
        source,
        [*map(str, used.tolist()), "label"],
        numbers,
        {len(used): Cells.of(labels)},
        declared={len(used): "target"},
        omits_zeros=True,
        place=lambda row: f"line {lines[row]}",
    )


def _parse_pairs(rows: list[bytes]) -> tuple[np.ndarray, np.ndarray] | None:
    """Indices and values, read as a CSV of two columns; None unless every field is such a pair."""
    import pyarrow as pa
    from pyarrow import csv

    text = b"\n".join([b"0:0", *rows]).translate(_ONE_PAIR_A_LINE)  # Arrow wants one row at least
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=["index", "value"]),
            csv.ParseOptions(delimiter=":", quote_char=False),
            csv.ConvertOptions(
                column_types={"index": pa.uint64(), "value": pa.float64()}, null_values=[]
            ),
        )
    except pa.ArrowInvalid:
        return None
    indices, values = (np.concatenate(list(map(np.from_dlpack, c.chunks))) for c in table.columns)
    return indices[1:], values[1:]


def _first_bad_row(rows: list[bytes]) -> int:
    start, stop = 0, len(rows)
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (middle, stop) if _parse_pairs(rows[start:middle]) else (start, middle)
    return start


def _renumber(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Only indices that occur become columns: hashed features can run to billions."""
    largest = int(indices.max(initial=0))
    if largest > 10 * len(indices):
        return np.unique(indices, return_inverse=True)
    occurs = np.zeros(largest + 1, bool)
    occurs[indices.view(np.int64)] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[indices.view(np.int64)]
