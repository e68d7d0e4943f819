"""A document on each line: `label<TAB>text`, or text alone. Quotes are ordinary text here."""

from swarm_ray.data import names
from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.batches import Batches
from swarm_ray.data.formats.content import head_of
from swarm_ray.data.formats.delimited import read_delimited
from swarm_ray.data.formats.dialect import Dialect, sniff
from swarm_ray.data.formats.header import is_value, usual_width
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.roles import FEW, is_prose
from swarm_ray.data.spelling import fold_name
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError


def _lines(data: bytes) -> list[str]:
    """Only a line feed ends a line: `splitlines` would also cut at characters that text holds."""
    return [line.removesuffix("\r") for line in data.decode().split("\n")]


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    inner = cell[1:-1]
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if quoted else cell


def is_corpus(data: bytes, request: ReadRequest) -> bool:
    """Whether most lines are a short label, a tab and sentences, under no header."""
    head = head_of(data)
    lines = [line for line in _lines(head)[:1000] if line.strip()] if b"\t" in head else []
    pairs = [list(map(_unquoted, line.split("\t"))) for line in lines if line.count("\t") == 1]
    stated = request.options.file.header or request.options.file.header_row
    if 2 * len(pairs) <= len(lines) or "\t" not in lines[0] or stated:
        return False
    labels, texts = map(list, zip(*pairs, strict=True))
    phrases = 2 * sum(" " in text for text in texts) > len(texts) and not any(
        map(is_value, texts[:9])
    )
    if not (phrases or is_prose(texts[:100])) or len(set(labels)) > len(set(texts)):
        return False
    label, text = map(_unquoted, lines[0].split("\t", 1))
    named = names.names_target(label) or names.names_id(label) or names.names_text(text)
    named = named or (not text.isdecimal() and text.casefold() in request.verbatim)
    return labels.count(label) > 1 or len(text.split()) > 3 or not (named or len(lines) > FEW)


def read_corpus(data: bytes, source: str, request: ReadRequest) -> RawTable | Batches:
    labels: list[str] = []
    numbers, texts = [], []
    for number, line in enumerate(_lines(data), 1):
        label, tab, text = line.partition("\t")
        if not tab and (not line.strip() or line.startswith("#")):
            continue
        if not tab and line.strip() not in labels[:1000]:
            # A spreadsheet quotes a text that has line breaks; the table reader follows those.
            if b'\t"' in data and Dialect("\t").unclosed_quote(data) is None:
                return read_delimited(data, source, request)
            raise InputError(
                f"{source}, line {number}: no tab between label and text; "
                "put each document on one line"
            )
        numbers.append(number)
        labels.append(label)
        texts.append(text)
    columns = {"1": Cells.of(labels).map(_unquoted), "2": Cells.of(texts).map(_unquoted)}
    return RawTable.of_cells(
        source,
        columns,
        has_header=False,
        declared={0: "target", 1: "text"},
        match_by_role=True,
        place=lambda row: f"line {numbers[row]}",
    )


def is_plain_text(data: bytes, request: ReadRequest) -> bool:
    """For a model that needs one text: true unless the file is laid out as a table."""
    schema = request.schema
    if schema is None or not request.wants_documents or request.names_sole_column(data):
        return False
    head = head_of(data)
    if all("\t" in line for line in _lines(head) if line.strip()):
        return False
    dialect = sniff(head)
    rows = [row for _, row in dialect.records(head) if row]
    width = usual_width(rows)
    if dialect.separator == " " or width == 1:
        return True
    rows = [row for row in rows if len(row) == width]
    column = fold_name(request.needed[0]) if schema.has_header else None
    for cell in rows[0]:
        if fold_name(cell) == column or (cell.isidentifier() and names.names_text(cell)):
            return False
    target = schema.roles.index("target")
    labelled = width == len(schema.names) and all(schema.may_be_target(row[target]) for row in rows)
    return not labelled


def read_plain_text(data: bytes, source: str, request: ReadRequest) -> RawTable:
    """An empty line is an empty document, so that row numbers stay line numbers."""
    return documents_table(source, _lines(data.rstrip(b"\r\n")))


def documents_table(source: str, texts: list[str]) -> RawTable:
    return RawTable.of_cells(
        source, {"1": Cells.of(texts)}, has_header=False, declared={0: "text"}, match_by_role=True
    )
