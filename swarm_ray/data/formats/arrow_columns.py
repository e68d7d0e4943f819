"""Arrow's columns as ours.

Arrow's `to_numpy` and `array` import pandas, which takes longer than most files do; so values
cross by DLPack, tensors and buffers.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from swarm_ray.data.cells import Cells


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
