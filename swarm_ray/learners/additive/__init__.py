"""One shape of a few steps for each column, added up: a model that a table of points can hold."""

from swarm_ray.learners.additive.learner import Additive, from_options
from swarm_ray.learners.additive.model import AdditiveModel, load

__all__ = ["Additive", "AdditiveModel", "from_options", "load"]
