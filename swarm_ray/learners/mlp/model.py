"""A fitted net, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.learners.base import State
from swarm_ray.learners.mlp.backprop import Layers
from swarm_ray.learners.model import Model, OnnxAnswer
from swarm_ray.learners.saved import ANY, Saved
from swarm_ray.tasks.losses import Loss

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

LARGEST_INPUT = 3.0  # in standard deviations


def squashed(values: Any, sqrt: Callable[[Any], Any] = np.sqrt) -> Any:
    """Outliers are drawn in smoothly. Sparse rows have a length of 1, and so have none."""
    return values if is_sparse(values) else values / sqrt(values * values / LARGEST_INPUT**2 + 1.0)


@dataclass(frozen=True)
class MlpModel(Model):
    net: Layers
    loss: Loss

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        scores = self.loss.inverse_link(self._outputs(squashed(values)).T)
        return self.loss.predictions(scores), scores

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        inputs = values if sparse else squashed(values, lambda each: each.op("Sqrt"))
        return OnnxAnswer(self.loss.inverse_link_onnx(self._outputs(inputs)))

    def _outputs(self, inputs: Any) -> Any:
        """(rows, outputs), from an array or from a graph's tensor."""
        net = self.net
        hidden = _activation(inputs @ net.first + net.first_bias)
        hidden = _activation(hidden @ net.second + net.second_bias)
        return hidden @ net.last.T + net.last_bias

    def state(self) -> State:
        return self.net._asdict()


def shapes(n_columns: int, n_units: int, n_outputs: int) -> list[tuple[int, ...]]:
    """Of the arrays in `Layers`."""
    hidden = [(n_columns, n_units), (n_units,), (n_units, n_units), (n_units,)]
    return [*hidden, (n_outputs, n_units), (n_outputs,)]


def load(saved: Saved) -> MlpModel:
    n_units, loss = len(saved.array("first_bias", float, ANY)), saved.task.loss
    named = zip(Layers._fields, shapes(saved.n_columns, n_units, loss.n_outputs), strict=True)
    return MlpModel(Layers(*(saved.array(name, float, *shape) for name, shape in named)), loss)


def _activation(sums: Any) -> Any:
    """x² / (1 + x²). An array is overwritten, since new ones would take most of the time."""
    sums *= sums
    sums /= sums + 1.0
    return sums
