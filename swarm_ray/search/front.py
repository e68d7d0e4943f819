"""The best candidate seen at each subset size."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.core.cost import sizes
from swarm_ray.core.objective import Scores


@dataclass(frozen=True, eq=False)
class Point:
    """One scored candidate."""

    stored: np.ndarray  # a position, or a mask's packed bits: a front may hold thousands of masks
    length: int
    size: int  # selected features; for a position, its dimensions
    fitness: float
    folds: np.ndarray
    smooth_folds: np.ndarray

    @classmethod
    def of(cls, candidate: np.ndarray, fitness: float, values: np.ndarray) -> "Point":
        """A point that shares no memory with its batch. `values` is a row of `Scores.values`."""
        if candidate.dtype == bool:
            stored, size = np.packbits(candidate), int(np.count_nonzero(candidate))
        else:
            stored, size = candidate.astype(float), len(candidate)
        folds, smooth_folds = values.copy()
        return cls(stored, len(candidate), size, float(fitness), folds, smooth_folds)

    @property
    def candidate(self) -> np.ndarray:
        if self.stored.dtype == np.uint8:
            return np.unpackbits(self.stored, count=self.length).view(bool)
        return self.stored

    @property
    def score(self) -> float:
        return float(self.folds.mean())

    @property
    def smooth(self) -> float:
        return float(self.smooth_folds.mean())


class Front:
    """Of equal fitnesses the first seen stays; across sizes, the smaller subset is the best."""

    def __init__(self) -> None:
        self._by_size: dict[int, Point] = {}
        self._best: Point | None = None

    def __len__(self) -> int:
        return len(self._by_size)

    @property
    def best(self) -> Point:
        if self._best is None:
            raise LookupError("no candidate has a score yet")
        return self._best

    def points(self) -> list[Point]:
        return [self._by_size[size] for size in sorted(self._by_size)]

    def add(self, candidates: np.ndarray, scores: Scores, fitnesses: np.ndarray) -> None:
        """Take in a scored batch. A candidate whose fitness is NaN is left out."""
        for row, (size, fitness) in enumerate(
            zip(sizes(candidates).tolist(), fitnesses.tolist(), strict=True)
        ):
            held = self._by_size.get(size)
            if fitness > held.fitness if held else not np.isnan(fitness):
                point = self._by_size[size] = Point.of(candidates[row], fitness, scores.values[row])
                if self._best is None or (fitness, -size) > (self._best.fitness, -self._best.size):
                    self._best = point
