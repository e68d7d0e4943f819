"""`auto`: candidates are cross-validated, calibrated and blended by a proper loss."""

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.auto.blend import load
from swarm_ray.learners.auto.choice import Auto

__all__ = ["from_options", "load"]


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Auto:
    return Auto(options, sparse)
