"""The delivered model."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import Schema
from swarm_ray.errors import InputError
from swarm_ray.features import Encoder
from swarm_ray.learners.decision import FinalModel
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Prediction, Task


@dataclass(frozen=True)
class Predictor:
    """The way from raw rows to predictions."""

    schema: Schema
    encoder: Encoder  # of the selected features only
    task: Task
    model: FinalModel | None  # None where a user's own estimator could not be saved

    @property
    def classes(self) -> list[str]:
        return self.task.names[: self.task.n_classes]

    def predict(self, matrix: FeatureMatrix) -> Prediction:
        if self.model is None:
            raise InputError(
                "this run used an estimator object, which is not saved; "
                "fit it on what `transform` gives"
            )
        return self.model.predict(matrix.values)

    def columns(self, answer: Prediction, with_scores: bool) -> list[tuple[str, np.ndarray]]:
        """Predictions as the named columns of a table."""
        columns = [("prediction", self.task.decode(answer.predicted))]
        if with_scores and self.model:
            kind = "probability" if self.model.fitted.has_probabilities else "score"
            names = (f"{kind}_{name}" for name in self.classes)
            columns += zip(names, answer.scores.T, strict=False)  # a number is its own score
        return columns


@dataclass(frozen=True)
class CurveRows:
    """The training rows on the size curve's features, to fit a model for another size."""

    problem: Problem
    encoder: Encoder
    subsets: list[np.ndarray]  # as indices into these features
