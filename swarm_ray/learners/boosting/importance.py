"""What quick fits make of each feature."""

import numpy as np

from swarm_ray.config.learners import BoostingOptions
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting.booster import Booster
from swarm_ray.learners.boosting.learner import growth_for

QUICK = BoostingOptions(trees=60, bins=32)
EXPLAINED_ROWS = 400


class Importances:
    """Bins the rows once, for any number of fits."""

    def __init__(self, training: Training, feature_of_column: np.ndarray) -> None:
        self._booster = Booster(training, growth_for(QUICK, training), training.loss)
        self._feature_of_column = feature_of_column
        # Evenly spaced by weight, so that a row counts as much as it weighs.
        ends = np.cumsum(self._booster.weights)
        count = min(len(ends), EXPLAINED_ROWS)
        self._values = training.values[
            ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count)
        ]

    def among(self, features: np.ndarray) -> np.ndarray:
        """The importance of each, in trees that have only these features."""
        trees = self._booster.fit(np.isin(self._feature_of_column, features))
        return trees.importances(self._values, self._feature_of_column)[features]


def gains(training: Training) -> np.ndarray:
    """Each column's importance."""
    columns = np.arange(training.values.shape[1])
    return Importances(training, columns).among(columns)
