"""The best candidate seen at each cost, which without prices is a subset's size."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.core.cost import Cost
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
    """Of equal fitnesses the first seen stays; across costs, the cheaper subset is the best."""

    def __init__(self, cost: Cost | None = None) -> None:
        self._cost = cost or Cost()
        self._by_cost: dict[float, Point] = {}
        self._best: Point | None = None
        self._best_cost = 0.0

    def __len__(self) -> int:
        return len(self._by_cost)

    @property
    def best(self) -> Point:
        if self._best is None:
            raise LookupError("no candidate has a score yet")
        return self._best

    def points(self) -> list[Point]:
        """The cheapest first. With prices, only those that beat every cheaper one."""
        points = [self._by_cost[cost] for cost in sorted(self._by_cost)]
        if self._cost.is_priced:
            points = [points[at] for at in records([point.fitness for point in points])]
        return points

    def add(self, candidates: np.ndarray, scores: Scores, fitnesses: np.ndarray) -> None:
        """Take in a scored batch. A candidate whose fitness is NaN is left out."""
        for row, (cost, fitness) in enumerate(
            zip(self._cost.of(candidates).tolist(), fitnesses.tolist(), strict=True)
        ):
            held = self._by_cost.get(cost)
            if fitness > held.fitness if held else not np.isnan(fitness):
                point = self._by_cost[cost] = Point.of(candidates[row], fitness, scores.values[row])
                if self._best is None or (fitness, -cost) > (self._best.fitness, -self._best_cost):
                    self._best, self._best_cost = point, cost


def records(values: list[float]) -> np.ndarray:
    """The positions of the values that exceed all those before them."""
    return np.flatnonzero(values > np.fmax.accumulate([-np.inf, *values])[:-1])
