"""Every setting, declared once. Flags, config keys and the reference page follow from here.

Nothing in this package imports numpy: `--help` loads it.
"""

from typing import Self

from pydantic import model_validator

from swarm_ray.config.assess import AssessOptions
from swarm_ray.config.data import DataOptions
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.learners import LEARNERS, LearnerOptions, implied_task
from swarm_ray.config.search import SearchOptions

GROUPS = (DataOptions, SearchOptions, LearnerOptions, AssessOptions, EngineOptions)


class Settings(EngineOptions, AssessOptions, LearnerOptions, SearchOptions, DataOptions):
    """All the settings of one run. Each part of the package takes only the group that it needs."""

    @model_validator(mode="after")
    def _learner_suits_task(self) -> Self:
        if self.task == "regression" and self.classifier != "auto":
            raise ValueError("the task is regression, so name a regressor and no classifier")
        if self.task == "classification" and self.regressor:
            raise ValueError("the task is classification, so name a classifier and no regressor")
        if self.stated_task and self.stated_task not in (tasks := LEARNERS[self.model].tasks):
            raise ValueError(f"the task is {self.stated_task}, but {self.model} is for {tasks[0]}")
        return self

    @property
    def learner_name(self) -> str:
        """The papers' algorithms score thousands of subsets, so their `auto` is the quick KNN."""
        name = self.named_learner
        return "knn" if name == "auto" and self.algorithm != "guided" else name

    @property
    def second_opinions(self) -> tuple[str, ...]:
        """The PSO-LA paper assesses every subset with both of these, whichever selected it."""
        return () if self.algorithm == "guided" else ("knn", "svm")

    @property
    def stated_task(self) -> str | None:
        """Naming a classifier or a regressor implies the task, as does a model for only one."""
        named = "classification" if self.classifier != "auto" else None
        return self.task or ("regression" if self.regressor else named) or implied_task(self.model)
