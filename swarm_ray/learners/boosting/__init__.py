"""Gradient-boosted trees on histograms, for classes and numbers."""

from swarm_ray.learners.boosting.importance import gains
from swarm_ray.learners.boosting.learner import Boosting, from_options
from swarm_ray.learners.boosting.model import TreeEnsemble, load

__all__ = ["Boosting", "TreeEnsemble", "from_options", "gains", "load"]
