"""The files of SPSS (.sav, .zsav) and Stata (.dta)."""

import io
import re

from swarm_ray.data.formats.content import reading
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.formats.request import ReadRequest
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
        # A scale with labels at its ends only is a number; with a label on every code, a category.
        if all(code in labels or code is None or code != code for code in set(columns[name])):
            columns[name] = list(map(labels.get, columns[name]))
            labelled.append(list(columns).index(name))
    declared = dict.fromkeys(labelled, "category")
    return table_of_columns(source, list(columns), list(columns.values()), declared=declared)
