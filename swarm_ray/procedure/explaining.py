"""The columns that `predict --explain` adds."""

import numpy as np

from swarm_ray.data import Dataset
from swarm_ray.explanations.effects import explainer
from swarm_ray.explanations.reasons import reasons
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.predictor import Predictor, for_exposures


class Explanations:
    def __init__(self, predictor: Predictor, training: Problem) -> None:
        assert predictor.model
        self._predictor, self._model = predictor, predictor.model
        self._explainer = explainer(self._model.fitted, training)

    def columns(self, dataset: Dataset) -> list[tuple[str, np.ndarray]]:
        encoder, task = self._predictor.encoder, self._predictor.task
        values = encoder.transform(dataset).values
        answer = self._model.predict(values)
        baseline, effects = self._explainer.effects(values, answer.predicted)
        if dataset.exposures is not None:  # it is no feature, so its part is in the baseline
            rates, totals = answer.scores, for_exposures(answer, dataset).scores
            baseline = (
                baseline + (task.loss.link(totals, False) - task.loss.link(rates, False))[:, 0]
            )
        whole = [name for name in encoder.names if name in dataset.schema.whole_columns]
        subjects = task.explained(answer.predicted)
        words = reasons(effects, encoder.display_names, dataset.raw_columns(whole), subjects)
        return [
            ("baseline", baseline),
            *zip((f"effect_{name}" for name in encoder.names), effects.T, strict=True),
            *((f"reason_{rank}", each) for rank, each in enumerate(words.T, start=1)),
        ]
