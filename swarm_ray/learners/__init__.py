"""Masks in, cross-validated scores out."""

from swarm_ray.learners.build import SubsetObjective, build_objective
from swarm_ray.learners.fitted import FittedClassifier, fit_classifier, load_classifier

__all__ = [
    "FittedClassifier",
    "SubsetObjective",
    "build_objective",
    "fit_classifier",
    "load_classifier",
]
