"""Arrow's columns as NumPy arrays and `Cells`.

Arrow's `to_numpy` and `array` import pandas, which takes longer than most files do; so values
cross by DLPack, tensors and buffers.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from swarm_ray.data.cells import EXACT_AS_FLOAT, Cells, spell_value

_VARIED = 500  # distinct values, from which a column is left in Arrow


class ArrowCells(Cells):
    """Makes Python strings only when they are asked for, which those of an id column seldom are."""

    def __init__(self, column: Any, rows: np.ndarray | None = None) -> None:
        self._whole, self._rows = column, rows

    @classmethod
    def joined(cls, parts: list["ArrowCells"]) -> "ArrowCells":
        return cls(pa.chunked_array([chunk for part in parts for chunk in part.chunks]))

    @cached_property
    def _column(self) -> Any:
        if self._rows is None:
            return self._whole
        indices = pa.py_buffer(np.ascontiguousarray(self._rows, dtype=np.int64))
        return self._whole.take(pa.Array.from_buffers(pa.int64(), len(self._rows), [None, indices]))

    @cached_property
    def _made(self) -> Cells:
        return Cells.of(self._column.to_pylist())

    values = property(lambda self: self._made.values)
    codes = property(lambda self: self._made.codes)
    chunks = property(lambda self: self._column.chunks)

    def take(self, rows: np.ndarray) -> Cells:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return ArrowCells(self._whole, rows if self._rows is None else self._rows[rows])

    def compact_storage(self) -> Cells:
        return ArrowCells(self._column)

    def contains(self, text: str) -> bool:
        from pyarrow import compute

        return bool(compute.any(compute.match_substring(self._column, text)).as_py())

    def plain_numbers(self) -> np.ndarray | None:
        return self._parsed(pa.float64())

    def plain_dates(self) -> np.ndarray | None:
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            if (microseconds := self._parsed(kind, pa.int64())) is not None:
                return microseconds / 1e6 / 86400
        return None

    def _parsed(self, *kinds: Any) -> np.ndarray | None:
        from pyarrow import compute

        is_known = compute.invert(compute.match_substring_regex(self._column, "^(NA)?$"))
        known = self._column.filter(is_known)
        try:
            for kind in kinds:
                known[:100].cast(kind)  # a cast that fails is slow, so it had better be short
                known = known.cast(kind)
        except pa.ArrowInvalid:
            return None
        numbers = np.full(len(self._column), np.nan)
        if len(known):
            rows = np.from_dlpack(is_known.cast(pa.int8()).combine_chunks()).view(bool)
            numbers[rows] = _floats(known.combine_chunks())
        return numbers


def arrow_cells(column: Any) -> Cells:
    """From a chunked array of strings, or of dictionary-coded ones whose indices are not null."""
    if not pa.types.is_dictionary(column.type):
        return ArrowCells(column)
    merged = column.unify_dictionaries().combine_chunks()
    return Cells(merged.dictionary.to_pylist(), np.from_dlpack(merged.indices))


def copy_numbers(table: Any, positions: list[int], numbers: np.ndarray) -> None:
    """These float columns of an Arrow table into the same columns of `numbers`."""
    for position in positions if len(table) else ():
        numbers[:, position] = _floats(_whole(table.column(position)))


def _whole(column: Any) -> Any:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return (
        column.chunk(0) if column.num_chunks == 1 else column.unify_dictionaries().combine_chunks()
    )


def read_arrow_column(column: Any) -> np.ndarray | Cells:
    """An array of any type: floats where they lose nothing, and else strings."""
    column = _whole(column)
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
    if len(coded.dictionary) > max(_VARIED, len(column) // 2) and (spelled := _spelled(column)):
        return spelled
    codes = np.nan_to_num(_floats(coded.indices), nan=-1).astype(np.int32)
    return Cells.of_codes(coded.dictionary.to_pylist(), codes)


def _spelled(column: Any) -> ArrowCells | None:
    """As `spell_value` would spell them, for the types that Arrow can do that for."""
    from pyarrow import compute

    kind = column.type
    is_moment = pa.types.is_timestamp(kind) and kind.tz in (None, "UTC")
    if not (is_moment or pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return None
    strings = column.cast(pa.string())
    if is_moment:
        strings = compute.replace_substring(strings, ".000000", "")
        strings = compute.replace_substring(strings, "Z", "+00:00")
    return ArrowCells(pa.chunked_array([strings.fill_null("") if strings.null_count else strings]))


def _floats(column: Any) -> np.ndarray:
    if not column.null_count:
        return np.from_dlpack(column).astype(float, copy=False)
    batch = pa.RecordBatch.from_arrays([column.cast(pa.float64(), safe=False)], ["values"])
    return batch.to_tensor(null_to_nan=True).to_numpy().ravel()
