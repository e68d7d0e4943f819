"""The report's plots. Each returns a matplotlib figure, so a notebook can show or restyle it."""

import io
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from swarm_ray.report.verdict import metric_name

BLUE, ORANGE, GREY = "#1f5fa8", "#c8570f", "#6b7280"
_MOST_LABELS = 25


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_svg_(self) -> str:
        return str(svg(self))


def new_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """Fixed margins: a layout engine would draw everything twice."""
    figure = Plot(figsize=(4.8, 3.2))
    axes = figure.add_axes((0.15, 0.15, 0.82, 0.76), xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    axes.yaxis.set_major_locator(MaxNLocator(5))
    return figure, axes


def svg(figure: Figure) -> Markup:
    """Text stays text, so the browser shapes it, right to left too."""
    stream = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(stream, format="svg", metadata=metadata)
    drawing = stream.getvalue()
    return Markup(drawing[drawing.index("<svg") :])


def size_curve(result: dict[str, Any]) -> Figure:
    """Score against subset size, with the chosen size marked."""
    curve, held_out, scoring = result["curve"], result["held_out"], result["search"]["scoring"]
    metric = (held_out or {}).get("metric", "accuracy" if held_out else scoring)
    figure, axes = new_axes("Features", metric_name(metric).capitalize())
    sizes = [point["size"] for point in curve]
    if scoring == metric:
        scores = [point["score"] for point in curve]
        axes.plot(sizes, scores, "o:", color=GREY, ms=3, label="search")
    if held_out:
        by_size = held_out["by_size"].items()
        tested = {int(size): each.get("value", each.get(metric)) for size, each in by_size}
        axes.plot(list(tested), list(tested.values()), "o-", color=BLUE, ms=4, label="held out")
    axes.axvline(len(result["selected"]), color=ORANGE, lw=1.2, label="chosen")
    axes.set_xscale("log")
    ticks = _spread_out(sizes, len(result["selected"]))
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    legend_above(axes)
    return figure


def convergence(history: list[dict[str, Any]]) -> Figure:
    """The search's own score against the subsets that it has asked for."""
    figure, axes = new_axes("Evaluations", "Search score")
    spent = [row["evaluations"] for row in history]
    marker = "o" if len(history) < 30 else ""
    for key, name, colour in (
        ("mean_score", "generation mean", GREY),
        ("best_score", "leading subset", BLUE),
    ):
        scores = [row[key] for row in history]
        axes.plot(spent, scores, color=colour, marker=marker, ms=3, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend_above(axes)
    return figure


def confusion(result: dict[str, Any]) -> Figure:
    """Where each true class's held-out rows went, as shares."""
    held_out = result["held_out"]
    if not held_out or not held_out["confusion"]:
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


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderaxespad=0)


def _spread_out(sizes: list[int], chosen: int) -> list[int]:
    """The chosen size, and those others whose labels do not collide on a log axis."""
    gap = np.log(sizes[-1] / sizes[0]) / 10
    ticks = [chosen]
    for size in sizes:
        if all(abs(np.log(size / tick)) > gap for tick in ticks):
            ticks.append(size)
    return sorted(ticks)
