"""Collects a model's description as the nodes of an ONNX graph."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from onnx import (
    GraphProto,
    NodeProto,
    OperatorSetIdProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from swarm_ray.core.onnx_graph import DOUBLE, FLOAT, ML, RUNTIME, STRING, Graph, Tensor
from swarm_ray.errors import InputError

OPSETS = {"": 15, ML: 2, RUNTIME: 1}
IR_VERSION = 8  # the oldest that has these
ROWS = "rows"
MOST_BYTES = 2**31 - 2**26  # of constants; Protocol Buffers hold 2 GiB, with the nodes


@dataclass
class OnnxGraph(Graph):
    reserved: Collection[str]  # the inputs' names, which are the user's and may be anything
    inputs: dict[str, ValueInfoProto] = field(default_factory=dict)
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=count)
    n_bytes: int = 0

    def number_input(self, name: str) -> Tensor:
        return self._input(name, FLOAT)

    def string_input(self, name: str) -> Tensor:
        return self._input(name, STRING).op("Reshape", [-1])

    def _input(self, name: str, kind: int) -> Tensor:
        self.inputs[name] = helper.make_tensor_value_info(name, kind, [ROWS, 1])
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, kind: int, shape: list[Any]) -> ValueInfoProto:
        name = self._free(name)
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        return helper.make_tensor_value_info(name, kind, shape)

    def constant(self, value: Any) -> Tensor:
        self.n_bytes += 8 * int(np.prod(np.shape(value)))
        if self.n_bytes > MOST_BYTES:
            raise InputError(
                "the model is larger than the 2 GiB that an ONNX file holds; "
                "export fewer features with --size, or use a learner that keeps no training rows"
            )
        array = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
        kind = {"f": np.float64, "i": np.int64, "u": np.int64}.get(array.dtype.kind, array.dtype)
        self.constants.append(numpy_helper.from_array(array.astype(kind), self._name("constant")))
        return Tensor(self, self.constants[-1].name)

    def ops(self, n_outputs: int, operator: str, *operands: Any, **attributes: Any) -> list[Tensor]:
        if expand := attributes.pop("expand", None):
            return [expand(*operands, **attributes)]
        inputs = [each if isinstance(each, Tensor) else self.constant(each) for each in operands]
        names = [self._name(operator) for _ in range(n_outputs)]
        node = helper.make_node(operator, [each.name for each in inputs], names, **attributes)
        self.nodes.append(node)
        return [Tensor(self, name) for name in names]

    def for_each_row(self, matrix: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        first, row = len(self.nodes), Tensor(self, self._name("row"))
        ends = (row, function(row))
        self.nodes, body = self.nodes[:first], self.nodes[first:]
        given, made = (helper.make_tensor_value_info(each.name, DOUBLE, [None]) for each in ends)
        loop = helper.make_graph(body, "for each row", [given], [made])
        return self.op("Scan", matrix, body=loop, num_scan_inputs=1)

    def finish(self, name: str, outputs: list[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self.nodes, name, [*self.inputs.values()], outputs, self.constants)

    def opsets(self) -> list[OperatorSetIdProto]:
        """A graph without words to find stays within the standard."""
        domains = {"", ML, *(node.domain for node in self.nodes)}
        return [helper.make_opsetid(*each) for each in OPSETS.items() if each[0] in domains]

    def _name(self, kind: str) -> str:
        return self._free(f"{kind}_{next(self.numbers)}")

    def _free(self, name: str) -> str:
        while name in self.reserved:
            name += "_"
        return name
