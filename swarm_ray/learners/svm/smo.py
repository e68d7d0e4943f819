"""Sequential minimal optimisation over the working set, in float32."""

from typing import NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper
from swarm_ray.kernels.simd import (
    LANES,
    fma,
    largest,
    load,
    maximum,
    prefetch,
    splat,
    store,
    tag_of,
    tagged,
)
from swarm_ray.learners.svm.pair import EXCLUDED, SNAP, Pair

SMALL = 64  # points
# Times the step that is best for the two coefficients alone. Going further saves steps later, the
# more so the more members there are.
OVERSHOOT, SMALL_OVERSHOOT = 1.4, 1.2
MEMBERS_IN_TURN = 1500  # over the problems that take turns, so that they stay in the L1 cache
STEPS_A_ROUND = 1_000_000  # then float32's drift is corrected
_OPEN = 1e-30  # in place of 0, which a tag would turn into a denormal


class SmoState(NamedTuple):
    """Arrays are (problems, members), padded to whole vectors with members that cannot move."""

    gradient: np.ndarray  # float32, less the bias so far: the tags need it to be near 0
    rise: np.ndarray  # float32: -EXCLUDED where beta cannot
    fall: np.ndarray  # float32: EXCLUDED where beta cannot
    boxes: np.ndarray  # (problems, members, 3): the lowest beta, beta, the highest
    turns: np.ndarray  # (problems, 3): a problem still running, and the members that it moves
    steps: np.ndarray  # float32 (problems): how far


@helper(inline="always")
def _place(state: SmoState, problem: int, member: int, beta: float) -> None:
    low, high = state.boxes[problem, member, 0], state.boxes[problem, member, 2]
    slack = SNAP * (high - low)
    state.boxes[problem, member, 1] = beta
    state.rise[problem, member] = _OPEN - EXCLUDED * (beta >= high - slack)
    state.fall[problem, member] = EXCLUDED * (beta <= low + slack)


@helper(_nrt=False)
def copy_in(state: SmoState, pair: Pair, n_problems: int, indices: np.ndarray, size: int) -> int:
    """Copy the members' state for each running problem, and count those."""
    n_running = 0
    for problem in range(n_problems):
        if not pair.running[problem]:
            continue
        state.turns[n_running, 0], state.steps[n_running] = problem, 0.0
        state.turns[n_running, 1] = state.turns[n_running, 2] = 0
        n_running += 1
        for member in range(size):
            index = indices[member]
            state.boxes[problem, member, 0] = min(pair.bound[problem, index], 0.0)
            state.boxes[problem, member, 2] = max(pair.bound[problem, index], 0.0)
            state.gradient[problem, member] = pair.gradient[problem, index] - pair.bias[problem]
            _place(state, problem, member, pair.beta[problem, index])
        padding = problem * state.gradient.shape[1] + size
        store(state.gradient, padding, splat(0.0, LANES))
        store(state.rise, padding, splat(-EXCLUDED, LANES))
        store(state.fall, padding, splat(EXCLUDED, LANES))
    return n_running


@helper(_nrt=False)
def copy_back(state: SmoState, pair: Pair, n_problems: int, indices: np.ndarray, size: int) -> None:
    for problem in range(n_problems):
        for member in range(size if pair.running[problem] else 0):
            side = 1 + (state.rise[problem, member] < 0) - (state.fall[problem, member] > 0)
            pair.beta[problem, indices[member]] = state.boxes[problem, member, np.uint64(side)]


@helper(_nrt=False)
def optimise(
    state: SmoState,
    curvature: np.ndarray,
    stride: int,
    size: int,
    n_running: int,
    tolerance: float,
) -> int:
    """Move pairs of coefficients until no pair's gradients differ by `tolerance`. Counts the steps.

    Pairs are picked by second-order gain, as in LIBSVM (Fan, Chen and Lin, 2005). A step is one
    long chain of dependent instructions, so the problems take turns at each stage of it, and the
    processor overlaps them.
    """
    gradient, turns, boxes = state.gradient, state.turns, state.boxes
    width, taken = gradient.shape[1], 0
    overshoot = OVERSHOOT if size > SMALL else SMALL_OVERSHOOT
    most_turns = max(MEMBERS_IN_TURN // max(size, 1), 3)
    while n_running and taken < STEPS_A_ROUND:
        n_turns = min(n_running, most_turns)
        taken += n_turns
        for turn in range(n_turns):
            at, step = turns[turn, 0] * width, state.steps[turn]
            row_i, row_j = turns[turn, 1] * stride, turns[turn, 2] * stride
            ahead = turns[turn + 1, 2] * stride if turn + 1 < n_turns else row_j
            highest = splat(-np.inf, LANES)
            for k in range(0, size, LANES):
                prefetch(curvature, ahead + k)
                change = load(curvature, row_i + k, LANES) - load(curvature, row_j + k, LANES)
                values = fma(change, step, load(gradient, at + k, LANES))
                store(gradient, at + k, values)
                highest = maximum(tagged(values + load(state.rise, at + k, LANES), k), highest)
            turns[turn, 1] = tag_of(largest(highest))

        for turn in range(n_turns):
            problem, i = turns[turn, 0], turns[turn, 1]
            at, row_i = problem * width, i * stride
            ahead = turns[turn + 1, 1] * stride if turn + 1 < n_turns else row_i
            top = gradient[problem, i] + state.rise[problem, i]
            best = widest = splat(0.0, LANES)
            for k in range(0, size, LANES):
                prefetch(curvature, ahead + k)
                gap = top - load(gradient, at + k, LANES) - load(state.fall, at + k, LANES)
                gap = maximum(gap, 0.0)
                best = maximum(tagged(gap * gap / load(curvature, row_i + k, LANES), k), best)
                widest = maximum(gap, widest)
            turns[turn, 2], state.steps[turn] = tag_of(largest(best)), largest(widest)

        for turn in range(n_turns - 1, -1, -1):
            if not state.steps[turn] >= tolerance:
                n_running -= 1
                state.steps[turn] = state.steps[n_running]
                for k in range(3):
                    turns[turn, k] = turns[n_running, k]
            else:
                problem, i, j = turns[turn, 0], turns[turn, 1], turns[turn, 2]
                beta_i, beta_j = boxes[problem, i, 1], boxes[problem, j, 1]
                room = min(boxes[problem, i, 2] - beta_i, beta_j - boxes[problem, j, 0])
                gap_ij = gradient[problem, i] - gradient[problem, j]
                step = min(room, overshoot * 0.5 * (gap_ij / curvature[np.uint64(i * stride + j)]))
                _place(state, problem, i, beta_i + step)
                _place(state, problem, j, beta_j - step)
                state.steps[turn] = step
    return taken
