"""Joins the subsets that the rows cannot tell apart. The best of them is only the luckiest."""

import numpy as np

from swarm_ray.core.cost import Cost

TOLERANCE = 0.5  # standard errors behind the best, for which a subset has e times fewer votes
QUORUM = 0.35  # of the votes; under a half, as a missing feature costs more than a spare one
HEAD_START = 0.5  # standard errors, for a ranking that works as the classifier does
NEGLIGIBLE = 1e-4


def votes_for(expected: np.ndarray, standard_error: float) -> np.ndarray:
    """Each subset's share of the votes, from the fitness that is expected of it."""
    votes = np.exp((expected - expected.max()) / (TOLERANCE * standard_error))
    votes[votes < NEGLIGIBLE] = 0
    return votes / votes.sum()


def consensus(
    subsets: np.ndarray, votes: np.ndarray, order: np.ndarray, cost: Cost, quorum: float = QUORUM
) -> np.ndarray:
    """The features that enough votes are for, within the budget. `order` settles ties."""
    support = np.zeros(subsets.shape[1])
    for voter in np.flatnonzero(votes):
        support[subsets[voter]] += votes[voter]
    elected = order[support[order] >= quorum]
    bits = np.zeros(len(support), bool)
    bits[cost.affordable(elected[np.argsort(-support[elected], kind="stable")])] = True
    return bits
