"""The base class of a block's parts."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, ConfigDict

from swarm_ray.data import Schema
from swarm_ray.features.blocks.column import Column

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor


class Component(BaseModel):
    """A few columns that are made from one of the user's. Its fields are saved with the model.

    Each also has a class method `fit`. That gives the component with its training rows' values, or
    None where it does not suit the column. Values that rest on the target are out of fold.
    """

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @property
    def description(self) -> str:
        """For `inspect`."""
        return ", ".join(self.labels)

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """What each of its columns holds."""

    def coefficients(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """A linear model's (labels, outputs), each under what it stands for."""
        return {f"({label})": own for label, own in zip(self.labels, weights, strict=True)}

    @abstractmethod
    def transform(self, column: Column) -> np.ndarray:
        """(rows, labels) for new rows, with NaN where there is no value."""

    @abstractmethod
    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        """`transform`, from the graph's input for the column of this name."""


Fitted = tuple[Component, np.ndarray]


def numbered(label: str, count: int) -> list[str]:
    return [label] if count == 1 else [f"{label} {number + 1}" for number in range(count)]
