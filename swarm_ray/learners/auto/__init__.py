"""`auto`: candidates are cross-validated, calibrated and blended by a proper loss."""

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.auto.choice import Auto
from swarm_ray.learners.auto.model import load

__all__ = ["from_options", "load"]


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Auto:
    return Auto(options, sparse)
