"""A fitted linear model, as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.learners.base import State

ABSENT = -1e30  # the score of a class that had no training rows


def class_scores(outputs: np.ndarray, present: np.ndarray, probabilities: bool) -> np.ndarray:
    """From (rows, outputs) to (rows, classes). Two classes have one output, for the second."""
    if outputs.shape[1] < present.shape[-1]:
        outputs = outputs * ([0.0, 1.0] if probabilities else [-1.0, 1.0])
    scores = np.where(present, outputs, np.float64(ABSENT))
    if not probabilities:
        return scores
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class LinearModel:
    weights: np.ndarray  # (columns, outputs)
    intercepts: np.ndarray
    present: np.ndarray  # bool, for each class
    probabilities: bool

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        outputs = values @ self.weights + self.intercepts
        scores = class_scores(outputs, self.present, self.probabilities)
        return scores.argmax(axis=1), scores

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items()}


def load(state: State) -> LinearModel:
    arrays = state["weights"], state["intercepts"], state["present"]
    return LinearModel(*arrays, bool(state["probabilities"]))
