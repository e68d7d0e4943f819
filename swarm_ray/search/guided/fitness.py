"""What `guided` maximises."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarm_ray.config.guided import GuidedOptions
from swarm_ray.core.objective import Scores
from swarm_ray.search.guided.space import GuidedSpace
from swarm_ray.search.space import SubsetSpace

LEAST_LOSS = 0.01  # a standard error assumes at least this loss, even if no row was wrong
# The charge for each feature is in standard errors, but of at most this size. On few rows it would
# otherwise drop features that are worth a lot.
LARGEST_ERROR = 0.015
FEW_FEATURES = 15  # of fewer, each is charged as if there were so many


@dataclass(frozen=True)
class Fitness:
    """A blend of the score and the smooth criterion, less a charge for size.

    The charge is in standard errors, so the fewer the rows, the more a feature must earn.
    """

    score_weight: float
    size_penalty: float
    n_rows: float
    level: Callable[[np.ndarray], np.ndarray] = np.asarray  # brings a score to the unit scale
    feature_penalty: float = 0  # standard errors for each feature, beside those for the root
    loss_scale: float = 1  # as in `GuidedSpace`

    @classmethod
    def for_space(cls, options: GuidedOptions, space: SubsetSpace) -> "Fitness":
        known = space if isinstance(space, GuidedSpace) else GuidedSpace(space.n_features)
        weight, share = options.score_weight, options.share_penalty
        return cls(
            known.score_weight if weight is None else weight,
            options.size_penalty - known.size_bonus,
            max(int(space.class_counts.sum()), 1) * known.precision,
            space.level,
            (known.share_penalty if share is None else share) / max(space.n_features, FEW_FEATURES),
            known.loss_scale,
        )

    def by_fold(self, scores: Scores) -> np.ndarray:
        return (
            self.score_weight * self.level(scores.folds)
            + (1 - self.score_weight) * scores.smooth_folds
        )

    def standard_error(self, level: float | np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(level * (1 - level), LEAST_LOSS * self.loss_scale) / self.n_rows)

    def charge(self, sizes: np.ndarray, level: float | np.ndarray) -> np.ndarray:
        """For subsets of these sizes, where the criterion is near `level`."""
        error = self.standard_error(level)
        for_each = self.feature_penalty * np.minimum(error, LARGEST_ERROR)
        return self.size_penalty * np.sqrt(sizes) * error + for_each * sizes

    def of(self, sizes: np.ndarray, scores: Scores) -> np.ndarray:
        level = self.by_fold(scores).mean(axis=1)
        return level - self.charge(sizes, level)


def paired_errors(leads: np.ndarray) -> np.ndarray:
    """The standard error of each subset's mean lead over another, from its leads by fold."""
    return leads.std(axis=1) / np.sqrt(max(leads.shape[1] - 1, 1))
