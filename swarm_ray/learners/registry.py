"""Finds the package of a learner that `config/learners.py` lists. Each has these functions:

from_options(name, options, sparse) -> CompiledLearner
load(saved) -> Model                         # the inverse of Model.state()
from_estimator(estimator) -> CompiledLearner  # if it lists estimators; may raise NoFastPath
"""

from importlib import import_module
from typing import Any

from swarm_ray.config.learners import LEARNERS, LearnerOptions, names_for
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.learners.learner import Learner
from swarm_ray.tasks import Task


def package_named(name: str) -> Any:
    if name not in LEARNERS:
        choices = did_you_mean(name, LEARNERS) or f"; use one of {', '.join(LEARNERS)}"
        raise InputError(f"there is no classifier or regressor {name!r}{choices}")
    return import_module(f"swarm_ray.learners.{LEARNERS[name].package}")


def package_for_estimator(kind: type) -> Any:
    """None unless a compiled learner can stand in for this class."""
    names = [name for name, listing in LEARNERS.items() if kind.__name__ in listing.estimators]
    return package_named(names[0]) if names and kind.__module__.startswith("sklearn.") else None


def make_learner(
    name: str, task: Task, sparse: bool, options: LearnerOptions | None = None
) -> Learner:
    package = package_named(name)
    if name not in (suited := names_for(task.name)):
        raise InputError(f"{name} is not for {task.name}; use one of {', '.join(suited)}")
    return package.from_options(name, options or LearnerOptions(), sparse)
