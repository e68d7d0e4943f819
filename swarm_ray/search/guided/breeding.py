"""New subsets from good ones, by moves that take a feature or a whole panel."""

from collections.abc import Iterator

import numpy as np

from swarm_ray.search.space import SubsetSpace

CROSSOVER_RATE = 0.3
DROP_RATE = 0.5  # of the mutations
PANEL_RATE = 0.25  # of the drops
FAVOUR = 3  # the higher, the more often the best parents are drawn


class Breeder:
    def __init__(self, space: SubsetSpace, pool: np.ndarray, rng: np.random.Generator) -> None:
        """`pool` has the positions of the free features that may be added, the best first."""
        self._space, self._pool, self._rng = space, pool, rng
        self._panel = space.free_cost.panels()
        panels = (pool[self._panel[pool] == each] for each in np.unique(self._panel[pool]))
        self.moves = [*pool[:, None], *(members for members in panels if len(members) > 1)]

    def children(self, parents: list[np.ndarray]) -> Iterator[np.ndarray]:
        """Without end, if there is anything to add. `parents` has the best first."""
        while self.moves:
            picks = (len(parents) * self._rng.random(2) ** FAVOUR).astype(int)
            mother, father = (parents[at] for at in picks)
            is_crossed = self._rng.random() < CROSSOVER_RATE
            child = self._cross(mother, father) if is_crossed else self._mutate(mother)
            yield self._space.within_limits(child)

    def _cross(self, mother: np.ndarray, father: np.ndarray) -> np.ndarray:
        """Each panel as one parent or the other has it."""
        panels = np.unique(self._panel[np.append(mother, father)])
        hers = panels[self._rng.random(len(panels)) < 0.5]
        from_mother = mother[np.isin(self._panel[mother], hers)]
        from_father = father[~np.isin(self._panel[father], hers)]
        return self._by_panel(np.append(from_mother, from_father))

    def _mutate(self, parent: np.ndarray) -> np.ndarray:
        """Drop a feature or a panel, or add one that pushes out whatever no longer fits. The money
        that is left may buy a spare feature or two.
        """
        rng, cost = self._rng, self._space.free_cost
        move, spares = self._newcomers()
        order = self._by_panel(parent) if rng.random() < 0.5 else rng.permutation(parent)
        if len(order) and rng.random() < DROP_RATE:
            last = order[-1:]
            if rng.random() < PANEL_RATE:
                last = order[self._panel[order] == self._panel[last]]
            subset = order[~np.isin(order, cost.whole(last))]
        else:
            subset = cost.affordable(np.append(rng.permutation(move), order))
        if not (count := rng.integers(3)):
            return subset
        return cost.affordable(np.append(subset, spares))[: len(subset) + count]

    def _newcomers(self) -> tuple[np.ndarray, np.ndarray]:
        """A random move, and the pool in a random order."""
        return self.moves[self._rng.integers(len(self.moves))], self._rng.permutation(self._pool)

    def _by_panel(self, features: np.ndarray) -> np.ndarray:
        """In a random order that keeps each panel's features side by side."""
        panels, panel_of = np.unique(self._panel[features], return_inverse=True)
        keys = self._rng.permutation(len(panels))[panel_of] + self._rng.random(len(features))
        return features[np.argsort(keys, kind="stable")]
