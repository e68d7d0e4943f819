"""How `guided` shares its evaluations between rankings, sizes, trials and steps."""

from dataclasses import dataclass, replace

import numpy as np

FULL_STEPS_SIZE = 8
LARGEST_START = 100  # features. Among more, what one of them changes is lost in the noise
LONGEST_PREFIX = 2000  # beyond it, only the largest subset allowed is tried
FEWEST_SIZES = 8  # a small budget gives up rankings before it gives up these


@dataclass(frozen=True)
class Effort:
    n_rankings: int
    sizes: np.ndarray  # at which each ranking is cut
    n_trials: int
    moves: int
    joins: bool = True  # whether the consensus of the cuts is scored

    @property
    def before_steps(self) -> int:
        return self.n_rankings * len(self.sizes) * (1 + self.n_trials) + self.joins

    def within(self, budget: int | None) -> "Effort":
        """Cut down to `budget` evaluations, of which the steps get up to half."""
        if budget is None or self.before_steps + self.moves <= budget:
            return self
        joins = budget > FEWEST_SIZES
        share = max(budget - joins - min(self.moves, budget // 2), min(budget, FEWEST_SIZES))
        n_sizes = min(len(self.sizes), FEWEST_SIZES)
        n_trials = self.n_trials if share >= 2 * n_sizes * (1 + self.n_trials) else 0
        cuts = share // (1 + n_trials)
        n_rankings = min(max(cuts // n_sizes, 1), self.n_rankings)
        survey = Effort(n_rankings, _thinned(self.sizes, cuts // n_rankings), n_trials, 0, joins)
        return replace(survey, moves=min(self.moves, budget - survey.before_steps))


def moves_from(size: int, moves: int) -> int:
    """For a learner whose time grows with the subset. In a larger one, a step also gains less."""
    return int(moves * min(1, FULL_STEPS_SIZE / max(size, 1)) ** 2)


def ladder(smallest: int, largest: int, relative_time: float) -> np.ndarray:
    """Rising sizes, evenly spaced in their logarithm; half as many for a slow classifier."""
    top, ratio = min(largest, LONGEST_PREFIX), 1.3 if relative_time <= 10 else 1.7
    rungs = np.round(ratio ** np.arange(30)).astype(int)
    sizes = np.unique([smallest, *rungs[rungs * 1.1 < top], top, largest])
    return sizes[(smallest <= sizes) & (sizes <= largest)]


def _thinned(sizes: np.ndarray, count: int) -> np.ndarray:
    if len(sizes) <= count:
        return sizes
    # The middle of each stretch, so that a lone evaluation is spent neither on one feature nor all.
    picks = ((np.arange(count) + 0.5) * len(sizes) / count).astype(int)
    if count > 1 and sizes[-1] <= LONGEST_PREFIX:
        picks[-1] = len(sizes) - 1
    return sizes[picks]
