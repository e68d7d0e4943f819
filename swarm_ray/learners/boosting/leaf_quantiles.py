"""The quantile of the errors in each leaf, which is a leaf's value under the pinball loss.

Sorting them would take longer than growing the tree. So they are counted in bins, four to each
doubling of their size, which the bits of a float32 give at once.
"""

from typing import Any

import numpy as np

from swarm_ray.kernels.jit import helper

_SHIFT = 21  # leaves a float32's exponent and the first two bits of its fraction
_SMALLEST, _LARGEST = (int(np.float32(size).view(np.int32)) >> _SHIFT for size in (2.0**-22, 4.0))
_SIDE = _LARGEST - _SMALLEST  # bins of either sign, beside the one around zero
_SIZES = (np.arange(_SMALLEST, _LARGEST + 1, dtype=np.int32) << _SHIFT).view(np.float32)
_EDGES = np.concatenate([-_SIZES[::-1], _SIZES])
_EDGES[_SIDE : _SIDE + 2] = 0  # a prediction that is exactly right stays so
N_BINS = len(_EDGES) - 1


@helper(_nrt=False)
def fill_quantiles(
    scores: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    quantile: float,
    n_nodes: int,
    work: Any,
) -> None:
    """Into `work.values`, from all the training rows. Targets and scores lie within 1 of zero."""
    counts, errors, bits = work.error_counts, work.hessians, work.hessian_bits
    for node in range(n_nodes):
        for place in range(N_BINS):
            counts[node, place] = 0
    for row in range(len(errors)):
        errors[row] = targets[row] - scores[row]
    for row in range(len(errors)):
        size = min(max(((bits[row] & 0x7FFFFFFF) >> _SHIFT) - _SMALLEST + 1, 0), _SIDE)
        place = _SIDE + (size if bits[row] >= 0 else -size)
        counts[work.node_of_row[row], np.uint64(place)] += weights[row]
    for node in range(n_nodes):
        rest, work.values[node] = quantile * _total(counts[node]), 0
        for place in range(N_BINS if rest else 0):
            own = counts[node, place]
            if own >= rest:
                low, high = _EDGES[place], _EDGES[place + 1]
                work.values[node] = low + (high - low) * rest / own
                break
            rest -= own


@helper(_nrt=False, fastmath={"reassoc"})
def _total(counts: np.ndarray) -> np.float32:
    total = np.float32(0)
    for place in range(len(counts)):
        total += counts[place]
    return total
