"""The `held_out` part of a result, from the predictions of every contest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.assess.classes import class_scores, confusion
from swarm_ray.assess.contests import SECOND_OPINIONS, Predicted
from swarm_ray.assess.intervals import difference_interval, row_weights, share_interval
from swarm_ray.tasks.metrics import COUNT_METRICS, score_predictions

BASELINES = ("majority", "all_features", "filter", "l1_logistic")


@dataclass(frozen=True)
class Evidence:
    """The held-out rows of all contests. Each list has one entry a contest."""

    method: str
    classes: list[str]  # the training classes, then any that only the test file has
    truths: list[np.ndarray]
    units: list[np.ndarray]  # see intervals.py
    predictions: list[dict[str, Predicted]]
    n_rows: int  # distinct held-out rows

    def labels(self, contender: str) -> np.ndarray:
        return np.concatenate([contest[contender]["labels"] for contest in self.predictions])

    def size(self, contender: str) -> float:
        return float(np.mean([contest[contender]["size"] for contest in self.predictions]))

    def contenders(self) -> list[str]:
        first, *others = self.predictions
        return [name for name in first if all(name in contest for contest in others)]


def summarise(
    evidence: Evidence, skewed: bool, positive: int | None, scoring: str = "accuracy"
) -> dict[str, Any]:
    truth, units = np.concatenate(evidence.truths), np.concatenate(evidence.units)
    scores = {
        name: class_scores(truth, evidence.labels(name), evidence.classes)
        for name in evidence.contenders()
    }
    predicted = evidence.labels("selected")
    right = predicted == truth
    plain, balanced = row_weights(truth, False), row_weights(truth, True)

    def brief(name: str) -> dict[str, Any]:
        figures = {key: scores[name][key] for key in ("accuracy", "balanced_accuracy", "macro_f1")}
        return {"size": evidence.size(name), **figures}

    def lead_over(name: str) -> list[float]:
        other = evidence.labels(name) == truth
        return difference_interval(right, other, balanced if skewed else plain, units)

    return {
        "method": evidence.method,
        "rows": evidence.n_rows,
        "splits": len(evidence.truths),
        "size": evidence.size("selected"),
        "skewed": skewed,
        "interval": share_interval(right, plain, units),
        "balanced_interval": share_interval(right, balanced, units),
        **scores["selected"],
        "score": _own_score(scoring, truth, predicted, positive),
        **({} if positive is None else _detection(evidence, truth, predicted, positive)),
        "confusion": confusion(truth, predicted, len(evidence.classes)),
        "classifiers": {name: scores[name] for name in SECOND_OPINIONS if name in scores},
        "baselines": {name: {**brief(name), "lead": lead_over(name)} for name in BASELINES},
        "by_size": {
            name.removeprefix("size "): brief(name) for name in scores if name.startswith("size ")
        },
    }


def _own_score(
    scoring: str, truth: np.ndarray, predicted: np.ndarray, positive: int | None
) -> float | None:
    """The search's scoring, where predicted classes alone decide it."""
    if scoring not in COUNT_METRICS:
        return None
    return score_predictions(scoring, truth, predicted, positive=positive or 0)


def _detection(
    evidence: Evidence, truth: np.ndarray, predicted: np.ndarray, positive: int
) -> dict[str, Any]:
    # One area per contest: the scores of different models are not on one scale.
    areas = []
    for y, contest in zip(evidence.truths, evidence.predictions, strict=True):
        known, answer = y < 2, contest["selected"]
        if len(np.unique(y[known])) == 2 and answer["scores"].shape[1] == 2:
            labels, scores = answer["labels"][known], answer["scores"][known]
            areas.append(score_predictions("roc_auc", y[known], labels, scores))
    called, actual = predicted == positive, truth == positive
    return {
        "positive": evidence.classes[positive],
        "roc_auc": _mean(np.array(areas)),
        "sensitivity": _mean(called[actual]),
        "specificity": _mean(~called[~actual]),
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
