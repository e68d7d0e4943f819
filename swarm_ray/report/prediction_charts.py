"""Charts of the held-out predictions themselves: ROC, precision against recall, and errors."""

from typing import NamedTuple

import numpy as np

from swarm_ray.procedure.assessment import Evidence
from swarm_ray.procedure.predictions import ALL_FEATURES, SELECTED
from swarm_ray.report.chart import BLUE, GREEN, GREY, Axis, Chart, Series
from swarm_ray.report.charts import against_diagonal

MOST_CLASSES = 6  # that get a curve each
_MOST_ROWS = 50_000  # more would not move a curve visibly
_MOST_POINTS = 500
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
        lines = [(name, f"C{code}", SELECTED, code) for code, name in enumerate(task.names)]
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


def roc(curves: list[Curves]) -> Chart:
    series = [Series(each.label, [0, *_GRID], [0, *each.recall], each.colour) for each in curves]
    guessing = Series("guessing", [0, 1], [0, 1], GREY, "dashed")
    return Chart(_shares("False positive rate"), _shares("Recall"), [*series, guessing])


def precision_recall(curves: list[Curves]) -> Chart:
    series = [Series(each.label, _GRID, each.precision, each.colour) for each in curves]
    return Chart(_shares("Recall"), _shares("Precision"), series)


def predicted_against_true(evidence: Evidence) -> Chart:
    rows = _sample(evidence, _MOST_POINTS)
    true, predicted = evidence.y[rows], evidence.answer(SELECTED).predicted[rows]
    return against_diagonal(Series("held-out rows", predicted, true, BLUE, "cloud"), "True")


def _shares(title: str) -> Axis:
    return Axis.over(title, [0, 1], as_shares=True, steps=4)


def _sample(evidence: Evidence, count: int) -> np.ndarray:
    n_rows = len(evidence.y)
    return np.sort(np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False))
