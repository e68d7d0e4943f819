"""The linear SVM by dual coordinate descent (Hsieh et al., 2008), a problem in each lane.

Far quicker than gradients where the classes all but separate, as on text and on wide tables.
"""

import numpy as np

from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import LANES, aligned_empty, fma, largest, load, maximum, splat, store
from swarm_ray.learners.linear.design import Compressed
from swarm_ray.learners.linear.losses import sign_of

MOST_EPOCHS = 1000


def solve_dual(rows: Compressed, costs: np.ndarray, weights: np.ndarray, tolerance: float) -> bool:
    """Fill `weights`. Says whether every margin is within `tolerance` of optimality."""
    block_weights = aligned_empty((len(weights), LANES))
    state = aligned_empty((len(costs), 2, LANES))  # a row's costs, then its dual variables
    converged = True
    for first in range(0, costs.shape[1], LANES):
        block_weights[:], state[:, 0], state[:, 1] = 0, costs[:, first : first + LANES], 0
        order = np.arange(len(costs))
        converged &= _descend(*rows, state, block_weights, order, tolerance)
        weights[:, first : first + LANES] = block_weights
    return converged


@jit(_nrt=False)
def _descend(
    starts: np.ndarray,
    columns: np.ndarray,
    data: np.ndarray,
    state: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    tolerance: float,
) -> bool:
    n_active, random, worst, visits, recheck = len(order), 1, 1e30, 0, 0.0
    while visits < MOST_EPOCHS * len(order):
        for position in range(n_active):
            random = (random * 1103515245 + 12345) & 0x7FFFFFFF
            other = random * (position + 1) >> 31
            order[position], order[other] = order[other], order[position]
        whole, slack, position = n_active == len(order), worst, 0
        visits, errors = visits + n_active + 1, splat(0.0, LANES)
        while position < n_active:
            row = order[position]
            entries = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
            score, norm = splat(0.0, LANES), np.float32(0)
            for at in entries:
                score = fma(load(weights, columns[at] * LANES, LANES), data[at], score)
                norm += data[at] * data[at]
            cost, alpha = (
                load(state, 2 * row * LANES, LANES),
                load(state, (2 * row + 1) * LANES, LANES),
            )
            sign = sign_of(cost)
            pull, shortfall = cost * sign * 2.0, sign * sign - sign * score
            new = maximum(pull * fma(alpha, norm, shortfall) / fma(pull, norm, 1.0), 0.0)
            change = maximum(new - alpha, alpha - new)
            if largest(change) > 0:
                errors = maximum(errors, change * (norm + 1.0 / maximum(pull, 1e-30)))
                store(state, (2 * row + 1) * LANES, new)
                step = (new - alpha) * sign
                for at in entries:
                    index = columns[at] * LANES
                    store(weights, index, fma(step, data[at], load(weights, index, LANES)))
            elif largest(fma(sign * sign, slack, shortfall)) <= 0:  # well outside every margin
                n_active -= 1
                order[position], order[n_active] = order[n_active], row
                continue
            position += 1
        worst = largest(errors)
        if whole and worst < tolerance:
            return True
        if whole:
            recheck = max(worst / 16, tolerance)
        elif worst < recheck:
            n_active = len(order)
    return False
