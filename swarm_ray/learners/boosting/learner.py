"""Boosting as a learner: its defaults, and its cross-validator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.config.learners import BoostingOptions, LearnerOptions
from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import UNUSED, Folds
from swarm_ray.kernels.loss_cases import LOG_CASES, SQUARED
from swarm_ray.learners.base import FoldScaling, Predictions, Training
from swarm_ray.learners.boosting.booster import Booster
from swarm_ray.learners.boosting.grower import Growth
from swarm_ray.learners.boosting.model import TreeEnsemble
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.tasks.losses import Loss
from swarm_ray.tasks.numeric_losses import Tweedie

FOREST = {"leaves": 128, "bins": 64, "leaf_rows": 2, "l2": 0.5, "row_share": 1.0}


@dataclass(frozen=True)
class Boosting(CompiledLearner):
    options: BoostingOptions

    name = "boosting"
    has_probabilities = accepts_missing = True
    is_scaled = False
    default_folds = 5
    ranking = "boosting"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.options.model_dump()

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        per_tree = (0.09 + 60 / (n_rows + 300)) * min(self.options.depth / 4, 1)
        if self.options.forest:
            per_tree *= 1.5 + 4000 / (n_rows + 1500)
        return loss.n_outputs * self.options.trees * per_tree

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "BoostingValidator":
        return BoostingValidator(self._booster(training), folds)

    def fit(self, training: Training) -> TreeEnsemble:
        return self._booster(training).fit(np.ones(training.values.shape[1], bool))

    def _booster(self, training: Training) -> Booster:
        loss = training.loss
        if self.options.log_link and loss.case not in LOG_CASES:
            if loss.case != SQUARED or training.y.min() < 0:
                raise InputError("boosting.log_link is for the mean of amounts that are 0 or more")
            loss = Tweedie(1.0)
        return Booster(training, growth_for(self.options, training), loss)


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Boosting:
    return Boosting(options.boosting)


def growth_for(options: BoostingOptions, training: Training) -> Growth:
    """What the options leave open follows the rows."""
    chosen = options.model_dump(exclude_none=True, exclude={"log_link"})
    n_rows = training.target.informative_rows
    settings: dict[str, Any]
    if options.forest:
        settings = FOREST | chosen | {"learning_rate": 1 / options.trees}
    else:
        rate = np.clip(0.012 * n_rows**0.25, 0.07, 0.2) * (100 / options.trees) ** 0.8
        noise = training.loss.dispersion(training.y, training.target.row_weights)
        settings = {
            "leaves": int(np.clip(n_rows**0.5 / 2.5, 6, 64)),
            "learning_rate": float(min(rate, 0.5)),
            "bins": int(np.clip(1.5 * n_rows**0.5, 16, 255)),
            "leaf_rows": int(np.clip(n_rows / 40, 1, 10)),
            "l2": 2.0 * min(_uncommon_weight(training), 1) * noise,
            "row_share": float(np.clip(100_000 / n_rows, 0.2, 0.6)),
        } | chosen
    return Growth(**settings | {"leaves": min(settings["leaves"], 2**options.depth)})


def _uncommon_weight(training: Training) -> float:
    """The mean weight outside the commonest class. In a sample, a rare class's rows weigh little,
    and the usual penalty would hide what they teach."""
    classes = training.target.classes
    uncommon = training.target.row_weights[classes != np.bincount(classes).argmax()]
    return float(uncommon.mean()) if len(uncommon) else 1


class BoostingValidator:
    def __init__(self, booster: Booster, folds: Folds) -> None:
        self._booster, self._folds = booster, folds
        # Wide data is searched by small masks. One that is too large is refused when it comes.
        every = booster.bins.variables(np.ones(booster.n_columns, bool))
        self.memory_bytes = min(booster.memory_bytes(every), booster.memory_budget)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        booster, loss = self._booster, self._booster.loss
        for number, mask in enumerate(masks):
            layout, work = booster.prepare(booster.bins.variables(mask))
            for repeat, roles in enumerate(self._folds.fold_of_row):
                for fold in self._folds.in_round(repeat):
                    outputs = booster.scores(layout, work, (roles != fold) & (roles != UNUSED))
                    test = np.flatnonzero(roles == fold)
                    scores = loss.inverse_link(outputs[:, test])
                    out.fill((number, repeat, test), scores, booster.y[test], loss)
