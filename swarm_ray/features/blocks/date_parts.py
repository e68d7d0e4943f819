"""A date's parts as a reader takes them from its cell, for a scorecard to list."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.features.blocks.calendar import CYCLES, CycleName, cycles_of
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.component import Component, Fitted
from swarm_ray.features.blocks.cross_fitting import CrossFitting

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

LABELS: dict[CycleName, str] = {
    "time of day": "hour",
    "weekday": "weekday (Monday is 1)",
    "day of the month": "day of the month",
    "season": "month",
}
ROUNDING = 1e-7  # hours by which a whole hour, held in days, may fall short of itself


class DateParts(Component):
    """Unlike `Calendar`, it rounds no time, and each part is one whole number."""

    kind: Literal["date parts"] = "date parts"
    cycles: list[CycleName]

    @classmethod
    def fit(cls, column: Column, target: CrossFitting) -> Fitted | None:
        component = cls(cycles=cycles_of(column))
        return (component, component.transform(column)) if component.cycles else None

    @property
    def labels(self) -> list[str]:
        return [LABELS[name] for name in self.cycles]

    def transform(self, column: Column) -> np.ndarray:
        days = np.asarray(column.values, float)
        parts = _parts(np.floor(np.nan_to_num(days) * 24 + ROUNDING).astype(np.int64))
        values = np.column_stack([parts[name] for name in self.cycles])
        return np.where(np.isnan(days)[:, None], np.nan, values)

    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        days, tables = graph.number_input(name).cast(), []
        known = days.filled(0.0).take(0, axis=1)
        hours = (known * 24.0 + ROUNDING).op("Floor")
        # As a float32, a whole hour may lie over a minute before itself.
        is_next = ((hours + 1.0) / 24.0).as_float32().cast().op("Equal", known)
        hours = is_next.where(hours + 1.0, hours)
        for cycle in self.cycles:
            step, length = (1, 24) if CYCLES[cycle].is_by_tick else (24, len(CYCLES[cycle].table))
            table = _parts(step * np.arange(length))[cycle][:, None].astype(float)
            places = (hours / float(step)).op("Floor").as_whole().op("Mod", length)
            tables.append(graph.constant(table).take(places, axis=0))
        return days.is_known().where(graph.join(tables), np.nan)


def _parts(hours: np.ndarray) -> dict[CycleName, np.ndarray]:
    """Of whole hours since the start of 1970, which was a Thursday."""
    days = (hours // 24).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    return {
        "time of day": hours % 24,
        "weekday": (hours // 24 + 3) % 7 + 1,
        "day of the month": (days - months).astype(int) + 1,
        "season": months.astype(int) % 12 + 1,
    }
