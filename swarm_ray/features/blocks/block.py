"""One feature that is made of several components."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import Field

from swarm_ray.data import Dataset, Schema
from swarm_ray.features.blocks.absence import Absence
from swarm_ray.features.blocks.amounts import Amounts
from swarm_ray.features.blocks.calendar import Calendar
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.component import Component
from swarm_ray.features.blocks.date_parts import DateParts
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.blocks.word_scores import WordScores
from swarm_ray.features.columns import WEIGHT_BESIDE_TEXT, Category, Numbers, Ranks, Transformer

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

Kind = TypeVar("Kind", bound=Component)
Plain = Numbers | Ranks | Category
AnyComponent = Annotated[
    LevelMeans | WordScores | Amounts | Calendar | DateParts | Absence, Field(discriminator="kind")
]


class Block(Transformer):
    """A column's plain encoding, if it keeps one, and then its components."""

    kind: Literal["block"] = "block"
    column: str
    plain: Annotated[Plain, Field(discriminator="kind")] | None
    components: list[AnyComponent]
    fill: list[float]  # for each of the components' columns
    keep_missing: bool
    # Beside terms, each of those columns is brought from this range to 0 to 1, and then doubled as
    # `Ranks` does it.
    ranges: tuple[list[float], list[float]] | None = None

    @classmethod
    def of(
        cls,
        name: str,
        plain: Any,
        fitted: list[tuple[Any, np.ndarray]],
        keep_missing: bool,
        is_sparse: bool,
    ) -> tuple["Block", np.ndarray]:
        """With its components' columns for the training rows."""
        values = np.hstack([own for _, own in fitted])
        sample = values[:: len(values) // 20_000 + 1]
        is_known = ~np.isnan(sample)
        fill = sample.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
        sample = np.where(is_known, sample, fill)
        block = cls.model_construct(
            column=name,
            plain=plain,
            components=[component for component, _ in fitted],
            fill=fill.tolist(),
            keep_missing=keep_missing and not is_sparse,
            ranges=(sample.min(axis=0).tolist(), sample.max(axis=0).tolist())
            if is_sparse
            else None,
        )
        return block, block._finished(values)

    @property
    def names(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return (self.plain.width if self.plain else 0) + len(self.fill) * (2 if self.ranges else 1)

    def coefficients(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        n_plain = self.plain.width if self.plain else 0
        named = self.plain.coefficients(weights[:n_plain]) if self.plain else {}
        named, weights = (
            {label or "(value)": own for label, own in named.items()},
            weights[n_plain:],
        )
        if self.ranges:
            labels = (f"({label})" for each in self.components for label in each.labels)
            twice = (each for label in labels for each in (label, f"1 - {label}"))
            return named | dict(zip(twice, weights, strict=True))
        ends = np.cumsum([len(each.labels) for each in self.components])
        for component, own in zip(self.components, np.split(weights, ends[:-1]), strict=True):
            named |= component.coefficients(own)
        return named

    @property
    def numbers(self) -> Numbers | None:
        return self.plain.numbers if self.plain else None

    @property
    def description(self) -> str:
        plain = [self.plain.description or "its value"] if self.plain else []
        return "; ".join(plain + [each.description for each in self.components])

    def component(self, kind: type[Kind]) -> Kind | None:
        return next((each for each in self.components if isinstance(each, kind)), None)

    def places_of(self, labels: list[str]) -> slice:
        """Of some neighbouring columns of its components, among all its own."""
        every, each = (
            [label for own in self.components for label in own.labels],
            1 + bool(self.ranges),
        )
        start = self.width - each * (len(every) - every.index(labels[0]))
        return slice(start, start + each * len(labels))

    def transform(self, dataset: Dataset) -> np.ndarray:
        values = self.components_of(Column.of(dataset, self.column))
        return np.hstack([self.plain.transform(dataset), values]) if self.plain else values

    def components_of(self, column: Column) -> np.ndarray:
        return self._finished(np.hstack([each.transform(column) for each in self.components]))

    def to_onnx(self, graph: "Graph", schema: Schema) -> "Tensor":
        values = graph.join([each.to_onnx(graph, self.column, schema) for each in self.components])
        if not self.keep_missing:
            values = values.filled(self.fill)
        if self.ranges:
            shares = ((values - self.ranges[0]) / self._spans).op("Clip", 0.0, 1.0)
            twice = shares.take(np.arange(2 * len(self.fill)) // 2, axis=1)
            signs, offsets = np.tile([[1.0, -1.0], [0.0, 1.0]], len(self.fill))
            values = (twice * signs + offsets) * WEIGHT_BESIDE_TEXT
        values = values.as_float32().cast()
        return graph.join([self.plain.to_onnx(graph, schema), values]) if self.plain else values

    @property
    def _spans(self) -> np.ndarray:
        low, high = np.array(self.ranges)
        return np.where(high > low, high - low, 1.0)

    def _finished(self, values: np.ndarray) -> np.ndarray:
        """As float32, so that no threshold falls between values that differ only by rounding."""
        if not self.keep_missing:
            values = np.where(np.isnan(values), self.fill, values)
        if self.ranges:
            shares = ((values - self.ranges[0]) / self._spans).clip(0, 1)
            values = WEIGHT_BESIDE_TEXT * np.dstack([shares, 1 - shares]).reshape(len(values), -1)
        return values.astype(np.float32)

    def imputing(self) -> "Block":
        plain = self.plain and self.plain.imputing()
        return self.model_copy(update={"plain": plain, "keep_missing": False})

    def select(self, kept: np.ndarray) -> "Block":
        return self
