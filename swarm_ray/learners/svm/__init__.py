"""The one-against-one kernel SVM."""

from swarm_ray.learners.svm.classifier import from_estimator, from_options
from swarm_ray.learners.svm.model import load

__all__ = ["from_estimator", "from_options", "load"]
