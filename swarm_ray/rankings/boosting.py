"""Elimination by boosted trees, which see curves and interactions."""

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting.importance import Importances
from swarm_ray.learners.problem import DEFAULT_MEMORY_BUDGET
from swarm_ray.rankings.elimination import eliminate
from swarm_ray.tasks import Target


def boosting_order(matrix: FeatureMatrix, target: Target, seed: int) -> np.ndarray:
    owners = matrix.column_owners()
    training = Training(
        matrix.values, target, seed, DEFAULT_MEMORY_BUDGET, False, owners, matrix.directions
    )
    places = np.argsort(eliminate(matrix.n_features, Importances(training, owners).among))
    return np.argsort(places[owners], kind="stable")
