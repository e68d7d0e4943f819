"""The first population. One seed gives every algorithm the same one."""

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.search.space import Box, SubsetSpace


def start_positions(options: SearchOptions, box: Box) -> np.ndarray:
    rng = np.random.default_rng([options.seed, 0])
    return rng.uniform(box.low, box.high, (options.population.size, box.dimensions))


def start_leanings(options: SearchOptions, space: SubsetSpace) -> np.ndarray:
    """A number in [-1, 1] for each member and free feature, positive where it is selected.

    Every row fits the space. Ranked rows lean all the way, or the first move would bury their
    few features under thousands of random ones.
    """
    rng = np.random.default_rng([options.seed, 0])
    shape = (options.population.size, space.dimensions)
    bits = space.repair(rng.integers(0, 2, shape, dtype=bool), rng)
    leanings = 1 - rng.random(shape, np.float32)
    if options.ranked_start:
        for row, prefix in enumerate(_ranking_prefixes(space, len(bits))):
            bits[row], leanings[row] = False, 1
            bits[row, prefix] = True
    leanings *= bits.view(np.int8) * np.int8(2) - np.int8(1)
    return leanings


def _ranking_prefixes(space: SubsetSpace, most: int) -> list[np.ndarray]:
    """The top of each ranking, at sizes spread evenly on a log scale."""
    rankings = list(space.free_rankings.values())
    n_sizes = max(most // len(rankings), 1)
    sizes = np.unique(np.geomspace(space.room, max(space.fewest, 1), n_sizes).round().astype(int))
    prefixes = [ranking[:size] for size in sizes for ranking in rankings]
    return [space.within_limits(prefix) for prefix in prefixes[:most]]
