"""The parts of a result's summary."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from swarm_ray import __version__
from swarm_ray.config import Settings
from swarm_ray.data import Dataset
from swarm_ray.learners import Learner
from swarm_ray.learners.decision import Decider
from swarm_ray.problem import Problem
from swarm_ray.procedure import stability
from swarm_ray.procedure.assessment import Evidence, assess
from swarm_ray.procedure.curve import SizeCurve
from swarm_ray.procedure.direction import direction_of_levels, direction_of_numbers
from swarm_ray.procedure.folds import Fold
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.procedure.result import (
    CurvePoint,
    DataSummary,
    FeatureSummary,
    ModelSummary,
    SearchSummary,
    StabilitySummary,
)
from swarm_ray.procedure.selection import Selection
from swarm_ray.rankings.columns import as_numbers

_WITH_SUBSTITUTES = 200  # the most important features; a longer list is not read one by one
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "ray")


def describe_data(inputs: Inputs, final: Fold, source: str) -> DataSummary:
    task, dataset = inputs.task, inputs.train.dataset
    return DataSummary(
        task=task.name,
        rows=dataset.n_rows,
        used_rows=len(final.fitted_on.rows),
        features=final.problem.matrix.n_features,
        classes=task.n_classes,
        target=dataset.schema.target,
        kind=dataset.schema.kind,
        source=source,
        class_counts=task.class_counts(inputs.train.target.y),
    )


def describe_search(
    selection: Selection, learner: Learner, settings: Settings, backend: str
) -> SearchSummary:
    outcome, objective = selection.outcome, selection.objective
    return SearchSummary(
        algorithm=settings.algorithm,
        backend=backend,
        evaluations=outcome.evaluations,
        rows=selection.problem.n_rows,
        score=outcome.chosen.score,
        seconds=outcome.seconds,
        scoring=selection.problem.metric_name,
        fold_scores=outcome.chosen.folds.tolist(),
        cache_hits=outcome.cache_hits,
        stop=outcome.stop,
        seed=settings.seed,
        classifier={"name": learner.name, "path": objective.path, **objective.learner.parameters},
    )


def describe_model(learner: Learner, decider: Decider, n_rows: int) -> ModelSummary:
    return ModelSummary(
        name=learner.name,
        parameters=learner.parameters,
        has_probabilities=decider.fitted.has_probabilities,
        threshold=decider.decision.threshold,
        rows=n_rows,
    )


def describe_held_out(evidence: Evidence, problem: Problem) -> dict[str, Any]:
    # Oversampled training rows look balanced, but the original rows that are tested are not.
    task, y = problem.task, problem.y if evidence.method == "test-file" else evidence.y
    # An interval needs a metric that can be worked out again on parts of the predictions.
    metric = problem.scoring if isinstance(problem.scoring, str) else task.headline_metric(y)
    described = assess(evidence, problem.metric_name, metric)
    return described | {"skewed": task.is_skewed(y)}


def describe_stability(outer: list[list[str]], n_features: int) -> StabilitySummary | None:
    """Of the features that were selected on each outer fold."""
    if len(outer) < 2:
        return None
    return StabilitySummary(
        index=stability.stability_index(outer, n_features),
        sizes=[len(names) for names in outer],
        frequencies=stability.frequencies(outer),
    )


def describe_features(
    dataset: Dataset, final: Fold, curve: SizeCurve, stable: StabilitySummary | None
) -> list[FeatureSummary]:
    """The selected features, most important first."""
    chosen, problem = curve.chosen.features, final.problem
    names, words = final.encoder.names, final.encoder.display_names
    close = stability.substitutes(problem.matrix, curve.order[:_WITH_SUBSTITUTES], chosen)
    numbers = as_numbers(problem.matrix.select(problem.matrix.mask(chosen)))
    directions = dict(zip(chosen.tolist(), direction_of_numbers(numbers, problem), strict=True))
    for feature in directions:
        if dataset.schema.features.get(names[feature]) == "category":
            directions[feature] = direction_of_levels(
                dataset.cells[names[feature]].take(final.rows), problem
            )
    return [
        FeatureSummary(
            feature=names[feature],
            word=words[feature],
            importance=curve.importance.get(feature),
            stability=stable and stable["frequencies"].get(names[feature], 0.0),
            points_to=directions[feature],
            substitutes={names[other]: round(r, 3) for other, r in close.get(feature, [])},
        )
        for feature in curve.order.tolist()
    ]


def describe_curve(final: Fold, curve: SizeCurve) -> list[CurvePoint]:
    return [
        CurvePoint(size=len(each.features), score=each.score, selected=final.names(each.features))
        for each in curve.subsets
    ]


def empty_share(dataset: Dataset, problem: Problem, chosen: np.ndarray) -> float | None:
    """The share of documents that have none of the selected terms."""
    if dataset.schema.kind != "text" or not problem.matrix.is_sparse:
        return None
    return float(np.mean(np.diff(problem.select(chosen).matrix.values.indptr) == 0))


def versions() -> dict[str, str]:
    own = {"swarm-ray": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
