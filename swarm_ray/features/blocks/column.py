"""One of the user's columns, in the forms that a block's components read."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from swarm_ray.data import Dataset, Schema
from swarm_ray.data.cells import Cells
from swarm_ray.data.schema import Role

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    schema: Schema
    values: np.ndarray | Cells  # numbers and dates are floats, with NaN for a missing one

    @classmethod
    def of(cls, dataset: Dataset, name: str, rows: np.ndarray | None = None) -> Self:
        is_numeric = name in dataset.positions
        values = dataset.numbers[:, dataset.positions[name]] if is_numeric else dataset.cells[name]
        return cls(name, dataset.schema, values if rows is None else values.take(rows))

    @property
    def role(self) -> Role:
        return self.schema.features[self.name]

    @cached_property
    def numbers(self) -> np.ndarray:
        """A date is rounded as an ONNX input is, so that both put it in the same day and hour."""
        return np.asarray(self.values, np.float32 if self.role == "date" else float).astype(float)

    @cached_property
    def levels(self) -> Cells:
        """Each row's level. That of a date is its day, and a missing value's is empty."""
        if not isinstance(self.values, Cells):
            return Cells.of_numbers(np.floor(self.numbers))
        return self.values.compact()


def numbers_onnx(graph: "Graph", name: str, schema: Schema) -> "Tensor":
    """`Column.numbers`, from the graph's input of this name."""
    numbers = graph.number_input(name)
    return (numbers.as_float32() if schema.features[name] == "date" else numbers).cast()
