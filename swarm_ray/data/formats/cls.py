"""GenePattern's and GSEA's .cls: a class for each sample of a matrix, in the matrix's order."""

import re

from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError

_START = re.compile(rb"\s*(\d+)[ \t]+\d+[ \t]+1\s*\n#(.*)\n")  # samples, classes, 1; the names


def is_cls(data: bytes, request: ReadRequest) -> bool:
    return _START.match(data) is not None


def read_cls(data: bytes, source: str, request: ReadRequest) -> RawTable:
    if not request.sample_ids:
        raise InputError(f"{source} holds only labels; give it to --labels, beside its matrix")
    start = _START.match(data)
    assert start
    names, labels = start[2].decode().split(), Cells.of(data[start.end() :].decode().split())
    if len(labels.codes) != int(start[1]):
        raise InputError(
            f"{source} announces {int(start[1]):,} labels, but has {len(labels.codes):,}"
        )
    # GenePattern gives the names to the codes by number, and GSEA by first appearance.
    # Where the two disagree, the codes stay as they are.
    if labels.values == [str(code) for code in range(len(names))]:
        labels = labels.map(lambda code: names[int(code)])
    return RawTable.of_cells(source, {"class": labels}, declared={0: "target"})
