"""A small neural net (a multilayer perceptron), for classes and numbers."""

from swarm_ray.learners.mlp.learner import from_options
from swarm_ray.learners.mlp.model import load

__all__ = ["from_options", "load"]
