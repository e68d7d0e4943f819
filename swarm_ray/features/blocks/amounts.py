"""The number that a word holds, as in `90Nm@ 3500rpm`, `<10` and `50-99`."""

import re
import string
from typing import TYPE_CHECKING, Literal

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.data.numerals import DecimalMark, shown_mark
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.component import Component, Fitted
from swarm_ray.features.blocks.cross_fitting import LIKELY, CrossFitting
from swarm_ray.features.columns import is_missing

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

# A minus sign counts only at the start; elsewhere it is a hyphen.
NUMBER = {
    "point": re.compile(r"(?:^-)?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"),
    "comma": re.compile(r"(?:^-)?[0-9]+(?:\.[0-9]{3})*(?:,[0-9]+)?"),
}
_TO_PLAIN = {"point": str.maketrans("", "", ","), "comma": str.maketrans(",", ".", ".")}
LEAST_SHARE = 0.5  # of the rows with a value, in which a number must stand apart from any letter
_STANDS_APART = re.compile(r"(?<![\w-])-?[0-9]")


class Amounts(Component):
    """The first number in each value, kept within the range that most training rows have."""

    kind: Literal["amounts"] = "amounts"
    mark: DecimalMark
    low: float
    high: float

    @classmethod
    def fit(cls, column: Column, target: CrossFitting) -> Fitted | None:
        cells = column.levels
        rows = cells.codes[:: len(cells.codes) // 300 + 1].tolist()
        sample = [cells.values[code] for code in rows if cells.values[code]]
        if sum(map(bool, map(_STANDS_APART.search, sample))) <= LEAST_SHARE * len(sample):
            return None
        spelled = (found[0] for value in sample if (found := re.search(r"\d[\d.,]*\d", value)))
        mark = shown_mark(spelled) or column.schema.decimal or "point"
        numbers = _numbers(column, mark)
        known = numbers[np.isfinite(numbers)]
        low, high = np.quantile(known, [0.001, 0.999], method="nearest").tolist()
        # Of two numbers, a level's own column says as much.
        if len(np.unique(known)) < 3 or target.z_of_numbers(numbers) < LIKELY:
            return None
        return cls(mark=mark, low=low, high=high), numbers.clip(low, high)[:, None]

    @property
    def labels(self) -> list[str]:
        return ["the number in it"]

    def transform(self, column: Column) -> np.ndarray:
        return _numbers(column, self.mark).clip(self.low, self.high)[:, None]

    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        texts = graph.string_input(name)
        numbers = texts.composite("FirstNumber", self._first_number_onnx, mark=self.mark)
        return is_missing(texts, schema).where(np.nan, numbers.op("Clip", self.low, self.high))

    @staticmethod
    def _first_number_onnx(texts: "Tensor", mark: DecimalMark) -> "Tensor":
        """Digit by digit, since a cast would stop at the first comma."""
        graph = texts.graph
        signs = texts.matches(NUMBER[mark].pattern).take(0, axis=1).matches(".")

        def is_among(characters: str) -> "Tensor":
            return signs.look_up(dict.fromkeys(characters, 1), 0).cast()

        is_digit, is_mark = is_among(string.digits), is_among("." if mark == "point" else ",")
        n_whole = (is_digit - is_digit * is_mark.op("CumSum", 1)).sum(1)
        powers = graph.op("Pow", 10.0, n_whole - is_digit.op("CumSum", 1))
        digits = signs.look_up({digit: int(digit) for digit in string.digits}, 0).cast()
        numbers = (digits * powers).sum(1) * (is_among("-").sum(1) * -2.0 + 1.0)
        return is_digit.is_zero_row().where(np.nan, numbers)


def _numbers(column: Column, mark: DecimalMark) -> np.ndarray:
    found = map(NUMBER[mark].search, column.levels.values)
    numbers = [float(each[0].translate(_TO_PLAIN[mark])) if each else np.nan for each in found]
    return np.array(numbers)[column.levels.codes]
