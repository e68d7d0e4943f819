"""Fit the selection and its rivals on training rows, and predict the held-out ones."""

import hashlib
from dataclasses import dataclass

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.learners import fit_classifier
from swarm_ray.matrix import FeatureMatrix

SECOND_OPINIONS = ("knn", "svm")  # the PSO-LA paper assesses every subset with both
SECOND_OPINION_ROWS = 30_000  # above this, one fit of either can outlast the search

Predicted = dict[str, np.ndarray]  # "labels", "scores" and "size"


@dataclass(frozen=True)
class Contest:
    """One selection, with the rows that it was made on and rows that it never saw."""

    name: str
    train: FeatureMatrix
    y: np.ndarray
    test: FeatureMatrix
    # Feature indices by name: "selected", "filter" and "size N".
    subsets: dict[str, np.ndarray]


def run_contests(
    contests: list[Contest], settings: Settings, engine: Engine
) -> list[dict[str, Predicted]]:
    """Each contest's predictions, by contender."""
    entries = [
        (at, name) for at, contest in enumerate(contests) for name in _names(contest, settings)
    ]
    keys = [_key(contests[at], name) for at, name in entries]
    answers = engine.map(_predict, entries, shared=(contests, settings), keys=keys)
    results: list[dict[str, Predicted]] = [{} for _ in contests]
    for (at, name), answer in zip(entries, answers, strict=True):
        results[at][name] = answer
    for result in results:
        if settings.classifier in SECOND_OPINIONS:
            result[settings.classifier] = result["selected"]
    return results


def _names(contest: Contest, settings: Settings) -> list[str]:
    affordable = SECOND_OPINIONS if len(contest.y) <= SECOND_OPINION_ROWS else ()
    others = [name for name in affordable if name != settings.classifier]
    return [*contest.subsets, *others, "majority", "all_features", "l1_logistic"]


def _key(contest: Contest, name: str) -> str:
    """The subset is part of the key, because a resumed run with a larger budget may change it."""
    subset = contest.subsets.get(name, contest.subsets["selected"])
    digest = hashlib.sha256(subset.tobytes()).hexdigest()[:16]
    return f"held-out/{contest.name}/{name} {digest}"


def _predict(shared: tuple[list[Contest], Settings], entry: tuple[int, str]) -> Predicted:
    (contests, settings), (at, name) = shared, entry
    contest = contests[at]
    train, test, size = contest.train, contest.test, contest.train.n_features
    if name == "majority":
        labels = np.full(test.n_rows, np.bincount(contest.y).argmax())
        return {"labels": labels, "scores": np.empty(0), "size": np.array(0)}
    if name == "l1_logistic":
        from swarm_ray.learners.linear.l1 import l1_logistic_of_size

        wanted = len(contest.subsets["selected"])
        mask, classifier = l1_logistic_of_size(train, contest.y, wanted, settings.seed)
        size = int(mask.sum())
    else:
        if name in SECOND_OPINIONS:
            settings = settings.model_copy(update={"classifier": name})
        if name != "all_features":
            subset = contest.subsets.get(name, contest.subsets["selected"])
            mask = train.mask(subset)
            train, test, size = train.select(mask), test.select(mask), len(subset)
        classifier = fit_classifier(train, contest.y, settings, settings.seed)
    labels, scores = classifier.predict_with_scores(test.values)
    return {
        "labels": labels,
        "scores": scores if name == "selected" else np.empty(0),
        "size": np.array(size),
    }
