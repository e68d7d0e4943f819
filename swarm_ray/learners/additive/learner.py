"""The additive model as a learner: its defaults, and its cross-validator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.config.learners import AdditiveOptions, LearnerOptions
from swarm_ray.kernels.folds import UNUSED, Folds
from swarm_ray.learners.additive.model import AdditiveModel
from swarm_ray.learners.additive.shapes import ShapeFitter
from swarm_ray.learners.base import FoldScaling, Predictions, Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.tasks.losses import Loss


@dataclass(frozen=True)
class Additive(CompiledLearner):
    options: AdditiveOptions

    name = "additive"
    has_probabilities = is_calibrated = accepts_missing = is_scorecard = True
    is_scaled = False
    default_folds = 5
    ranking = "boosting"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.options.model_dump()

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        return loss.n_outputs * (2 + 8000 / (n_rows + 300))

    def score_weight(self, n_rows: int) -> float:
        return 0

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "AdditiveValidator":
        return AdditiveValidator(self._fitter(training), folds)

    def fit(self, training: Training) -> AdditiveModel:
        return self._fitter(training).fit()

    def _fitter(self, training: Training) -> ShapeFitter:
        usual = int(np.clip(1.5 * len(training.y) ** (1 / 3), 8, 32))
        return ShapeFitter(training, self.options.bins or usual, self.options.smoothing)


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Additive:
    return Additive(options.additive)


class AdditiveValidator:
    def __init__(self, fitter: ShapeFitter, folds: Folds) -> None:
        self._fitter, self._folds = fitter, folds
        self.memory_bytes = (1 << 20) + (80 + 48 * fitter.loss.n_outputs) * len(fitter.y)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        fitter, loss = self._fitter, self._fitter.loss
        for number, mask in enumerate(masks):
            for repeat, roles in enumerate(self._folds.fold_of_row):
                for fold in self._folds.in_round(repeat):
                    outputs = fitter.scores(mask, (roles != fold) & (roles != UNUSED))
                    test = np.flatnonzero(roles == fold)
                    scores = loss.inverse_link(outputs[:, test])
                    out.fill((number, repeat, test), scores, fitter.y[test], loss)
