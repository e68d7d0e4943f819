"""Mean progress against evaluations, as rows for a CSV file and as plots."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from swarm_ray.report.chart import Axis, Chart, Series
from swarm_ray.report.plots import new_axes
from swarm_ray.study.results import Results

# With one label for each row, the micro-averaged F1 is the accuracy.
_HELD_OUT = {"accuracy": "micro-F1", "macro_f1": "macro-F1", "r2": "R²", "rmse": "RMSE"}
_PAGE_COLOURS = 8


@dataclass(frozen=True)
class Progress:
    subject: str
    learner: str
    measure: str
    lines: dict[str, tuple[list[int], np.ndarray]]  # by algorithm: evaluations, mean over seeds

    @property
    def title(self) -> str:
        return f"{self.subject} ({self.learner})" if self.learner else self.subject

    @property
    def axis_title(self) -> str:
        return self.measure[0].upper() + self.measure[1:]


def charts(results: Results, subject: str, learner: str) -> Iterator[Progress]:
    groups = dict(results.groups(subject, learner))

    def chart(measure: str, key: str, assessor: str | None) -> Progress:
        lines = {}
        for algorithm, records in groups.items():
            curves = [
                (each["held_out"][assessor] if assessor else each)["curve"] for each in records
            ]
            lines[algorithm] = curves[0]["spent"], np.mean([curve[key] for curve in curves], axis=0)
        return Progress(subject, learner, measure, lines)

    if groups:
        yield chart("fitness", "fitness", None)
    for assessor in (
        results.assessed_with(subject, learner) if results.study.file.held_out_points else ()
    ):
        measured = next(iter(groups.values()))[0]["held_out"][assessor]["curve"]
        for key in filter(measured.__contains__, _HELD_OUT):
            yield chart(f"held-out {_HELD_OUT[key]} with {assessor}", key, assessor)


def for_page(chart: Progress, results: Results) -> Chart:
    series = []
    for name, (spent, means) in chart.lines.items():
        # By place in the study, so that an algorithm looks the same in every chart.
        turn, colour = divmod(results.algorithms.index(name), _PAGE_COLOURS)
        style: Any = ("line", "dashed", "joined")[turn % 3]
        series.append(Series(results.label(name), spent, means, f"C{colour}", style))
    values, title = np.concatenate([each.y for each in series]), chart.axis_title
    y = Axis.over(title, values)
    positive = values[np.isfinite(values) & (values > 0)]
    if results.study.file.functions and len(positive) and positive.max() > 100 * positive.min():
        low, high = np.log10([positive.min(), positive.max()])
        y = Axis.logarithmic(title, positive, (10 ** np.arange(np.ceil(low), high)).tolist())
    return Chart(Axis.over("Evaluations", np.concatenate([each.x for each in series])), y, series)


def plot(chart: Progress, results: Results) -> Figure:
    figure, axes = new_axes("Evaluations", chart.axis_title)
    # By place in the study, so that an algorithm looks the same in every plot.
    dashes = dict(zip(results.algorithms, cycle(["-", "--", "-.", ":"])))
    lines = [
        axes.plot(*line, dashes[name], color=f"C{results.algorithms.index(name)}")[0]
        for name, line in chart.lines.items()
    ]
    values = np.concatenate([means for _, means in chart.lines.values()])
    if results.study.file.functions and (values > 0).any():
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    _legend_below(figure, axes, lines, [results.label(name) for name in chart.lines])
    axes.set_title(chart.title, fontsize="medium", parse_math=False)
    return figure


def _legend_below(figure: Figure, axes: Axes, lines: list[Line2D], names: list[str]) -> None:
    """The figure grows to make room, so that no number of algorithms hides a curve."""
    columns = 3 if max(map(len, names)) <= 14 else 2
    (width, height), added = figure.get_size_inches(), 0.2 * math.ceil(len(names) / columns) + 0.2
    left, bottom, across, up = axes.get_position().bounds
    kept = height / (height + added)
    figure.set_size_inches(width, height + added)
    axes.set_position((left, 1 - kept + bottom * kept, across, up * kept))
    legend = figure.legend(
        lines, names, loc="lower center", ncols=columns, frameon=False, fontsize="small"
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
