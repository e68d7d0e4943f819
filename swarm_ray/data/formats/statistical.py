"""The files of SPSS (.sav, .zsav) and Stata (.dta)."""

import io
import re
from typing import Any

from swarm_ray.data.cells import spell_value
from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.schema import FEATURE_ROLES, Schema
from swarm_ray.data.spelling import find_spellings, fold_name
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError

_SPSS = re.compile(rb"\$FL[23]")
_STATA = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0")  # before Stata 13, a version byte


def is_statistical(data: bytes) -> bool:
    return bool(_SPSS.match(data) or _STATA.match(data))


def read_statistical(data: bytes, source: str, request: ReadRequest) -> RawTable:
    kind = "SPSS" if _SPSS.match(data) else "Stata"
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{source} is a file of {kind}; reading it needs: pip install 'swarm-ray[stats]'"
        ) from None
    read = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    with reading(source, f"{kind} file"):
        columns, metadata = read(
            io.BytesIO(data), output_format="dict", encoding=request.options.file.encoding
        )
    labelled = []
    for name, labels in metadata.variable_value_labels.items():
        if _takes_labels(name, columns[name], labels, request.schema):
            columns[name] = list(map(labels.get, columns[name], columns[name]))
            labelled.append(list(columns).index(name))
    declared = dict.fromkeys(labelled, "category")
    return table_of_columns(source, list(columns), list(columns.values()), declared=declared)


def _takes_labels(name: str, codes: list, labels: dict[Any, str], schema: Schema | None) -> bool:
    """Whether a column is read as its labels. New rows follow the training data."""
    if schema and (place := find_spellings([name], schema.names, fold_name)[0]) >= 0:
        name, role = schema.names[place], schema.roles[place]
        if levels := schema.classes if role == "target" else schema.levels.get(name):
            by_label = find_spellings(list(labels.values()), levels) >= 0
            by_code = find_spellings(list(map(spell_value, labels)), levels) >= 0
            return bool(by_label.sum() >= max(1, by_code.sum()))
        if role == "target" or role in FEATURE_ROLES:
            return role not in ("target", "number")
    # A scale with labels at its ends only is a number; with a label on every code, a category.
    return all(code in labels or code is None or code != code for code in set(codes))
