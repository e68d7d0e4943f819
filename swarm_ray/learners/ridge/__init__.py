"""Ridge regression, and plain least squares as its case without a penalty."""

from swarm_ray.learners.ridge.model import load
from swarm_ray.learners.ridge.regressor import Ridge, from_estimator, from_options

__all__ = ["Ridge", "from_estimator", "from_options", "load"]
