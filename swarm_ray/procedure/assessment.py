"""Held-out scores, their intervals and the baselines, from the predictions of every fold."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from swarm_ray.config.learners import CUSTOM_SCORE, LEARNERS
from swarm_ray.core import plan
from swarm_ray.procedure.intervals import (
    NEXT_STRETCH_WIDENING,
    ORDERED_WIDENING,
    OUTER_FOLD_WIDENING,
    Jackknife,
)
from swarm_ray.procedure.predictions import (
    ALL_FEATURES,
    COMPARED,
    FILTER,
    KEPT,
    SELECTED,
    SIZE,
    Tested,
)
from swarm_ray.resampling.samples import rows_for_a_score
from swarm_ray.tasks import Prediction, Target
from swarm_ray.tasks.target import joined

_FROM_0_TO_1 = re.compile(
    r".*accuracy|roc_auc.*|average_precision|concordance|(f1|precision|recall|jaccard).*"
)


@dataclass(frozen=True)
class TestedFold:
    """All that is kept of a fold with held-out rows."""

    selected: list[str]
    rows: np.ndarray  # positions in their file
    target: Target
    units: np.ndarray
    models: dict[str, Tested]

    def take(self, rows: np.ndarray) -> "TestedFold":
        """With only the selection's answers."""
        tested = self.models[SELECTED]
        models = {SELECTED: tested._replace(answer=tested.answer.take(rows))}
        own = {"rows": self.rows[rows], "units": self.units[rows], "models": models}
        return replace(self, target=self.target.take(rows), **own)


class Evidence:
    """The held-out rows of some folds, end to end, with each model's answers."""

    def __init__(
        self,
        method: str,
        folds: list[TestedFold],
        is_ordered: bool = False,
        has_probabilities: bool = False,  # of the selection's model, if it predicts classes
        jackknife_rows: int = plan.MOST_JACKKNIFE_ROWS,
    ) -> None:
        self._is_ordered, self._has_probabilities = is_ordered, has_probabilities
        self._jackknife_rows = jackknife_rows
        self.method, self.folds = method, folds
        self.target = joined([fold.target for fold in folds])
        self.task, self.y = self.target.task, self.target.y
        self.rows = np.concatenate([fold.rows for fold in folds])
        self.fold_of_row = np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds])
        self.n_rows = int(np.count_nonzero(np.diff(np.sort(self.rows)))) + 1
        self._rounds = len(self.rows) / self.n_rows  # how often each row was tested
        self.names = [name for name in folds[0].models if all(name in f.models for f in folds)]
        self.answer, self.replicates = cache(self._answer), cache(self._replicates)
        self._scores: dict[tuple[str, str], float] = {}

    def among(self, is_inside: np.ndarray) -> "Evidence":
        """Of the selection, on some of the rows."""
        masks = np.split(is_inside, np.cumsum([len(fold.rows) for fold in self.folds])[:-1])
        pairs = zip(self.folds, map(np.flatnonzero, masks), strict=True)
        folds = [fold.take(rows) for fold, rows in pairs if len(rows)]
        facts = self._is_ordered, self._has_probabilities, plan.MOST_JACKKNIFE_ROWS_OF_A_GROUP
        return Evidence(self.method, folds, *facts)

    @cached_property
    def jackknife(self) -> Jackknife:
        units = np.concatenate([fold.units for fold in self.folds])
        if units.min() == units.max():  # one site says nothing of others, but its rows do of it
            units = self.rows
        most_rows = rows_for_a_score(self.target.sampling_classes, self._jackknife_rows)
        widening = ORDERED_WIDENING if self._is_ordered else OUTER_FOLD_WIDENING
        return Jackknife(units, 1 if self.method == "test-file" else widening, most_rows)

    def _answer(self, name: str) -> Prediction:
        answers = [fold.models[name].answer for fold in self.folds]
        if len(answers) == 1:  # a copy of a long file's would be large
            return answers[0]
        return Prediction(*map(np.concatenate, zip(*answers, strict=True)))

    def size(self, name: str) -> float:
        return float(np.mean([fold.models[name].size for fold in self.folds]))

    def cost(self, name: str) -> float:
        return float(np.mean([fold.models[name].cost for fold in self.folds]))

    def score(self, metric: str, name: str, among: np.ndarray | None = None) -> float:
        """NaN where the metric is undefined."""
        if metric == CUSTOM_SCORE:
            by_fold = [fold.models[name].custom_score for fold in self.folds]
            return float(
                np.average(by_fold, weights=np.bincount(self.fold_of_row, self.target.weights))
            )
        if among is None:
            if (metric, name) not in self._scores:
                self._scores[metric, name] = self.score(metric, name, np.ones(len(self.y), bool))
            return self._scores[metric, name]
        parts = [np.flatnonzero(among)]
        if self.task.needs(metric) == "scores":
            # One area for each fold: the scores of different models are not on one scale.
            folds = np.split(parts[0], np.flatnonzero(np.diff(self.fold_of_row[parts[0]])) + 1)
            parts = [rows for rows in folds if self.task.can_be_ordered(self.y[rows])] or parts
        if not len(parts[0]):
            return np.nan
        targets, answer = list(map(self.target.take, parts)), self.answer(name)
        scores = [
            own.score(metric, answer.take(rows)) for own, rows in zip(targets, parts, strict=True)
        ]
        sizes = [own.row_weights.sum() for own in targets]
        return float(np.average(scores, weights=sizes) if len(parts) > 1 else scores[0])

    def _replicates(self, metric: str, name: str) -> np.ndarray:
        return np.array([self.score(metric, name, rows) for rows in self.jackknife.replicates()])

    def interval(self, metric: str, name: str) -> list[float] | None:
        if np.isnan(value := self.score(metric, name)):
            return None
        replicates, jackknife = self.replicates(metric, name), self.jackknife
        if self._is_ordered and self.method != "test-file":
            jackknife = jackknife.widened(NEXT_STRETCH_WIDENING)
        if _FROM_0_TO_1.fullmatch(metric):
            trials = self.task.n_trials(metric, self.y, self.answer(name).predicted)
            return jackknife.share_interval(value, replicates, trials / self._rounds)
        if (best := _errorless_score(metric)) is not None:
            low, high = jackknife.error_interval(best - value, best - replicates)
            return [best - high, best - low]
        low, high = jackknife.interval(value, replicates)
        return [low, min(high, 1.0) if value <= 1 else high]

    def lead(self, metric: str, other: str) -> list[float] | None:
        """The interval of the selection's lead over another model, on the same rows."""
        own, theirs = self.score(metric, COMPARED), self.score(metric, other)
        if np.isnan(own - theirs):
            return None
        owns, others = self.replicates(metric, COMPARED), self.replicates(metric, other)
        if (best := _errorless_score(metric)) is not None:
            errors, replicates = (best - own, best - theirs), (best - owns, best - others)
            return self.jackknife.saving_interval(*errors, *replicates)
        if metric == "average_precision":  # for a rare class, its spread grows with its size too
            return self.jackknife.saving_interval(theirs, own, others, owns)
        return self.jackknife.interval(own - theirs, owns - others)

    def figures(self, name: str) -> dict[str, float | None]:
        """The task's usual figures. Errors are positive here."""
        signed = {
            key: (metric, self.score(metric, name)) for key, metric in self.task.figures.items()
        }
        return {
            key: known(-value if metric.startswith("neg_") else value)
            for key, (metric, value) in signed.items()
        }

    def details(self, name: str) -> dict[str, Any]:
        return self.figures(name) | self.task.details(
            self.y, self.answer(name), self.target.weights
        )

    @property
    def _has_only_margins(self) -> bool:
        return bool(self.task.n_classes) and not self._has_probabilities

    def brier(self) -> float | None:
        if self._has_only_margins:
            return None
        return self.task.brier(self.y, self.answer(SELECTED), self.target.row_weights)

    def account(self) -> dict[str, Any]:
        """The selection's figures with their intervals, its details and its calibration."""
        intervals, calibration = {}, None
        for key, own in self.task.figures.items():
            ends = self.interval(own, SELECTED)
            intervals[key] = (ends and own.startswith("neg_") and [-ends[1], -ends[0]]) or ends
        if not self._has_only_margins:
            calibration = self.task.calibration(
                self.y, self.answer(SELECTED), self.target.row_weights
            )
        balanced = "balanced_accuracy"
        return {
            "interval": next(iter(intervals.values())),
            "intervals": intervals,
            **({"balanced_interval": intervals[balanced]} if balanced in intervals else {}),
            **self.details(SELECTED),
            "brier": self.brier(),
            "calibration": calibration,
        }


def usable_metric(evidence: Evidence, metric: str) -> str:
    """The task's default where this one is undefined, as an area is on rows of one class."""
    return evidence.task.default_scoring if np.isnan(evidence.score(metric, SELECTED)) else metric


def _errorless_score(metric: str) -> float | None:
    """For a metric that falls with the size of the errors, its value without any; else None."""
    return 1.0 if metric == "r2" else 0.0 if metric.startswith("neg_") else None


def assess(
    evidence: Evidence, scoring: str, metric: str, is_priced: bool = False
) -> dict[str, Any]:
    """`held_out` in a result. `scoring` is what the search used, and `metric` gives the verdict."""
    task, metric = evidence.task, usable_metric(evidence, metric)

    def brief(name: str) -> dict[str, Any]:
        return {
            "size": evidence.size(name),
            **({"cost": evidence.cost(name)} if is_priced else {}),
            "score": known(evidence.score(scoring, name)),
            "value": known(evidence.score(metric, name)),
            "value_interval": evidence.interval(metric, name),
            **evidence.figures(name),
        }

    baselines = [task.dummy_baseline, ALL_FEATURES, FILTER, task.sparse_baseline]
    baselines += [KEPT] if KEPT in evidence.names else []
    points = (name for name in evidence.names if name.startswith(SIZE))
    curve = {name.removeprefix(SIZE): brief(name) for name in points}
    summary: dict[str, Any] = {
        "method": evidence.method,
        "rows": evidence.n_rows,
        "splits": len(evidence.folds),
        "metric": metric,
        **brief(SELECTED),
        **evidence.account(),
        "baselines": {
            name: brief(name) | {"lead": evidence.lead(metric, name)} for name in baselines
        },
        **({"by_size": {}, "by_cost": curve} if is_priced else {"by_size": curve}),
    }
    if "balanced_interval" in summary:
        opinions = (name for name in LEARNERS if name in evidence.names)
        summary["classifiers"] = {name: evidence.details(name) for name in opinions}
    return summary


def known(value: float) -> float | None:
    """JSON has no NaN."""
    return value if np.isfinite(value) else None
