"""Plots of a saved result. Each is a matplotlib figure, so a notebook can show or restyle it."""

import io
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.report.metrics import Metric

BLUE, ORANGE, GREY, GREEN = "#1f5fa8", "#c8570f", "#6b7280", "#1b7f5c"
_MOST_LABELS = 25
_BASELINES: dict[str, dict[str, Any]] = {
    "all_features": {"label": "all features", "color": GREEN, "ls": "--"},
    "filter": {"label": "filter", "color": "#7c3aad", "marker": "s", "ls": "", "mfc": "none"},
    "l1_logistic": {"label": "L1 logistic", "color": "black", "marker": "x", "ls": ""},
    "lasso": {"label": "lasso", "color": "black", "marker": "x", "ls": ""},
    "kept": {"label": "kept alone", "color": GREY, "marker": "^", "ls": ""},
    "majority": {"label": "commonest class", "color": GREY, "ls": "-."},
    "mean": {"label": "a constant", "color": GREY, "ls": "-."},
    "cox_lasso": {"label": "Cox lasso", "color": "black", "marker": "x", "ls": ""},
    "chance": {"label": "chance", "color": GREY, "ls": "-."},
}


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_svg_(self) -> str:
        return str(svg(self))


def new_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """Fixed margins: a layout engine would draw everything twice."""
    figure = Plot(figsize=(4.8, 3.4))
    axes = figure.add_axes((0.18, 0.14, 0.77, 0.73), xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    axes.yaxis.set_major_locator(MaxNLocator(5))
    return figure, axes


def svg(figure: Figure) -> Markup:
    """Text stays text, so the browser shapes it, right to left too."""
    stream = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with rc_context({"svg.fonttype": "none"}), ignoring_warnings():  # about missing glyphs
        figure.savefig(stream, format="svg", metadata=metadata)
    drawing = stream.getvalue()
    return Markup(drawing[drawing.index("<svg") :])


def size_curve(result: dict[str, Any]) -> Figure:
    """Score against size or cost, with its 95% band, the baselines and the chosen subset."""
    curve, held_out, scoring = result["curve"], result["held_out"], result["search"]["scoring"]
    metric = Metric(held_out["metric"] if held_out else scoring)
    key = "cost" if "cost" in result else "size"
    figure, axes = _score_axes("Cost" if key == "cost" else "Features", metric)
    sizes, chosen = [point[key] for point in curve], result.get("cost", len(result["selected"]))
    if scoring == metric.key:
        scores = _plain(metric, [point["score"] for point in curve])
        axes.plot(sizes, scores, "o:", color=GREY, ms=3, label="search")
    if held_out:
        _draw_held_out_sizes(axes, held_out, metric, key)
    axes.axvline(chosen, color=ORANGE, lw=1.2, label="chosen")
    if key == "size":  # a cost may be 0, which a log axis cannot show
        axes.set_xscale("log")
        ticks = _spread_out(sizes, chosen)
        axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    legend_above(axes)
    return figure


def _draw_held_out_sizes(axes: Axes, held_out: dict[str, Any], metric: Metric, key: str) -> None:
    sizes, points = list(map(float, held_out[f"by_{key}"])), held_out[f"by_{key}"].values()
    scores = _plain(metric, [each["value"] for each in points])
    ends = _plain(metric, [each["value_interval"] or [None, None] for each in points])
    axes.plot(sizes, scores, "o-", color=BLUE, ms=4, label="held out")
    low, high = ends.reshape(-1, 2).T
    axes.fill_between(sizes, low, high, color=BLUE, alpha=0.14, lw=0)
    if len(sizes) == 1:  # a band needs two
        axes.vlines(sizes, low, high, color=BLUE, alpha=0.2, lw=12)
    for name, each in held_out["baselines"].items():
        score = _plain(metric, each["value"])
        if name == "all_features":
            axes.axhline(score, lw=1.2, **_BASELINES[name])
        elif each["size"]:  # a constant guess would squeeze the rest into a strip
            axes.plot(each[key], score, **_BASELINES[name])


def periods(result: dict[str, Any]) -> Figure:
    """The held-out score of each period of a run with a time column."""
    held_out = result["held_out"]
    if not held_out or not held_out.get("periods"):
        raise ValueError("this run has no scores by period; they need a time column")
    metric, spans = Metric(held_out["metric"]), held_out["periods"]
    figure, axes = _score_axes("Start of the period", metric)
    numbers = np.arange(len(spans))
    scores = _plain(metric, [each["value"] for each in spans])
    axes.plot(numbers, scores, "o-", color=BLUE, ms=4, label="the selection")
    for name in spans[0]["baselines"]:
        scores = _plain(metric, [each["baselines"][name] for each in spans])
        axes.plot(numbers, scores, lw=1.2, **_BASELINES[name])
    ticks = numbers[:: -(-len(spans) // 4)]
    axes.set_xticks(ticks, [spans[at]["start"].replace(" ", "\n") for at in ticks], fontsize=8)
    legend_above(axes)
    return figure


def permutations(result: dict[str, Any]) -> Figure:
    """The held-out scores on shuffled targets, beside that on the true one."""
    held_out = result["held_out"]
    if not held_out or "permutations" not in held_out:
        raise ValueError("this run has no permutation test")
    metric, test = Metric(held_out["metric"]), held_out["permutations"]
    figure, axes = new_axes(metric.title, "Runs")
    scores = _plain(metric, [test["observed"], *test["scores"]])
    counts, edges = np.histogram(scores[1:], 30, (scores.min(), scores.max()))
    axes.stairs(counts, edges, fill=True, color=GREY, alpha=0.6, label="shuffled targets")
    axes.axvline(scores[0], color=ORANGE, label="true target")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if metric.is_percentage:
        axes.xaxis.set_major_formatter(_as_percentage)
    legend_above(axes)
    return figure


def convergence(history: list[dict[str, Any]], scoring: str = "score") -> Figure:
    """The search's own score against the subsets that it has asked for."""
    metric = Metric(scoring)
    figure, axes = _score_axes("Evaluations", metric)
    axes.set_ylabel(f"Search {metric.name}")
    spent = [row["evaluations"] for row in history]
    marker = "o" if len(history) < 30 else ""
    for key, name, colour in (
        ("mean_score", "generation mean", GREY),
        ("best_score", "leading subset", BLUE),
    ):
        scores = _plain(metric, [row[key] for row in history])
        axes.plot(spent, scores, color=colour, marker=marker, ms=3, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend_above(axes)
    return figure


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


def legend_above(axes: Axes) -> None:
    """The labels may be the user's, so they are not read as formulas."""
    legend = axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.6,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _score_axes(x_label: str, metric: Metric) -> tuple[Figure, Axes]:
    figure, axes = new_axes(x_label, metric.title)
    if metric.is_percentage:
        axes.yaxis.set_major_formatter(_as_percentage)
    return figure, axes


def _as_percentage(share: float, _: float) -> str:
    return f"{round(100 * share, 6):g}%"


def _plain(metric: Metric, scores: Any) -> Any:
    """None becomes NaN, which is not drawn."""
    return metric.plain(np.array(scores, float))


def _spread_out(sizes: list[int], chosen: int) -> list[int]:
    """The chosen size, and those others whose labels do not collide on a log axis."""
    gap = np.log(sizes[-1] / sizes[0]) / 10
    ticks = [chosen]
    for size in sizes:
        if all(abs(np.log(size / tick)) > gap for tick in ticks):
            ticks.append(size)
    return sorted(ticks)
