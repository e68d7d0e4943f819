"""Builds an ONNX graph from expressions that read like numpy's."""

from collections.abc import Callable, Collection, Iterator, Sequence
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

from swarm_ray.errors import InputError

ML = "ai.onnx.ml"
RUNTIME = "com.microsoft"  # ONNX Runtime's own operators; the standard has none that finds words
OPSETS = {"": 15, ML: 2, RUNTIME: 1}
IR_VERSION = 8  # the oldest that has these
ROWS = "rows"
FLOAT, DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE
INT64, STRING = TensorProto.INT64, TensorProto.STRING
MOST_BYTES = 2**31 - 2**26  # of constants; Protocol Buffers hold 2 GiB, with the nodes


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. The other operand may be an array or a number of the same type."""

    graph: "Graph"
    name: str

    def op(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(operator, self, *others, **attributes)

    def ml_op(self, operator: str, **attributes: Any) -> "Tensor":
        return self.op(operator, domain=ML, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", other)

    def cast(self, kind: int = DOUBLE) -> "Tensor":
        return self.op("Cast", to=kind)

    def as_float32(self) -> "Tensor":
        return self.cast(FLOAT)

    def as_whole(self) -> "Tensor":
        return self.cast(INT64)

    def is_known(self) -> "Tensor":
        """An infinite number is missing too, as it is in a file."""
        return self.op("Abs").op("Less", np.inf)

    def filled(self, fill: Any) -> "Tensor":
        return self.is_known().where(self, fill)

    def is_zero_row(self) -> "Tensor":
        return self.squared_length(1).op("Equal", 0.0)

    def unit_rows(self) -> "Tensor":
        return self / self.is_zero_row().where(1.0, self.squared_length(1).op("Sqrt"))

    def where(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.op("Where", if_true, if_false)

    def look_up(self, places: dict[Any, int], default: int) -> "Tensor":
        """For each string, int64 or float32, its number. The keys are of the same type."""
        kind = {str: "strings", int: "int64s", float: "floats"}[type(next(iter(places), ""))]
        table = {f"keys_{kind}": list(places), "values_int64s": list(places.values())}
        return self.ml_op("LabelEncoder", **table, default_int64=default)

    def lowered(self) -> "Tensor":
        """Only ASCII letters are lowered, by the C locale, which every machine has."""
        return self.op("StringNormalizer", case_change_action="LOWER", locale="C")

    def matches(self, pattern: str) -> "Tensor":
        """(rows, any): each string's matches, and then blanks. The pattern must match a digit."""
        # Without a row that matches, there would be no column to take.
        texts = self.op("Concat", np.array(["0 0"]), axis=0)
        options = {"mark": 0, "mincharnum": 1, "pad_value": "", "tokenexp": pattern}
        return texts.op("Tokenizer", domain=RUNTIME, **options).op("Slice", [0], [-1], [0])

    def take(self, indices: Any, axis: int) -> "Tensor":
        return self.op("Gather", indices, axis=axis)

    def expand(self, axis: int) -> "Tensor":
        return self.op("Unsqueeze", [axis])

    def sum(self, axis: int, keepdims: bool = True) -> "Tensor":
        return self.op("ReduceSum", [axis], keepdims=int(keepdims))

    def squared_length(self, axis: int, keepdims: bool = True) -> "Tensor":
        return (self * self).sum(axis, keepdims)

    def argmax(self) -> "Tensor":
        return self.op("ArgMax", axis=1, keepdims=0)

    def softmax(self) -> "Tensor":
        return self.op("Softmax", axis=1)


@dataclass
class Graph:
    reserved: Collection[str]  # the inputs' names, which are the user's and may be anything
    inputs: dict[str, ValueInfoProto] = field(default_factory=dict)
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=count)
    n_bytes: int = 0

    def number_input(self, name: str) -> Tensor:
        return self._input(name, FLOAT)

    def string_input(self, name: str) -> Tensor:
        """As a vector."""
        return self._input(name, STRING).op("Reshape", [-1])

    def _input(self, name: str, kind: int) -> Tensor:
        self.inputs[name] = helper.make_tensor_value_info(name, kind, [ROWS, 1])
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, kind: int, shape: list[Any]) -> ValueInfoProto:
        name = self._free(name)
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        return helper.make_tensor_value_info(name, kind, shape)

    def constant(self, value: Any) -> Tensor:
        """Floats become float64, and whole numbers int64. A sparse matrix becomes dense."""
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

    def op(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        return self.ops(1, operator, *operands, **attributes)[0]

    def ops(self, n_outputs: int, operator: str, *operands: Any, **attributes: Any) -> list[Tensor]:
        inputs = [each if isinstance(each, Tensor) else self.constant(each) for each in operands]
        names = [self._name(operator) for _ in range(n_outputs)]
        node = helper.make_node(operator, [each.name for each in inputs], names, **attributes)
        self.nodes.append(node)
        return [Tensor(self, name) for name in names]

    def join(self, blocks: Sequence[Tensor]) -> Tensor:
        return self.op("Concat", *blocks, axis=1)

    def for_each_row(self, matrix: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        """Stack the vectors that `function` makes of the rows, working on one at a time."""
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
