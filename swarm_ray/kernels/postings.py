"""A sparse matrix by column, so that a mask costs only as much as its own entries."""

from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.jit import readonly


class Postings(NamedTuple):
    """Column c holds `values[starts[c]:starts[c + 1]]`, in those `rows`, which rise."""

    starts: np.ndarray  # int64
    rows: np.ndarray  # uint32, which spares kernels the check for a negative index
    values: np.ndarray  # float64

    @classmethod
    def of(cls, matrix: Any) -> "Postings":
        by_column = matrix.tocsc()
        rows = by_column.indices.astype(np.uint32)
        return cls(by_column.indptr.astype(np.int64), rows, by_column.data)

    def arrays(self) -> tuple[np.ndarray, ...]:
        """As a kernel's arguments."""
        return tuple(readonly(array) for array in self)
