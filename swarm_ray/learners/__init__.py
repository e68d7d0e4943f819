"""Models that cross-validate subsets of features, and are then fitted on the chosen one."""

from swarm_ray.learners.learner import Fitted, Learner, SubsetObjective
from swarm_ray.learners.registry import make_learner

__all__ = ["Fitted", "Learner", "SubsetObjective", "make_learner"]
