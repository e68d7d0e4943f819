"""Reads saved arrays, and checks each: a checksum can be renewed, and kernels trust indices.

A failed check raises ValueError, or KeyError for an absent array.
"""

import math
import sys
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarm_ray.data.numerals import LARGEST_NUMBER
from swarm_ray.learners.base import State
from swarm_ray.tasks import Target, Task

ANY = None  # as a length
FINITE = (-sys.float_info.max, sys.float_info.max)
POSITIVE = (math.ulp(0), sys.float_info.max)
LOGARITHMS = (-math.inf, sys.float_info.max)
DATA = (-LARGEST_NUMBER, LARGEST_NUMBER)
_TYPES = {float: (np.float32, np.float64), int: (np.int32, np.int64), bool: (np.bool_,)}


@dataclass(frozen=True)
class Saved:
    arrays: State
    task: Task
    n_columns: int
    is_sparse: bool

    def under(self, prefix: str) -> Self:
        own = (key for key in self.arrays if key.startswith(prefix))
        return replace(self, arrays={key.removeprefix(prefix): self.arrays[key] for key in own})

    def array(
        self,
        name: str,
        kind: type,
        *shape: int | None,
        within: tuple[float, float] = FINITE,
        allows_nan: bool = False,
    ) -> np.ndarray:
        array, (low, high) = self.arrays[name], within
        if array.dtype not in _TYPES[kind]:
            raise ValueError(f"its array {name!r} holds {array.dtype}, not {kind.__name__}")
        lengths = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (ANY, own) for wanted, own in lengths):
            raise ValueError(f"its array {name!r} has the wrong shape, {array.shape}")
        ends = (np.fmin, np.fmax) if allows_nan else (np.minimum, np.maximum)
        if array.size and not all(low <= float(end.reduce(array, None)) <= high for end in ends):
            raise ValueError(f"its array {name!r} has values out of range")
        return array

    def matrix(self, name: str, allows_nan: bool = False) -> Any:
        """As `matrix_arrays` stored it."""
        if not self.is_sparse:
            return self.array(name, float, ANY, self.n_columns, within=DATA, allows_nan=allows_nan)
        from scipy.sparse import csr_matrix

        data = self.array("data", float, ANY, within=DATA)
        indices = self.array("indices", int, len(data), within=(0, self.n_columns - 1))
        starts = self.array("indptr", int, ANY, within=(0, len(data)))
        values = csr_matrix((data, indices, starts), (len(starts) - 1, self.n_columns))
        values.check_format()
        if not values.has_canonical_format:
            raise ValueError("its sparse matrix does not fit together")
        return values

    def target(self, n_rows: int, weights_name: str) -> Target:
        kind = type(self.task.loss.dtype(0).item())
        y = self.array("y", kind, n_rows, within=self.task.bounds)
        if len(np.unique(y)) < min(self.task.loss.n_scores, 2):
            raise ValueError("it has no rows, or only one class")
        if weights_name not in self.arrays:
            return Target(self.task, y)
        weights = self.array(weights_name, float, n_rows, within=(POSITIVE[0], LARGEST_NUMBER))
        return Target(self.task, y, weights)
