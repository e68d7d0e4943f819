"""The delivered model."""

from dataclasses import dataclass, field, replace

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import Dataset, Schema
from swarm_ray.errors import InputError
from swarm_ray.features import Encoder
from swarm_ray.learners.decision import FinalModel
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.profiles import Profiles
from swarm_ray.tasks import Prediction, Task


@dataclass(frozen=True)
class Predictor:
    """The way from raw rows to predictions."""

    schema: Schema
    encoder: Encoder  # of the selected features only
    task: Task
    model: FinalModel | None  # None where a user's own estimator could not be saved
    # Of the features of every saved size. Earlier releases stored none.
    profiles: Profiles = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        return self.task.names[: self.task.n_classes]

    def predict(self, dataset: Dataset, horizon: float | None = None) -> Prediction:
        return for_exposures(self.answer(self.encoder.transform(dataset), horizon), dataset)

    def answer(self, matrix: FeatureMatrix, horizon: float | None = None) -> Prediction:
        """For encoded rows, and one unit of exposure."""
        model = self.model
        if model is None:
            raise InputError(
                "this run used an estimator object, which is not saved; "
                "fit it on what `transform` gives"
            )
        if horizon is not None:
            model = replace(model, decision=model.decision.at_horizon(horizon))
        return model.predict(matrix.values)

    def columns(self, answer: Prediction, with_scores: bool) -> list[tuple[str, np.ndarray]]:
        """Predictions as the named columns of a table."""
        columns = [("prediction", self.task.decode(answer.predicted))]
        if with_scores and self.model:
            names = self.task.score_names(self.model.fitted.has_probabilities)
            columns += zip(names, answer.scores.T, strict=False)
        return columns


def for_exposures(rates: Prediction, dataset: Dataset) -> Prediction:
    """A model predicts for one unit of exposure. Where the rows have theirs, it is for that."""
    if (exposures := dataset.exposures) is None:
        return rates
    return Prediction(rates.predicted * exposures, rates.scores * exposures[:, None])


@dataclass(frozen=True)
class CurveRows:
    """The training rows on the size curve's features, to fit a model for another size."""

    problem: Problem
    encoder: Encoder
    subsets: list[np.ndarray]  # as indices into these features

    def on(self, names: list[str]) -> Problem:
        return self.problem.select(np.flatnonzero(np.isin(self.encoder.names, names)))
