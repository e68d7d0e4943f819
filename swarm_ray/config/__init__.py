"""Every setting, declared once. Flags, config keys and the reference page follow from here.

Nothing in this package imports numpy: `--help` loads it.
"""

from typing import Self

from pydantic import model_validator

from swarm_ray.config.assess import AssessOptions
from swarm_ray.config.data import DataOptions
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.learners import IMPLIED_LOSSES, LEARNERS, LearnerOptions, implied_task
from swarm_ray.config.search import SearchOptions

GROUPS = (DataOptions, SearchOptions, LearnerOptions, AssessOptions, EngineOptions)


class Settings(EngineOptions, AssessOptions, LearnerOptions, SearchOptions, DataOptions):
    """All the settings of one run. Each part of the package takes only the group that it needs."""

    @model_validator(mode="after")
    def _learner_suits_task(self) -> Self:
        if len(tasks := self._stated_tasks()) > 1:
            (one, first), (other, second), *_ = tasks.items()
            raise ValueError(f"{first} is for {one}, but {second} is for {other}; leave one out")
        listing = LEARNERS[self.model]
        if self.stated_task and self.stated_task not in listing.tasks:
            raise ValueError(
                f"the task is {self.stated_task}, but {self.model} is for {listing.tasks[0]}"
            )
        if self._stated_loss not in (None, "squared") and not LEARNERS[self.named_learner].any_loss:
            raise ValueError(
                f"{self.named_learner} cannot take the {self._stated_loss} loss; "
                "use auto, boosting or ridge"
            )
        if self.exposure and self._stated_loss in ("absolute", "quantile"):
            raise ValueError("only a mean grows with exposure; use the poisson or tweedie loss")
        loss = self.loss_and_parameter[0]
        if self.scoring == "neg_mean_pinball_loss" and loss != "quantile":
            raise ValueError("the pinball loss needs a quantile, such as --quantile 0.9")
        has_power = self.tweedie_power != Settings.model_fields["tweedie_power"].default
        if (has_power or self.scoring == "neg_mean_tweedie_deviance") and loss != "tweedie":
            raise ValueError("Tweedie's power and its deviance need --loss tweedie")
        return self

    @property
    def learner_name(self) -> str:
        """What scores the subsets. The papers' algorithms score thousands, so under `auto` they
        search with a quick model. The delivered model is always that of `named_learner`."""
        name = self.named_learner
        return self.quick_learner if name == "auto" and self.algorithm != "guided" else name

    @property
    def quick_learner(self) -> str:
        if self.stated_task == "survival":
            return "cox"
        if self.increasing or self.decreasing:
            return "boosting"
        return "knn" if self._stated_loss in (None, "squared") else "ridge"

    @property
    def loss_and_parameter(self) -> tuple[str, float]:
        """For a numeric target. An exposure implies Poisson's loss, unless a scoring has one."""
        implied = IMPLIED_LOSSES.get(self.scoring or "", "poisson" if self.exposure else "squared")
        return self._stated_loss or implied, self.quantile or self.tweedie_power

    @property
    def _stated_loss(self) -> str | None:
        return "quantile" if self.quantile else self.loss

    @property
    def second_opinions(self) -> tuple[str, ...]:
        """The PSO-LA paper assesses every subset with both of these, whichever selected it."""
        return () if self.algorithm == "guided" else ("knn", "svm")

    @property
    def stated_task(self) -> str | None:
        """Some settings imply the task, as does a model that serves only one."""
        return next(iter(self._stated_tasks()), None) or implied_task(self.model)

    def _stated_tasks(self) -> dict[str, str]:
        """Each task that some setting implies, with the name of one that does."""
        is_deviance = (self.scoring or "").endswith("_deviance")
        settings = [
            (self.task, self.task, "the stated task"),
            (self.event, "survival", "an event"),
            (self.classifier != "auto", "classification", "a classifier"),
            (self.regressor, "regression", "a regressor"),
            (self.loss, "regression", "a loss"),
            (self.quantile, "regression", "a quantile"),
            (self.exposure, "regression", "an exposure"),
            (is_deviance, "regression", "a deviance"),
            (self.horizon, "survival", "a horizon"),
        ]
        return {str(task): name for is_set, task, name in settings if is_set}
