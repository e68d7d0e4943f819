"""Linear models of a number or a hazard, with a ridge penalty: least squares, and other losses."""

from swarm_ray.learners.ridge.model import load
from swarm_ray.learners.ridge.regressor import Ridge, from_estimator, from_options

__all__ = ["Ridge", "from_estimator", "from_options", "load"]
