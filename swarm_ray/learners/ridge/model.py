"""A fitted linear model with one output, in the arrays of a linear classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm_ray.learners.base import State
from swarm_ray.learners.model import Model, OnnxAnswer
from swarm_ray.learners.saved import Saved
from swarm_ray.tasks.losses import Formula, Loss

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor


@dataclass(frozen=True)
class RidgeModel(Model):
    weights: np.ndarray  # (columns, 1)
    intercepts: np.ndarray  # (1,)
    loss: Loss

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        scores = self.loss.inverse_link((values @ self.weights + self.intercepts).T)
        return scores[:, 0], scores

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        return OnnxAnswer(self.loss.inverse_link_onnx(values @ self.weights + self.intercepts))

    def state(self) -> State:
        return {"weights": self.weights, "intercepts": self.intercepts}

    def formula(self) -> Formula:
        return Formula(self.weights, self.intercepts)


def load(saved: Saved) -> RidgeModel:
    weights = saved.array("weights", float, saved.n_columns, 1)
    return RidgeModel(weights, saved.array("intercepts", float, 1), saved.task.loss)
