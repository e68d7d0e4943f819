"""The linear SVM and logistic regression."""

from swarm_ray.learners.linear.classifier import Linear, from_estimator, from_options
from swarm_ray.learners.linear.model import load

__all__ = ["Linear", "from_estimator", "from_options", "load"]
