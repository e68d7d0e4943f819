"""Whether a number is missing or wild, for the learners that would take it for the median."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.features.blocks.column import Column, numbers_onnx
from swarm_ray.features.blocks.component import Component, Fitted
from swarm_ray.features.blocks.cross_fitting import CLEAR, CrossFitting

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor


class Absence(Component):
    kind: Literal["absence"] = "absence"
    bounds: tuple[float, float]  # beyond which a value is wild

    @classmethod
    def fit(
        cls, column: Column, target: CrossFitting, bounds: tuple[float, float]
    ) -> Fitted | None:
        """Only where that clearly goes with the target."""
        component = cls(bounds=bounds)
        is_absent = component.transform(column)
        explained, _ = target.explained(is_absent[:, 0].astype(np.intp))
        is_clear = min(explained * len(is_absent), 2 * is_absent.sum()) > CLEAR**2
        return (component, is_absent) if is_clear else None

    @property
    def labels(self) -> list[str]:
        return ["missing or wild"]

    def transform(self, column: Column) -> np.ndarray:
        low, high = self.bounds
        return 1.0 - ((column.numbers >= low) & (column.numbers <= high))[:, None]

    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        numbers, (low, high) = numbers_onnx(graph, name, schema), self.bounds
        is_within = numbers.op("GreaterOrEqual", low).op("And", numbers.op("LessOrEqual", high))
        return is_within.op("Not").cast()
