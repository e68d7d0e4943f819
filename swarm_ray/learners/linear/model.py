"""A fitted linear model, as plain arrays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm_ray.learners.model import Model, OnnxAnswer
from swarm_ray.learners.saved import Saved
from swarm_ray.tasks.losses import Formula

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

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
class LinearModel(Model):
    weights: np.ndarray  # (columns, outputs)
    intercepts: np.ndarray
    present: np.ndarray  # bool, for each class
    probabilities: bool

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        outputs = values @ self.weights + self.intercepts
        scores = class_scores(outputs, self.present, self.probabilities)
        return scores.argmax(axis=1), scores

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        outputs, present = values @ self.weights + self.intercepts, self.present
        if len(self.intercepts) < len(present):
            outputs *= [0.0, 1.0] if self.probabilities else [-1.0, 1.0]
        scores = outputs * present.astype(float) + np.where(present, 0, ABSENT)
        return OnnxAnswer(scores.softmax() if self.probabilities else scores)

    def formula(self) -> Formula:
        return Formula(self.weights, self.intercepts)


def load(saved: Saved) -> LinearModel:
    n_outputs = saved.task.loss.n_outputs
    return LinearModel(
        saved.array("weights", float, saved.n_columns, n_outputs),
        saved.array("intercepts", float, n_outputs),
        saved.array("present", bool, saved.task.n_classes),
        bool(saved.arrays["probabilities"]),
    )
