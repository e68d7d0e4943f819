"""Where a search may look: subsets under the user's limits, or a box of real numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from swarm_ray.core.cost import Cost, sizes
from swarm_ray.errors import InputError


@dataclass(frozen=True)
class Box:
    """The bounds of a continuous problem, one pair for each dimension."""

    low: np.ndarray
    high: np.ndarray

    @property
    def dimensions(self) -> int:
        return len(self.low)


@dataclass(frozen=True)
class SubsetSpace:
    """The subsets that a search may ask for.

    A search decides one bit for each `free` feature, and `masks` turns its bits into subsets.
    """

    n_features: int
    cost: Cost = field(default_factory=Cost)  # its budget pays for the kept features too
    keep: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    rankings: dict[str, np.ndarray] = field(default_factory=dict)  # feature indices, best first
    class_counts: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    sparse: bool = False
    prefilter: int | None = None  # only this many features are free, by the first ranking
    min_features: int = 1  # counts the kept features too
    # If the score is a negated loss: that of a model which ignores the features.
    dummy_loss: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "keep", self.cost.whole(np.asarray(self.keep, np.intp)))
        if len(self.cost.affordable(self.keep)) < len(self.keep):
            most = self.cost.most_features(self.n_features)
            raise InputError(
                f"{len(self.keep)} features must be kept, but at most {most} may be selected; "
                "raise the limit or keep fewer"
            )
        if self.cost.is_priced and len(self._cheapest) < self.fewest:
            raise InputError(
                f"found no subset of {self.min_features} or more features that fits; raise the "
                "budget, max_features or prefilter, or lower min_features"
            )
        if self.fewest > self.room:
            most = len(self.keep) + self.room
            raise InputError(f"min_features is {self.min_features}, but there are only {most}")

    def level(self, score: Any) -> Any:
        """A score on the scale of an accuracy or an R², whatever the target's unit."""
        return 1 + score / self.dummy_loss if self.dummy_loss else score

    @cached_property
    def free(self) -> np.ndarray:
        """The features left to decide on, in rising order."""
        if self.prefilter is None:
            is_free = np.ones(self.n_features, bool)
            is_free[self.keep] = False
            return np.flatnonzero(is_free)
        ranking = next(iter(self.rankings.values()))
        return self.cost.whole(ranking[~np.isin(ranking, self.keep)][: self.prefilter])

    @property
    def dimensions(self) -> int:
        return len(self.free)

    @cached_property
    def free_cost(self) -> Cost:
        """That of bits over the free features, once the kept ones are paid for."""
        return self.cost.after(self.keep, self.free)

    @cached_property
    def room(self) -> int:
        """No subset may have more free features."""
        return self.free_cost.most_features(self.dimensions)

    @property
    def fewest(self) -> int:
        """The fewest free features that one subset may have."""
        return max(self.min_features - len(self.keep), 0)

    @cached_property
    def free_rankings(self) -> dict[str, np.ndarray]:
        """Each ranking as positions in `free`, best first."""
        position = np.full(self.n_features, -1)
        position[self.free] = np.arange(self.dimensions)
        places = {name: position[ranking] for name, ranking in self.rankings.items()}
        return {name: place[place >= 0] for name, place in places.items()}

    def misfits(self, bits: np.ndarray) -> np.ndarray:
        """The rows of `bits` that would make a subset too small or too costly."""
        return np.flatnonzero(~self.free_cost.fits(bits) | (sizes(bits) < self.fewest))

    def within_limits(self, wanted: np.ndarray) -> np.ndarray:
        """As many of these free features as fit, the first ones first.

        If that is too few, the last ones give way to the cheapest features.
        """
        subset = kept = self.free_cost.affordable(wanted)
        while len(subset) < self.fewest:
            subset = self.free_cost.affordable(np.append(kept, self._cheapest))
            kept = kept[:-1]
        return subset

    @cached_property
    def _cheapest(self) -> np.ndarray:
        return self.free_cost.cheapest(self.fewest)

    def repair(self, bits: np.ndarray, priority: np.ndarray | np.random.Generator) -> np.ndarray:
        """Make every row fit, in place, by `priority`: a number for each bit, or chance.

        A row over the budget keeps its highest bits, and a short one gains the highest others.
        """
        for row in self.misfits(bits):
            size = int(np.count_nonzero(bits[row]))
            is_over = size >= self.fewest
            among = np.flatnonzero(bits[row] == is_over)
            count = min(self.room, size) if is_over else self.fewest - size
            if isinstance(priority, np.ndarray):
                # Stable, because numpy's other sorts order ties by the kind of processor.
                winners = among[np.argsort(-priority[row, among], kind="stable")[:count]]
            else:
                winners = priority.choice(among, count, replace=False, shuffle=False)
            wanted = winners if is_over else np.append(np.flatnonzero(bits[row]), winners)
            bits[row] = False
            bits[row, self.within_limits(wanted)] = True
        return bits

    def masks(self, bits: np.ndarray) -> np.ndarray:
        """Rows of bits over the free features, as new masks over all features."""
        if self.dimensions == self.n_features:
            return bits.copy()
        masks = np.zeros((len(bits), self.n_features), bool)
        masks[:, self.free] = bits
        masks[:, self.keep] = True
        return masks
