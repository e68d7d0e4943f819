"""A date's place in the day, the week, the month and the year."""

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.features.blocks.column import Column, numbers_onnx
from swarm_ray.features.blocks.component import Component, Fitted
from swarm_ray.features.blocks.cross_fitting import CrossFitting

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

LEAST_TURNS = 1.5  # of a cycle; over a shorter span, the date itself says as much
_DAYS = np.arange(4 * 365 + 1).astype("datetime64[D]")  # these repeat, from 1901 to 2099
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
TICKS = 24 * 12  # in a day. A float32 tells apart the times of dates that are five minutes apart


class Cycle(NamedTuple):
    days: float  # that one turn takes
    is_by_tick: bool  # else by day
    labels: list[str]
    table: np.ndarray  # (steps, labels), from the start of 1970; it then starts again


def _with_waves(place: np.ndarray, length: float) -> np.ndarray:
    """Trees split the place itself. Its sine and cosine let other models join the two ends."""
    angle = 2 * np.pi * place / length
    return np.column_stack([place, np.sin(angle), np.cos(angle)])


def _days_since(unit: str) -> np.ndarray:
    return (_DAYS - _DAYS.astype(f"datetime64[{unit}]")).astype(float)


_HOURS = ["hour", "sine of the hour", "cosine of the hour"]
_SEASONS = ["day of the year", "sine of the season", "cosine of the season"]
CycleName = Literal["time of day", "weekday", "day of the month", "season"]
CYCLES: dict[CycleName, Cycle] = {
    "time of day": Cycle(1, True, _HOURS, _with_waves(np.arange(TICKS) * 24 / TICKS, 24)),
    "weekday": Cycle(7, False, _WEEKDAYS, np.roll(np.eye(7), -3, 0)),  # 1970 began on a Thursday
    "day of the month": Cycle(30.4, False, ["day of the month"], 1 + _days_since("M")[:, None]),
    "season": Cycle(365.25, False, _SEASONS, _with_waves(1 + _days_since("Y"), 365.25)),
}


class Calendar(Component):
    kind: Literal["calendar"] = "calendar"
    cycles: list[CycleName]

    @classmethod
    def fit(cls, column: Column, target: CrossFitting) -> Fitted | None:
        component = cls.model_construct(cycles=cycles_of(column))
        return (component, component.transform(column)) if component.cycles else None

    @property
    def description(self) -> str:
        return ", ".join(self.cycles)

    @property
    def labels(self) -> list[str]:
        return [label for name in self.cycles for label in CYCLES[name].labels]

    def transform(self, column: Column) -> np.ndarray:
        days, cycles = column.numbers, map(CYCLES.__getitem__, self.cycles)
        values = np.hstack([cycle.table[_steps(np.nan_to_num(days), cycle)] for cycle in cycles])
        return np.where(np.isnan(days)[:, None], np.nan, values)

    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        days, tables = numbers_onnx(graph, name, schema), []
        known = days.filled(0.0).take(0, axis=1)
        for cycle in map(CYCLES.__getitem__, self.cycles):
            steps = (known * float(TICKS) + 0.5 if cycle.is_by_tick else known).op("Floor")
            places = steps.as_whole().op("Mod", len(cycle.table))
            tables.append(graph.constant(cycle.table).take(places, axis=0))
        return days.is_known().where(graph.join(tables), np.nan)


def cycles_of(column: Column) -> list[CycleName]:
    """Those that the column's dates go round, and in which they differ."""
    days = column.numbers[~np.isnan(column.numbers)]
    if not len(days):
        return []
    span = np.ptp(np.quantile(days, [0.01, 0.99]))
    return [
        name
        for name, cycle in CYCLES.items()
        if (span >= LEAST_TURNS * cycle.days or cycle.is_by_tick)
        and np.ptp(cycle.table[_steps(days, cycle)], axis=0).any()
    ]


def _steps(days: np.ndarray, cycle: Cycle) -> np.ndarray:
    steps = np.floor(days * TICKS + 0.5 if cycle.is_by_tick else days)
    return (steps % len(cycle.table)).astype(np.intp)
