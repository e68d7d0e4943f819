"""Object-migration automata: each feature has an action (in or out) and a state in that action."""

import numpy as np

BOUNDARY = 1


def reinforce(
    states: np.ndarray, rewarded: np.ndarray, penalised: np.ndarray, innermost: int
) -> np.ndarray:
    """Move rewarded `states` one inward and penalised ones one outward, in place.

    Returns which actions change: those penalised at the boundary, where they stay.
    """
    changes = penalised & (states == BOUNDARY)
    states += rewarded & (states < innermost)
    states -= penalised & ~changes
    return changes
