"""Recursive elimination: fit, drop the least useful columns, and fit again."""

from collections.abc import Callable

import numpy as np

from swarm_ray.rankings.filters import best_first


def eliminate(n_columns: int, usefulness: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The columns from the last one standing to the first one dropped."""
    order = np.arange(n_columns)
    standing = n_columns
    while standing > 1:
        columns = order[:standing]
        order[:standing] = columns[best_first(usefulness(columns))]
        standing = int(standing * _surviving_share(standing))
    return order


def _surviving_share(standing: int) -> float:
    """Long strides through the many useless columns, short ones where the order matters."""
    return 0.5 if standing >= 1000 else 0.7 if standing > 200 else 0.85
