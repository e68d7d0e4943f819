"""Plots of a saved result. Each is a matplotlib figure, so a notebook can show or restyle it."""

import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.report import charts
from swarm_ray.report.chart import ORANGE, Chart

_MOST_LABELS = 25
_FORMATS = {"line": "-", "dashed": "--", "joined": "o-", "dots": "o", "cloud": "."}


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_svg_(self) -> str:
        return svg(self)


def new_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """Fixed margins: a layout engine would draw everything twice."""
    figure = Plot(figsize=(4.8, 3.4))
    axes = figure.add_axes((0.18, 0.14, 0.77, 0.73), xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    axes.yaxis.set_major_locator(MaxNLocator(5))
    return figure, axes


def svg(figure: Figure) -> str:
    """Text stays text, so the browser shapes it, right to left too."""
    stream = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with rc_context({"svg.fonttype": "none"}), ignoring_warnings():  # about missing glyphs
        figure.savefig(stream, format="svg", metadata=metadata)
    drawing = stream.getvalue()
    return drawing[drawing.index("<svg") :]


def size_curve(result: dict[str, Any]) -> Figure:
    """Score against size or cost, with its 95% band, all features and the chosen subset."""
    return _figure(charts.size_curve(result))


def periods(result: dict[str, Any]) -> Figure:
    """The held-out score of each period of a run with a time column."""
    if not (result["held_out"] or {}).get("periods"):
        raise ValueError("this run has no scores by period; they need a time column")
    return _figure(charts.periods(result))


def permutations(result: dict[str, Any]) -> Figure:
    """The held-out scores on shuffled targets, beside that on the true one."""
    if "permutations" not in (result["held_out"] or {}):
        raise ValueError("this run has no permutation test")
    return _figure(charts.permutations(result))


def convergence(history: list[dict[str, Any]], scoring: str = "score") -> Figure:
    """The search's own score against the subsets that it has asked for."""
    return _figure(charts.convergence(history, scoring))


def confusion(result: dict[str, Any]) -> Figure:
    """Where each true class's held-out rows went, as shares."""
    held_out = result["held_out"]
    if not held_out or not held_out.get("confusion"):
        raise ValueError("this run has no confusion matrix")
    counts = np.array(held_out["confusion"])
    figure = Plot(figsize=(5.6, 4.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Predicted class", ylabel="True class")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = (0.5, len(counts) + 0.5, len(counts) + 0.5, 0.5)  # classes count from 1
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, extent=edges))
    if len(counts) <= _MOST_LABELS:
        names, ticks = list(held_out["per_class"]), range(1, len(counts) + 1)
        axes.set_xticks(ticks, names, rotation=90, parse_math=False)
        axes.set_yticks(ticks, names, parse_math=False)
    return figure


def _figure(chart: Chart) -> Figure:
    figure, axes = new_axes(chart.x.title, chart.y.title)
    for each in chart.series:
        axes.plot(each.x, each.y, _FORMATS[each.style], color=each.colour, ms=4, label=each.label)
        if each.band:
            low, high = np.array([ends or (None, None) for ends in each.band], float).T
            axes.fill_between(each.x, low, high, color=each.colour, alpha=0.14)
    if chart.mark is not None:
        axes.axvline(chart.mark, color=ORANGE, lw=1.2, label="chosen")
    axes.set_xscale("log" if chart.x.is_log else "linear")
    for own, axis in (axes.xaxis, chart.x), (axes.yaxis, chart.y):
        own.set_ticks(list(axis.ticks), list(axis.ticks.values()))
        own.set_minor_locator(NullLocator())
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0)
    return figure
