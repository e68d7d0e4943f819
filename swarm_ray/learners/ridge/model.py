"""A fitted ridge regression, in the arrays of a linear classifier with one output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.learners.base import State


@dataclass(frozen=True)
class RidgeModel:
    weights: np.ndarray  # (columns, 1)
    intercepts: np.ndarray  # (1,)

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        outputs = values @ self.weights + self.intercepts
        return outputs[:, 0], outputs

    def state(self) -> State:
        return dict(vars(self))


def load(state: State) -> RidgeModel:
    return RidgeModel(state["weights"], state["intercepts"])
