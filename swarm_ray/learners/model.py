"""What a compiled learner's fit gives. Nothing outside its folder knows a model's arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarm_ray.core.matrix import as_dense, is_sparse
from swarm_ray.learners.base import State
from swarm_ray.tasks.losses import Formula

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor


class OnnxAnswer(NamedTuple):
    scores: "Tensor"  # float64 (rows, n_scores), as in `Prediction`
    votes: "Tensor | None" = None  # what the predicted class has most of, if not `scores`


class Summands(NamedTuple):
    """A model's outputs, on the link's scale, as a sum."""

    intercepts: np.ndarray  # (outputs,) or (rows, outputs)
    by_column: np.ndarray  # (rows, columns, outputs)


class Resolution(NamedTuple):
    """Where a column's values lie, and over what distance a model tells them apart."""

    column: int
    center: float
    width: float


class Model(ABC):
    """It takes values prepared like `Training.values`. Its package's `load` opens it again."""

    @abstractmethod
    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        """Class codes or numbers, and scores (rows, n_scores) as in `Predictions`."""

    @abstractmethod
    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        """`predict`, as operators on float64 (rows, columns). These are dense even if `sparse`."""

    def state(self) -> State:
        """Plain arrays, none of objects."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @property
    def keeps_rows(self) -> bool:
        """Whether its arrays include training rows, which whoever has the model can then read."""
        return False

    def formula(self) -> Formula | None:
        """None unless it is linear."""
        return None

    def summands(self, values: Any) -> Summands | None:
        """None unless each column adds its own amount, whatever the others hold."""
        if (formula := self.formula()) is None:
            return None
        return Summands(formula.intercepts, as_dense(values)[:, :, None] * formula.weights)

    @property
    def work(self) -> int:
        """Of one prediction, in multiplications or the like. By default it reads all its arrays."""
        return sum(np.size(each) for each in self.state().values())

    def resolutions(self, center: np.ndarray, spread: np.ndarray) -> Iterator[Resolution]:
        """In the columns' own units, given what they were standardised by."""
        return map(Resolution, range(len(center)), center, spread)


def matrix_arrays(name: str, values: Any) -> State:
    """A dense matrix under this name, or the parts of a sparse one. `Saved.matrix` reads both."""
    if not is_sparse(values):
        return {name: values}
    return {"data": values.data, "indices": values.indices, "indptr": values.indptr}


def nested(prefix: str, state: State) -> State:
    """`Saved.under` is the inverse."""
    return {prefix + key: array for key, array in state.items()}
