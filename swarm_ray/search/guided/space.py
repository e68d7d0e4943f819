"""What `guided` knows of a problem beyond what other algorithms do.

A ranking fitted on all rows has seen every fold, so cross-validation overrates its top-k subsets,
most of all those of the ranking that overfits most. A trial refits the rankings without some
folds, so that those folds can judge them fairly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.core.objective import Splits
from swarm_ray.search.space import SubsetSpace


@dataclass(frozen=True)
class Trial:
    folds: np.ndarray  # whose test rows the rankings never saw
    rankings: dict[str, np.ndarray]  # the leading feature indices, best first


@dataclass(frozen=True)
class GuidedSpace(SubsetSpace):
    trials: tuple[Trial, ...] = ()
    relative_time: float = 1  # of scoring a subset, as a multiple of the compiled KNN's
    score_weight: float = 0  # the score's share of the fitness, unless a setting gives it
    share_penalty: float = 0  # likewise
    # What the dummy loses, as a share of what it would with balanced classes. With a rare class
    # all losses are small, and so are the differences that matter.
    loss_scale: float = 1
    # A sample that kept a rare class's rows measures as precisely as so many times its own rows.
    precision: float = 1
    favourite: str | None = None  # the ranking that works as the classifier does
    size_bonus: float = 0  # is taken off the setting `size_penalty`
    is_noisy: bool = False  # as in `Learner`

    def criterion(self, score: Any, smooth: Any) -> Any:
        """What the search maximises, before any charge for size."""
        return self.score_weight * self.level(score) + (1 - self.score_weight) * smooth


def lay_out_trials(splits: Splits, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` pairs of some folds and the rows that all those folds train on."""
    trials: list[tuple[np.ndarray, np.ndarray]] = []
    first = 0
    while first < len(splits) and len(trials) < count:
        rows, tested = splits[first][0], len(splits[first][1])
        # Neighbouring folds share a trial until it tests about a fifth of the rows.
        wanted, last = (len(rows) + tested) / 5, first + 1
        while last < len(splits) and tested + len(splits[last][1]) / 2 < wanted:
            rows = np.intersect1d(rows, splits[last][0])
            tested += len(splits[last][1])
            last += 1
        if len(rows):
            trials.append((np.arange(first, last), rows))
        first = last
    return trials


def earliest_places(rankings: dict[str, np.ndarray], n_features: int) -> np.ndarray:
    """For each feature, the earliest place that some ranking gives it."""
    place = np.full(n_features, n_features)
    for ranking in rankings.values():
        place[ranking] = np.minimum(place[ranking], np.arange(len(ranking)))
    return place
