"""Things about the data that change how a score should be read."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swarm_ray.errors import listed
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.curve import Evaluate, SizeCurve
from swarm_ray.procedure.selection import Selection

_SUSPECTS = 10  # so many of the selected features, and of the filter's, are tried alone
# The share of a constant guess's errors that a leak leaves at most: one feature, or several.
_LEAKING_ALONE, _LEAKING_TOGETHER = 0.03, 0.002
_ERRORS_TO_TELL = 150  # of a constant guess. On fewer, a search can reach a perfect score by luck
_LEAK_ADVICE = (
    "the target almost perfectly. If a column would not be known at prediction time, "
    "leave it out with --ignore."
)
_MOST_NAMED = 5


def small_classes(problem: Problem) -> list[str]:
    counts, n_folds = problem.task.class_counts(problem.y), len(problem.splits)
    small = [f"{name!r} ({count})" for name, count in counts.items() if count < n_folds]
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
    selection: Selection,
    curve: SizeCurve,
    evaluate: Evaluate,
    ranking: np.ndarray,
    names: Callable[[np.ndarray], list[str]],
) -> list[str]:
    """Names a feature, or some selected ones together, that all but give the target away."""
    problem, space = selection.problem, selection.space
    if callable(problem.metric):  # nothing says which of its values is perfect
        return []
    dummy_error = 1 - space.level(problem.dummy_score())

    def is_within(score: Any, share: float) -> Any:
        error = 1 - space.level(score)
        return (error >= 0) & (error <= share * dummy_error)

    suspects = np.union1d(curve.order[:_SUSPECTS], ranking[:_SUSPECTS])
    # A user's pipeline may fail on fewer than `min_features`.
    takes_one = space.min_features == 1 or selection.objective.learner.releases_gil
    # Trees would show much of a leak whatever is beside it, and are slow to try on each feature.
    may_leak = not space.is_noisy or is_within(curve.chosen.score, 5 * _LEAKING_ALONE)
    if may_leak and takes_one:
        # It may also fail without a kept feature, so each suspect is tried beside those.
        required = selection.required
        masks = suspects[:, None] == np.arange(space.n_features)
        masks[:, required] = True
        leaking = suspects[is_within(evaluate(masks).score, _LEAKING_ALONE)]
        if np.isin(leaking, required).any():
            return [f"What is kept, {listed(names(required))}, predicts {_LEAK_ADVICE}"]
        if found := names(leaking[:_MOST_NAMED]):
            how = "with the kept features" if len(required) else "alone"
            return [f"{' or '.join(map(repr, found))} {how} predicts {_LEAK_ADVICE}"]
    if problem.n_rows * dummy_error >= _ERRORS_TO_TELL:
        for subset in curve.subsets:
            if is_within(subset.score, _LEAKING_TOGETHER):
                return [f"Together, {listed(names(subset.features))} predict {_LEAK_ADVICE}"]
    return []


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
