"""Each feature's effect on the prediction, ready to draw on one shared scale."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarm_ray.explanations.dependence import Dependence, Values
from swarm_ray.features.columns import MOST_SHOWN_LEVELS
from swarm_ray.procedure.result import Result
from swarm_ray.report.chart import Axis, Chart, Series

_MOST_DRAWN = 60


class Effect(NamedTuple):
    title: str
    of_class: str | None
    scale: Axis
    chart: Chart | None  # of a number; a category has only the next
    means: dict[str, float]  # by the label of each value
    left_out: str  # which levels are not shown


def effects(run: Result, are_chances: bool) -> list[Effect]:
    """A text has a list of words instead, and a user's survival estimator gives no chances."""
    shown = [
        each
        for each in run.dependence
        if each.values.kind != "words" and np.isfinite(each.decided).all()
    ][:_MOST_DRAWN]
    means = [mean for each in shown for mean in each.decided[:, each.shown]]
    scale, levels = Axis.over("", means, are_chances, steps=4), run.predictor.schema.levels
    return [_effect(each, scale, levels.get(each.word, ())) for each in shown]


def _effect(dependence: Dependence, scale: Axis, levels: Sequence[str]) -> Effect:
    values, names, chart, left_out = dependence.values, dependence.task.names, None, ""
    means = dependence.decided[:, dependence.shown].tolist()
    if values.positions is not None:
        x, places = _axis_of(values)
        chart = Chart(x, scale, [Series("", places, means, style="joined")])
    elif not values.cycle and len(means) == MOST_SHOWN_LEVELS != len(levels):
        of_all = f" of {len(levels):,}" if len(levels) > len(means) else ""
        left_out = f"The {len(means)} commonest{of_all} levels."
    return Effect(
        f"{dependence.word}, by {values.cycle}" if values.cycle else dependence.word,
        names[dependence.shown] if names else None,
        scale,
        chart,
        dict(zip(values.labels, means, strict=True)),
        left_out,
    )


def _axis_of(values: Values) -> tuple[Axis, np.ndarray]:
    """With round ticks if the labels are numbers that are exact enough; dates label themselves."""
    positions, labels = values.positions, values.labels
    assert positions is not None
    with suppress(ValueError):
        numbers = np.array([label.replace(",", "") for label in labels], float)
        span = np.ptp(numbers)
        if span and np.allclose(numbers - numbers[0], positions * span, 0, span / 100):
            axis, are_whole = Axis.over("", numbers, steps=4), not (numbers % 1).any()
            ticks = {at: text for at, text in axis.ticks.items() if not (are_whole and at % 1)}
            return replace(axis, ticks=ticks if len(ticks) > 1 else axis.ticks), numbers
    middle = int(np.abs(positions - 0.5).argmin())
    marked = [0, middle, -1] if abs(positions[middle] - 0.5) < 0.1 else [0, -1]
    return Axis("", -0.1, 1.1, {positions[at]: labels[at] for at in marked}), positions
