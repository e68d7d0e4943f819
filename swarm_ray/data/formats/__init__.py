"""One reader for each format. The content decides which, since file names often mislead."""

from pathlib import Path
from typing import Any

from swarm_ray.data.formats import corpus, svmlight
from swarm_ray.data.formats.content import as_utf8, read_bytes
from swarm_ray.data.formats.delimited import read_delimited
from swarm_ray.data.formats.request import Request
from swarm_ray.data.table import Table
from swarm_ray.errors import InputError, did_you_mean

__all__ = ["Request", "read_table"]

_TEXT_FORMATS = [
    (svmlight.is_svmlight, svmlight.read_svmlight),
    (corpus.is_corpus, corpus.read_corpus),
    (corpus.is_plain_text, corpus.read_plain_text),
]


def read_table(source: Any, request: Request) -> Table:
    path = Path(source)
    if not path.exists():
        raise InputError(f"{source}: no such file or folder{did_you_mean(path.name, [])}")
    data = as_utf8(read_bytes(path), source, request.options)
    for recognises, read in _TEXT_FORMATS:
        if recognises(data, request):
            return read(data, source, request)
    return read_delimited(data, source, request)
