"""A chart as plain data. A page draws it in its theme's colours, and `plots` with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from swarm_ray.errors import amount

# These are both matplotlib's names of colours and the style sheet's classes.
BLUE, ORANGE, GREEN, GREY = "C0", "C1", "C2", "C7"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    is_log: bool = False

    @classmethod
    def over(cls, title: str, values: Any, as_shares: bool = False, steps: int = 5) -> Self:
        """One that holds these values, with at most about `steps` round steps between ticks."""
        known = np.array(values, float)
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if known.size else (0, 1)
        margin = 0.03 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1
        low, high = low - margin, high + margin
        least = (high - low) / (steps + 0.5)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * each for each in (1, 2, 2.5, 5, 10) if power * each >= least)
        ticks = (step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)).tolist()
        ticks = [tick for tick in ticks if tick < 1 + step / 2 or not as_shares]
        labels = [f"{100 * tick:z.6g}%" if as_shares else _short(tick, step) for tick in ticks]
        return cls(title, low, high, dict(zip(ticks, labels, strict=True)))

    @classmethod
    def logarithmic(cls, title: str, values: Any, wanted: Sequence[float]) -> Self:
        """With those of the `wanted` ticks that do not collide with an earlier one."""
        low, high = min(values), max(values)
        span = math.log(high) - math.log(low) or 1
        ticks: list[float] = []
        for each in wanted:
            if all(abs(math.log(each) - math.log(tick)) > span / 10 for tick in ticks):
                ticks.append(each)
        margin, labels = math.exp(0.03 * span), {tick: amount(tick) for tick in sorted(ticks)}
        return cls(title, low / margin, high * margin, labels, is_log=True)

    def at(self, values: Any) -> Any:
        """How far along the axis, in percent. None becomes NaN."""
        scale: Any = np.log if self.is_log else np.asarray
        with np.errstate(divide="ignore", invalid="ignore"):
            own, low, high = (scale(np.array(v, float)) for v in (values, self.low, self.high))
            return np.round(100 * (own - low) / (high - low), 2)


@dataclass(frozen=True)
class Series:
    label: str  # for the legend, which leaves out an empty one
    x: Any
    y: Any
    colour: str = BLUE
    style: Literal["line", "dashed", "joined", "dots", "cloud"] = "line"  # "joined" has dots too
    band: Sequence[Sequence[float] | None] = ()  # an interval around each point


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: list[Series]
    mark: float | None = None  # an upright line here shows what is chosen

    def points(self, x: Any, y: Any) -> list[str]:
        """In SVG's coordinates from 0 to 100, without those that are unknown."""
        places = np.column_stack([self.x.at(x), 100 - self.y.at(y)])
        return [f"{a:g},{b:.4g}" for a, b in places[np.isfinite(places).all(axis=1)].tolist()]

    def outline(self, series: Series) -> list[str]:
        """Of its band: along one side, and back along the other."""
        low, high = np.array([each or (None, None) for each in series.band], float).T
        return self.points(series.x, low) + self.points(series.x, high)[::-1]


def _short(tick: float, step: float) -> str:
    for unit, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if tick and 1e12 > step >= 2.5 * unit / (1 if letter == "k" else 25):
            return f"{tick / unit:,.6g}{letter}"
    return f"{tick:z.10g}"
