"""Dense training values by column, and the coordinates that a mask gives its points."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.kernels.simd import WIDE, aligned_empty
from swarm_ray.learners.svm.kernel import Coordinates
from swarm_ray.learners.svm.points import SvmPoints, mix

_INDICES = np.empty(0, np.uint32)
_NO_ENTRIES = _INDICES, _INDICES, np.empty(0), _INDICES, np.empty((0, 0))


class DenseColumns:
    """Only distances matter. Centred and brought to one size, any column fits float32."""

    def __init__(self, values: np.ndarray) -> None:
        centred = values - np.median(values[:: len(values) // 64 + 1], axis=0)
        self._unit = np.maximum(centred.max(axis=0), -centred.min(axis=0))
        centred /= np.where(self._unit > 0, self._unit, 1)
        self._values = np.ascontiguousarray(centred.T, np.float32)

    def subset_bytes(self, n_points: int) -> int:
        """The most memory that one mask takes."""
        return len(self._values) * (4 * n_points + 40)

    def subset(self, columns: np.ndarray) -> "DenseSubset":
        values = readonly(self._values)
        hashes = np.ones(values.shape[1], np.uint64)
        _hash(values.view(np.uint32), columns, hashes)
        return DenseSubset(values, columns, self._unit[columns], hashes)


@dataclass(frozen=True)
class DenseSubset:
    values: np.ndarray
    columns: np.ndarray
    unit: np.ndarray  # what 1 stands for in each of the columns
    hashes: np.ndarray  # of each row

    def coordinates(self, points: SvmPoints, factors: np.ndarray) -> Coordinates:
        """With each column multiplied by its factor."""
        panels = aligned_empty((len(points.row) // WIDE, len(self.columns), WIDE))
        _fill_panels(self.values, self.columns, factors * self.unit, points.row, panels)
        return Coordinates(panels, *_NO_ENTRIES)


@jit(_nrt=False)
def _hash(bits: np.ndarray, columns: np.ndarray, hashes: np.ndarray) -> None:
    for k in range(len(columns)):
        column = bits[columns[k]]
        for row in range(len(hashes)):
            hashes[row] = mix(hashes[row], np.uint64(column[row]))


@jit(_nrt=False)
def _fill_panels(
    values: np.ndarray, columns: np.ndarray, factors: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(columns)):
        column, factor = values[columns[k]], np.float32(factors[k])
        for panel in range(len(out)):
            for lane in range(WIDE):
                out[panel, k, lane] = column[np.uint64(rows[panel * WIDE + lane])] * factor
