"""Plots of the held-out predictions themselves: ROC, precision-recall, calibration, errors."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarm_ray.procedure.assessment import Evidence
from swarm_ray.procedure.predictions import ALL_FEATURES, SELECTED
from swarm_ray.report.plots import BLUE, GREEN, GREY, ORANGE, legend_above, new_axes

MOST_CLASSES = 6  # that get a curve each
_MOST_ROWS = 50_000  # more would not move a curve visibly
_MOST_POINTS = 500
_LEAST_IN_BIN = 5
_GRID = np.linspace(0, 1, 201)


class Curves(NamedTuple):
    """Of one model and class, at each point of a grid from 0 to 1."""

    label: str
    colour: str
    recall: np.ndarray  # at that false positive rate
    precision: np.ndarray  # at that recall


def threshold_curves(evidence: Evidence) -> list[Curves]:
    """Of two classes, for the selection and all features; of a few more, for each class."""
    task = evidence.task
    if task.n_classes > MOST_CLASSES:
        return []
    if task.positive is None:
        # A legend skips a label that begins with an underscore, hence the space.
        names = (f" {name[:13]}…" if len(name) > 14 else f" {name}" for name in task.names)
        lines = [(name, f"C{code}", SELECTED, code) for code, name in enumerate(names)]
    else:
        lines = [
            ("the selection", BLUE, SELECTED, task.positive),
            ("all features", GREEN, ALL_FEATURES, task.positive),
        ]
    return [
        Curves(label, colour, *np.mean(by_fold, axis=0))
        for label, colour, model, code in lines[: task.n_classes]
        if (by_fold := _by_fold(evidence, model, code))
    ]


def _by_fold(evidence: Evidence, model: str, code: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Apart, as the areas are taken: the scores of different folds' models are not on one scale."""
    from sklearn.metrics import roc_curve

    curves, sample = [], _sample(evidence, _MOST_ROWS)
    for fold in range(len(evidence.folds)):
        rows = sample[evidence.fold_of_row[sample] == fold]
        is_positive, weights = evidence.y[rows] == code, evidence.target.take(rows).row_weights
        if is_positive.all() or not is_positive.any():
            continue
        scores = evidence.answer(model).scores[rows, code]
        alarms, recall, _ = roc_curve(
            is_positive, scores, sample_weight=weights, drop_intermediate=False
        )
        first = np.searchsorted(recall, np.clip(_GRID, 1e-9, recall[-1]))
        found = recall[first] * weights[is_positive].sum()
        precision = found / (found + alarms[first] * weights[~is_positive].sum())
        curves.append((np.interp(_GRID, alarms, recall), precision))
    return curves


def roc(curves: list[Curves]) -> Figure:
    figure, axes = _unit_axes("False positive rate", "Recall (sensitivity)")
    for each in curves:
        axes.plot([0, *_GRID], [0, *each.recall], color=each.colour, label=each.label)
    axes.axline((0, 0), slope=1, color=GREY, ls=":", lw=1)
    legend_above(axes)
    return figure


def precision_recall(curves: list[Curves]) -> Figure:
    figure, axes = _unit_axes("Recall (sensitivity)", "Precision")
    for each in curves:
        axes.plot(_GRID, each.precision, color=each.colour, label=each.label)
    legend_above(axes)
    return figure


def calibration(evidence: Evidence) -> Figure:
    """Of two classes, for the positive one; of more, for each row's likeliest."""
    task, rows = evidence.task, _sample(evidence, _MOST_ROWS)
    scores, weights = evidence.answer(SELECTED).scores[rows], evidence.target.take(rows).row_weights
    codes = scores.argmax(axis=1) if task.positive is None else task.positive
    stated, happened = scores[np.arange(len(rows)), codes], evidence.y[rows] == codes
    count = 10 if evidence.n_rows >= 1000 else 5
    bins = np.searchsorted(np.arange(1, count) / count, stated)
    is_shown = np.bincount(bins) >= _LEAST_IN_BIN
    totals = np.bincount(bins, weights)[is_shown]
    x, y = (np.bincount(bins, weights * each)[is_shown] / totals for each in (stated, happened))
    figure, axes = _unit_axes("Predicted probability", "Observed share")
    axes.plot(x, y, "o-", color=BLUE, ms=4, label="the selection")
    axes.axline((0, 0), slope=1, color=GREY, ls=":", lw=1, label="perfect")
    legend_above(axes)
    return figure


def predicted_against_true(evidence: Evidence) -> Figure:
    rows = _sample(evidence, _MOST_POINTS)
    true, predicted = evidence.y[rows], evidence.answer(SELECTED).predicted[rows]
    figure, axes = new_axes("True", "Predicted")
    axes.plot(true, predicted, ".", color=BLUE, alpha=0.5, mew=0, ms=7, label="held-out rows")
    axes.axline((true[0], true[0]), slope=1, color=GREY, ls=":", lw=1, label="perfect")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    legend_above(axes)
    return figure


def risk_groups(groups: list[dict[str, Any]]) -> Figure:
    figure, axes = new_axes("Time", "Share without the event")
    labels = ["lowest risk", *[""] * (len(groups) - 2), "highest risk"]
    colours = np.linspace(to_rgb(BLUE), to_rgb(ORANGE), len(groups))
    for group, label, colour in zip(groups, labels, colours, strict=False):
        axes.step(group["times"], group["survival"], where="post", color=colour, label=label)
    axes.set(ylim=(-0.02, 1.02))
    legend_above(axes)
    return figure


def survival_calibration(groups: list[dict[str, Any]]) -> Figure:
    figure, axes = _unit_axes("Predicted chance", "Observed share")
    x, y = ([group[key] for group in groups] for key in ("predicted", "observed"))
    axes.plot(x, y, "o-", color=BLUE, ms=4, label="risk groups")
    axes.axline((0, 0), slope=1, color=GREY, ls=":", lw=1, label="perfect")
    legend_above(axes)
    return figure


def _unit_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = new_axes(x_label, y_label)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure, axes


def _sample(evidence: Evidence, count: int) -> np.ndarray:
    n_rows = len(evidence.y)
    return np.sort(np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False))
