"""Describes a model in ONNX's operators, with expressions that read like numpy's.

A `Graph` receives the description. There is one that writes ONNX, and one that writes SQL.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

ML = "ai.onnx.ml"
RUNTIME = "com.microsoft"  # ONNX Runtime's own operators; the standard has none that finds words
FLOAT, INT64, STRING, DOUBLE = 1, 7, 8, 11  # ONNX's numbers for its types


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. The other operand may be an array or a number of the same type."""

    graph: "Graph"
    name: str

    def op(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(operator, self, *others, **attributes)

    def ml_op(self, operator: str, **attributes: Any) -> "Tensor":
        return self.op(operator, domain=ML, **attributes)

    def composite(self, name: str, expand: Callable[..., "Tensor"], **attributes: Any) -> "Tensor":
        """A step that SQL takes in its own way. ONNX takes it as `expand(self, **attributes)`."""
        return self.op(name, expand=expand, **attributes)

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
        """For each string, int64 or float, its number. The keys are of the same type."""
        return self.composite("LookUp", Tensor._label_encoded, places=places, default=default)

    def _label_encoded(self, places: dict[Any, int], default: int) -> "Tensor":
        kind = {str: "strings", int: "int64s", float: "floats"}[type(next(iter(places), ""))]
        table = {f"keys_{kind}": list(places), "values_int64s": list(places.values())}
        keys = self.as_float32() if kind == "floats" else self
        return keys.ml_op("LabelEncoder", **table, default_int64=default)

    def lowered(self) -> "Tensor":
        """Only ASCII letters are lowered, by the C locale, which every machine has."""
        return self.op("StringNormalizer", case_change_action="LOWER", locale="C")

    def folded(self) -> "Tensor":
        """As near to `fold` as the format comes. ONNX only lowers the case."""
        return self.composite("Fold", Tensor.lowered)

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


class Graph(ABC):
    @abstractmethod
    def number_input(self, name: str) -> Tensor:
        """(rows, 1). A date is in days since 1970, and a duration in seconds."""

    @abstractmethod
    def string_input(self, name: str) -> Tensor:
        """As a vector."""

    @abstractmethod
    def constant(self, value: Any) -> Tensor:
        """Floats become float64, and whole numbers int64. A sparse matrix becomes dense."""

    @abstractmethod
    def ops(self, n_outputs: int, operator: str, *operands: Any, **attributes: Any) -> list[Tensor]:
        """An operand that is no tensor is a constant."""

    @abstractmethod
    def for_each_row(self, matrix: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        """Stack the vectors that `function` makes of the rows, working on one at a time."""

    def op(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        return self.ops(1, operator, *operands, **attributes)[0]

    def join(self, blocks: Sequence[Tensor]) -> Tensor:
        return self.op("Concat", *blocks, axis=1)
