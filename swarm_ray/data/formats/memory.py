"""Tables from frames, arrays, records and texts: the caller's, or those that a file held."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from swarm_ray.core.matrix import by_position
from swarm_ray.data.cells import EXACT_AS_FLOAT, Cells, spell_value
from swarm_ray.data.formats.batches import Batches, batch_rows, rows_from
from swarm_ray.data.formats.corpus import documents_table
from swarm_ray.data.precision import FLOAT32_FROM_CELLS, is_long
from swarm_ray.data.table import RawTable, check_size, column_names
from swarm_ray.errors import InputError

_SOURCE = "the data"


def read_memory(data: Any, may_share: bool) -> RawTable | Batches:
    """A data frame, a dictionary of columns, a matrix, or a list of texts or records."""
    if isinstance(data, dict):
        if len({np.shape(column)[:1] for column in data.values()} - {()}) != 1:
            raise InputError("a dictionary must hold columns of one length")
        return table_of_columns(_SOURCE, list(data), list(data.values()))
    if hasattr(data, "collect_schema"):  # Polars, whose frames may be lazy
        data = data.lazy().collect()
    if hasattr(data, "columns"):
        if not is_long(*data.shape):
            return _frame_table(data)
        return (may_share and _frame_view(data)) or _frame_batches(data)
    if hasattr(data, "shape") and len(data.shape) != 1:
        return table_of_matrix(_SOURCE, data if hasattr(data, "tocsr") else np.asarray(data))
    if not hasattr(data, "__iter__"):
        raise InputError(
            f"cannot read {type(data).__name__} as data; give a path, a frame, a matrix or texts"
        )
    rows = list(data)
    if rows and all(isinstance(row, dict) for row in rows):
        return table_of_records(_SOURCE, rows)
    if any(isinstance(row, str) for row in rows) and not any(map(np.ndim, rows[:100])):
        return documents_table(_SOURCE, list(map(spell_value, rows)))
    return table_of_matrix(_SOURCE, np.array(rows, dtype=object))


def _frame_table(frame: Any, **facts: Any) -> RawTable:
    """Of an Arrow table, a Polars frame, or a pandas frame without its index."""
    if hasattr(frame, "column_names"):
        return table_of_columns(_SOURCE, frame.column_names, frame.columns, **facts)
    names = list(frame.columns)
    columns = [column for _, column in frame.items()] if hasattr(frame, "items") else list(frame)
    named = names != list(range(len(names)))
    header = names if named else [""] * len(names)
    return table_of_columns(_SOURCE, header, columns, has_header=named, **facts)


def _frame_view(frame: Any) -> RawTable | None:
    """Without a copy, a pandas frame of float32 columns, with at most two others at its end."""
    if not hasattr(frame, "iloc"):
        return None
    width = len(list(takewhile(lambda dtype: dtype == np.float32, frame.dtypes)))
    if not width or frame.shape[1] - width > 2:
        return None
    table = _frame_table(frame.iloc[:1])
    table.numbers = frame.iloc[:, :width].to_numpy().view()
    table.numbers.flags.writeable = False  # it stays the caller's
    table.strings = {}
    for position in range(width, frame.shape[1]):
        if isinstance(column := _read_column(frame.iloc[:, position]), Cells):
            table.strings[position] = column
        else:
            table.exact[position] = column
    return table


def _frame_batches(frame: Any) -> Batches:
    n_rows, size = frame.shape[0], batch_rows(frame.shape[1])

    def read() -> Iterator[RawTable]:
        for start in range(0, n_rows, size):
            yield _frame_table(by_position(frame)[start : start + size], place=rows_from(start))

    return Batches(read, n_rows)


def read_vector(values: Any, name: str, n_rows: int) -> Cells | np.ndarray:
    """An array that is given beside the data, such as `y`, with a value for each row."""
    if not hasattr(values, "shape"):
        values = np.array(values, dtype=object)
    if values.shape == (n_rows, 1):
        values = np.asarray(values).ravel()
    if values.shape != (n_rows,):
        raise InputError(
            f"{name} must hold one value for each of the {n_rows:,} rows, "
            f"but has the shape {values.shape}"
        )
    return _read_column(values)


def table_of_columns(
    source: str, names: Sequence[Any], columns: list[Any], **facts: Any
) -> RawTable:
    if not columns or not len(columns[0]):
        raise InputError(f"{source} has no rows")
    check_size(source, len(columns[0]), len(columns))
    numbers = np.zeros((len(columns[0]), len(columns)), order="F")
    table = RawTable(source, column_names(list(map(spell_value, names))), numbers, {}, **facts)
    for position, values in enumerate(columns):
        column = _read_column(values)
        if _type_name(values).startswith(("timedelta", "duration")):
            table.durations.add(position)
        if not isinstance(column, Cells):
            numbers[:, position] = column
            continue
        table.strings[position] = column
        if _type_name(values).startswith(("categor", "enum", "dictionary")):
            table.declared[position] = "category"
    return table


def _type_name(values: Any) -> str:
    """Of a column of pandas, Polars or Arrow."""
    return str(getattr(values, "dtype", getattr(values, "type", ""))).lower()


def _read_column(values: Any) -> np.ndarray | Cells:
    """Floats where they lose nothing. Else strings, each distinct value spelled only once."""
    if hasattr(values, "factorize"):
        return _read_pandas_column(values)
    if _type_name(values).endswith("int128"):  # of Polars; Arrow has no such type
        values = values.to_list()
    if hasattr(values, "to_arrow") or hasattr(values, "to_pylist"):
        from swarm_ray.data.formats.arrow import read_arrow_column

        return read_arrow_column(values.to_arrow() if hasattr(values, "to_arrow") else values)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU":
        if values.dtype.kind in "iuf" and _fits_floats(values, values.dtype.kind):
            return values.astype(float, copy=False)
        distinct, codes = np.unique(values, return_inverse=True)
        return Cells.of_codes(distinct.tolist(), codes)
    if set(map(type, values)) <= {int, float, type(None)} and not any(
        type(value) is int and abs(value) >= EXACT_AS_FLOAT for value in values
    ):
        return np.array(values, dtype=float)
    return Cells.of(map(spell_value, values))


def _read_pandas_column(series: Any) -> np.ndarray | Cells:
    series = series.infer_objects() if series.dtype == object else series
    kind = series.dtype.kind
    if kind == "m":
        return (series / np.timedelta64(1, "s")).to_numpy(float, na_value=np.nan)
    if kind == "M" and len(series) > 1000:  # Arrow spells many dates faster
        import pyarrow as pa

        return _read_column(pa.chunked_array([pa.array(series)]))
    if kind in "iuf" and _fits_floats(numbers := series.to_numpy(float, na_value=np.nan), kind):
        return numbers
    try:
        codes, distinct = series.factorize()
    except TypeError:  # lists or dictionaries in the cells
        return Cells.of(map(spell_value, series))
    return Cells.of_codes(distinct.tolist(), codes)


def _fits_floats(numbers: np.ndarray, kind: str) -> bool:
    return kind == "f" or not (np.abs(numbers) >= EXACT_AS_FLOAT).any()


def table_of_matrix(source: str, matrix: Any, names: Sequence[Any] | None = None) -> RawTable:
    """A 2-D array or a SciPy sparse matrix. Without names, columns go by position."""
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"{source} must have rows and columns, but has the shape {matrix.shape}")
    sparse = hasattr(matrix, "tocsr")
    check_size(source, 0 if sparse else matrix.shape[0], matrix.shape[1])
    header = [""] * matrix.shape[1] if names is None else list(map(spell_value, names))
    if matrix.dtype.kind not in "biuf":
        if sparse or matrix.dtype.kind == "c":
            raise InputError(f"{source} holds {matrix.dtype} values; features must be real numbers")
        return table_of_columns(source, header, list(matrix.T), has_header=names is not None)
    if sparse:
        from scipy.sparse import csr_matrix

        numbers = csr_matrix(matrix, dtype=float, copy=True)
        numbers.sum_duplicates()
    elif matrix.size >= FLOAT32_FROM_CELLS and matrix.dtype in (np.float32, np.float64):
        numbers = matrix.view()
        numbers.flags.writeable = False  # it stays the caller's
    else:
        numbers = np.array(matrix, dtype=float, order="C")
    return RawTable(source, column_names(header), numbers, {}, has_header=names is not None)


def table_of_records(source: str, records: list[dict[str, Any]], **facts: Any) -> RawTable:
    names = list({name: None for record in records for name in record})
    check_size(source, len(records), len(names))
    columns = [[record.get(name) for record in records] for name in names]
    return table_of_columns(source, names, columns, **facts)
