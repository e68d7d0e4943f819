"""Things about the data that change how a score should be read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from swarm_ray.problem import Problem
from swarm_ray.procedure.curve import Evaluate
from swarm_ray.procedure.selection import Selection
from swarm_ray.tasks import Classification

_SUSPECTS = 10  # the best-ranked features are tried alone
_LEAKING = 0.03  # a feature alone leaves at most this share of a blind guess's errors
_MOST_NAMED = 5


def small_classes(problem: Problem) -> list[str]:
    if not isinstance(problem.task, Classification):
        return []
    classes, counts, n_folds = problem.task.names, np.bincount(problem.y), len(problem.splits)
    small = [f"{classes[code]!r} ({counts[code]})" for code in np.flatnonzero(counts < n_folds)]
    if not small:
        return []
    more = f" and {len(small) - _MOST_NAMED} more" if len(small) > _MOST_NAMED else ""
    return [
        f"Classes with fewer rows than the {n_folds} folds are missing from some folds, and "
        f"their scores are rough: {', '.join(small[:_MOST_NAMED])}{more}."
    ]


def shared_rows(train_keys: np.ndarray, test_keys: np.ndarray) -> list[str]:
    shared = int(np.isin(test_keys, train_keys).sum())
    if not shared:
        return []
    return [
        f"{shared:,} of the {len(test_keys):,} test rows are also in the training data, "
        "which can flatter the test score."
    ]


def leakage(
    selection: Selection, evaluate: Evaluate, ranking: np.ndarray, names: list[str]
) -> list[str]:
    suspects, level = ranking[:_SUSPECTS], selection.space.level
    if selection.space.min_features > 1:  # the user's pipeline may fail on one feature
        return []
    errors = 1 - level(evaluate(suspects[:, None] == np.arange(len(names))).score)
    blind_error = 1 - level(selection.problem.blind_score())
    found = suspects[(errors >= 0) & (errors <= _LEAKING * blind_error)][:_MOST_NAMED]
    if not len(found):
        return []
    return [
        f"{' or '.join(repr(names[feature]) for feature in found)} alone predicts the target "
        "almost perfectly. If a column would not be known at prediction time, "
        "leave it out with --ignore."
    ]


def empty_documents(share: float | None) -> list[str]:
    if not share:
        return []
    return [
        f"{share:.1%} of the training documents have none of the selected terms; such a "
        "document gets the commonest class among them."
    ]


def samples(summary: Mapping[str, Any], are_baselines_sampled: bool) -> list[str]:
    searched, fitted = summary["search"]["rows"], summary["model"]["rows"]
    if searched == fitted:
        return []
    note = (
        f"The search used a sample of {searched:,} rows, and close calls were settled on more. "
        f"The model is fitted on {fitted:,}."
    )
    if are_baselines_sampled and summary["held_out"]:
        note += (
            " The baselines, and the selection as it is compared with them, are fitted on a sample."
        )
    return [note]
