"""Arrow's columns as NumPy arrays and `Cells`.

Arrow's `to_numpy` and `array` import pandas, which takes longer than most files do; so values
cross by DLPack, tensors and buffers.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from swarm_ray.data.cells import EXACT_AS_FLOAT, Cells, spell_value


class ArrowCells(Cells):
    """Makes Python strings only when they are asked for, which those of an id column seldom are."""

    def __init__(self, column: Any, rows: np.ndarray | None = None) -> None:
        self._column, self._rows = column, rows

    @cached_property
    def _made(self) -> Cells:
        column = self._column
        if self._rows is not None:
            indices = pa.py_buffer(np.ascontiguousarray(self._rows, dtype=np.int64))
            column = column.take(
                pa.Array.from_buffers(pa.int64(), len(self._rows), [None, indices])
            )
        return Cells.of(column.to_pylist())

    values = property(lambda self: self._made.values)
    codes = property(lambda self: self._made.codes)

    def take(self, rows: np.ndarray) -> Cells:
        return ArrowCells(self._column, rows if self._rows is None else self._rows[rows])

    def contains(self, text: str) -> bool:
        from pyarrow import compute

        return bool(compute.any(compute.match_substring(self._column, text)).as_py())


def arrow_cells(column: Any) -> Cells:
    """From a chunked array of strings, or of dictionary-coded ones whose indices are not null."""
    if not pa.types.is_dictionary(column.type):
        return ArrowCells(column)
    merged = column.unify_dictionaries().combine_chunks()
    return Cells(merged.dictionary.to_pylist(), np.from_dlpack(merged.indices))


def copy_numbers(table: Any, positions: list[int], numbers: np.ndarray) -> None:
    """These columns of an Arrow table into the same columns of `numbers`."""
    start = 0
    for batch in table.select(positions).to_batches(2**18 // (len(positions) + 1) + 256):
        if len(batch) and positions:
            block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            numbers.T[positions, start : start + len(batch)] = block.T
        start += len(batch)


def read_arrow_column(column: Any) -> np.ndarray | Cells:
    """An array of any type: floats where they lose nothing, and else strings."""
    if isinstance(column, pa.ChunkedArray):
        whole = column.num_chunks == 1
        column = column.chunk(0) if whole else column.unify_dictionaries().combine_chunks()
    kind = column.type
    if pa.types.is_duration(kind):
        return _floats(column.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        numbers = _floats(column)
        if pa.types.is_floating(kind) or not (np.abs(numbers) >= EXACT_AS_FLOAT).any():
            return numbers
    if pa.types.is_nested(kind) or pa.types.is_null(kind) or isinstance(kind, pa.BaseExtensionType):
        return Cells.of(map(spell_value, column.to_pylist()))
    if pa.types.is_timestamp(kind):  # Arrow needs pandas to hand over nanoseconds
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    coded = column.dictionary_encode()
    codes = np.nan_to_num(_floats(coded.indices), nan=-1).astype(np.int32)
    return Cells.of_codes(coded.dictionary.to_pylist(), codes)


def _floats(column: Any) -> np.ndarray:
    if not column.null_count:
        return np.from_dlpack(column).astype(float, copy=False)
    batch = pa.RecordBatch.from_arrays([column.cast(pa.float64(), safe=False)], ["values"])
    return batch.to_tensor(null_to_nan=True).to_numpy().ravel()


def is_utf8(data: Any) -> bool:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    text = pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)])
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
