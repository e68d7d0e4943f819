"""ONNX's operators in SQL. A tensor is an array of expressions, whose first axis is one row.

Every number is a float64, and NaN is NULL.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from swarm_ray.core.onnx_graph import FLOAT, Graph, Tensor
from swarm_ray.data import Schema
from swarm_ray.export.sql import texts
from swarm_ray.export.sql.query import Query, case, double, literal, total
from swarm_ray.export.sql.reading import Reader
from swarm_ray.export.sql.trees import sum_of_leaves
from swarm_ray.export.sql.words import sum_over_terms

MOST_BRANCHES = 60  # of a CASE; a longer table is joined
_CONDITIONS = {
    "Less": "{0} < {1}",
    "LessOrEqual": "{0} <= {1}",
    "Greater": "{0} > {1}",
    "GreaterOrEqual": "{0} >= {1}",
    "Equal": "{0} = {1}",
    "And": "{0} AND {1}",
    "Or": "{0} OR {1}",
    "Not": "{0} IS NOT TRUE",  # as a comparison with NaN is false
}
_FORMULAS = _CONDITIONS | {
    "Add": "{0} + {1}",
    "Sub": "{0} - {1}",
    "Mul": "{0} * {1}",
    "Div": "1e0 * {0} / {1}",  # SQLite may hold both as integers
    "Mod": "{0} - {1} * FLOOR(1e0 * {0} / {1})",
    "Abs": "ABS({0})",
    "Floor": "FLOOR({0})",
    "Sqrt": "SQRT({0})",
    "Log": "LN({0})",
    "Exp": "EXP(CASE WHEN {0} < -690 THEN -690 ELSE {0} END)",  # PostgreSQL stops at an underflow
    "Max": "CASE WHEN {0} < {1} THEN {1} ELSE {0} END",
    "Min": "CASE WHEN {0} > {1} THEN {1} ELSE {0} END",
    "Clip": "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END",
    "Where": double("CASE WHEN {0} THEN {1} ELSE {2} END"),
    "StringNormalizer": "LOWER({0})",
}
# Veltkamp's splitting keeps the first 24 bits. SQLite has no type of that size to cast to.
_AS_FLOAT32 = "{0} * 536870913e0 - ({0} * 536870913e0 - {0})"


class UnknownOperator(Exception):
    """The model takes a step that SQL has no way to take."""


class SqlGraph(Graph):
    def __init__(self, schema: Schema) -> None:
        self.query = Query()
        self._reader = Reader(self.query, schema)
        self._arrays: dict[str, np.ndarray] = {}  # those of constants hold the values themselves
        self._conditions: set[str] = set()

    def number_input(self, name: str) -> Tensor:
        return self._tensor([[self._reader.number(name)]])

    def string_input(self, name: str) -> Tensor:
        return self._tensor([self._reader.text(name)])

    def constant(self, value: Any) -> Tensor:
        return self._tensor(value.toarray() if hasattr(value, "toarray") else value, None)

    def ops(self, n_outputs: int, operator: str, *operands: Any, **attributes: Any) -> list[Tensor]:
        tensors = (each if isinstance(each, Tensor) else self.constant(each) for each in operands)
        arrays = [self._arrays[each.name] for each in tensors]
        if operator in _FORMULAS:
            return [self._tensor(self._each(operator, *arrays))]
        attributes.pop("expand", None)
        others: dict[str, Callable[..., Any]] = {
            "Cast": self._cast,
            "Concat": lambda *blocks, axis: np.concatenate(list(map(_sql, blocks)), axis),
            "Unsqueeze": lambda values, axes: np.expand_dims(_sql(values), tuple(axes)),
            "Gather": self._gather,
            "ReduceSum": self._reduce_sum,
            "MatMul": self._matmul,
            "Softmax": self._softmax,
            "ArgMax": self._argmax,
            "LookUp": self._look_up,
            "Fold": lambda row: [texts.folded(self.query, row[0])],
            "FirstNumber": lambda row, mark: [[texts.first_number(self.query, row[0], mark)]],
            "SumOverTerms": self._sum_over_terms,
            "SumOfLeaves": lambda row, trees: [sum_of_leaves(self.query, row[0], trees)],
        }
        if operator not in others:
            raise UnknownOperator(operator)
        return [self._tensor(others[operator](*arrays, **attributes))]

    def for_each_row(self, matrix: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        raise UnknownOperator("Scan")

    def output(self, tensor: Tensor) -> list[str]:
        """Its expressions, which are NULL for a row that could not be read."""
        return list(map(self._reader.if_readable, self._arrays[tensor.name].ravel()))

    def _tensor(self, array: Any, dtype: type | None = object) -> Tensor:
        self._arrays[name := str(len(self._arrays))] = np.asarray(array, dtype)
        return Tensor(self, name)

    def _each(self, operator: str, *arrays: np.ndarray) -> np.ndarray:
        return _mapped(partial(self._apply, operator), *map(_sql, arrays))

    def _apply(self, operator: str, *operands: str) -> str:
        match operator, *operands:
            case ["Add", "0", kept] | ["Add" | "Sub", kept, "0"] | ["Mul" | "Div", kept, "1"]:
                return kept
            case ["Mul", _, "0"]:
                return "0"
            case ["Mul", first, second] if first == second:  # so that it needs no column
                return self.query.let(f"POWER({first}, 2)")
        value = self.query.let(_FORMULAS[operator].format(*operands))
        if operator in _CONDITIONS:
            self._conditions.add(value)
        return value

    def _cast(self, values: np.ndarray, to: int) -> np.ndarray:
        def cast(value: str) -> str:
            if value in self._conditions:
                return self._apply("Where", value, "1", "0")
            return self.query.let(_AS_FLOAT32.format(value)) if to == FLOAT else value

        return _mapped(cast, _sql(values))

    def _gather(self, table: np.ndarray, places: np.ndarray, axis: int) -> Any:
        if places.dtype != object:
            return _sql(table).take(places, axis)
        if axis or places.shape != (1,):
            raise UnknownOperator("Gather")
        rows = dict(enumerate(_sql(table).reshape(len(table), -1).tolist()))
        values = self._find(places[0], rows, rows[len(rows) - 1])
        if table.dtype.kind != "U":
            values = [self.query.let(double(value)) for value in values]
        return np.array(values, object).reshape(1, *table.shape[1:])

    def _look_up(self, keys: np.ndarray, places: dict[Any, int], default: int) -> list[str]:
        rows = {key: [literal(place)] for key, place in places.items()}
        return self._find(keys[0], rows, [literal(default)])

    def _find(self, key: str, rows: dict[Any, list[str]], defaults: list[str]) -> list[str]:
        """The row for a key."""
        query, width = self.query, len(defaults)
        others = {literal(each): row for each, row in rows.items() if row != defaults}
        if len(others) > MOST_BRANCHES:
            table = query.constants(([each, *row] for each, row in others.items()), width)
            found = zip(query.joined(table, key, width), defaults, strict=True)
            return [query.let(f"COALESCE({value}, {default})") for value, default in found]
        values = []
        for at, default in enumerate(defaults):
            branches = [(each, row[at]) for each, row in others.items() if row[at] != default]
            values.append(query.let(case(branches, default, of=key)) if branches else default)
        return values

    def _reduce_sum(self, values: np.ndarray, axes: np.ndarray, keepdims: int) -> np.ndarray:
        (axis,), values = axes, _sql(values)
        sums = np.apply_along_axis(lambda row: np.array([self._total(row)], object), axis, values)
        return sums if keepdims else sums.squeeze(axis)

    def _total(self, terms: Any) -> str:
        return self.query.let(total(list(terms))) if len(terms) else "0"

    def _matmul(self, values: np.ndarray, weights: np.ndarray) -> list[list[str]]:
        def product(column: np.ndarray) -> str:
            pairs = zip(_sql(values)[0], column, strict=True)
            return self._total([f"{value} * {weight}" for value, weight in pairs if weight != "0"])

        return [list(map(product, _sql(weights).T))]

    def _largest(self, row: np.ndarray) -> str:
        """In pairs, since the three databases have no function for it in common."""
        if len(row) == 1:
            return row[0]
        return self._apply("Max", *map(self._largest, np.array_split(row, 2)))

    def _softmax(self, values: np.ndarray, axis: int) -> np.ndarray:
        largest = np.array(self._largest(values[0]), object)
        powers = self._each("Exp", self._each("Sub", values, largest))
        return self._each("Div", powers, np.array(self._total(powers[0]), object))

    def _argmax(self, values: np.ndarray, axis: int, keepdims: int) -> list[str]:
        branches = [(value, str(place)) for place, value in enumerate(values[0])]
        return [self.query.let(case(branches, of=self._largest(values[0])))]

    def _sum_over_terms(self, row: np.ndarray, terms: list[str], table: np.ndarray) -> Any:
        return [sum_over_terms(self.query, self._reader.sources[row[0]], terms, _sql(table))]


def _sql(array: np.ndarray) -> np.ndarray:
    return array if array.dtype == object else _mapped(literal, array)


def _mapped(function: Callable[..., str], *arrays: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)
