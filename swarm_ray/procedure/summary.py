"""From what an attempt has found to its summary and its result."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, cast

import numpy as np

from swarm_ray import __version__
from swarm_ray.config import Settings
from swarm_ray.data import Dataset
from swarm_ray.learners import Learner
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure import findings, stability
from swarm_ray.procedure.assessment import Evidence, assess
from swarm_ray.procedure.coefficients import coefficients
from swarm_ray.procedure.curve import SizeCurve, with_costs
from swarm_ray.procedure.fitting import Delivered
from swarm_ray.procedure.folds import Fold, OuterFolds
from swarm_ray.procedure.groups import describe_own_groups
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.procedure.periods import describe_periods
from swarm_ray.procedure.predictions import filtered
from swarm_ray.procedure.predictor import CurveRows, Predictor
from swarm_ray.procedure.profiles import profile_features
from swarm_ray.procedure.result import (
    CurvePoint,
    DataSummary,
    FeatureSummary,
    HeldOutSummary,
    ModelSummary,
    PlanSummary,
    Result,
    SearchSummary,
    StabilitySummary,
    Summary,
)
from swarm_ray.procedure.selection import Selection
from swarm_ray.progress.listener import Stages

_WITH_SUBSTITUTES = 200  # the most important features; a longer list is not read one by one
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "ray")


@dataclass(frozen=True)
class Draft:
    """What is known of the final fold. An attempt that was stopped has no evidence."""

    source: str
    folds: OuterFolds
    settings: Settings
    backend: str
    stages: Stages
    selection: Selection
    curve: SizeCurve
    filter_order: np.ndarray
    evidence: Sequence[Evidence] = ()  # the headline's first
    is_complete: bool = False

    def summary(self, model: ModelSummary | None, by_feature: Mapping[str, Any] = {}) -> Summary:
        """`by_feature` has a linear model's coefficients."""
        folds, selection, curve = self.folds, self.selection, self.curve
        final, inputs = folds.final, folds.inputs
        held_out = [describe_held_out(each, final.problem, inputs) for each in self.evidence]
        outer = [each for each in self.evidence if each.method == "nested"]
        chosen = [fold.selected for each in outer for fold in each.folds]
        stable = describe_stability(chosen, final.problem.matrix.n_features)
        without_terms = empty_share(inputs.train.dataset, final.problem, selection.features)
        self.stages.note(findings.empty_documents(without_terms))
        summary = Summary(
            status="complete" if self.is_complete else "interrupted",
            data=describe_data(inputs, final, self.source),
            split={"kind": folds.resampling.kind, "reason": folds.resampling.reason},
            plan=describe_plan(folds, selection),
            selected=final.names(selection.features),
            search=describe_search(selection, folds.learner, self.settings, self.backend),
            model=model,
            held_out=held_out[0] if held_out else None,
            outer=held_out[1] if len(held_out) > 1 else None,
            stability=stable,
            features=describe_features(final, curve, stable, by_feature),
            filter_selected=final.names(filtered(final.problem, self.filter_order, curve.order)),
            curve=describe_curve(final, curve),
            empty_documents=without_terms,
            notes=list(self.stages.notes),
            seconds=dict(self.stages.seconds),
            versions=versions(),
        )
        return with_costs(summary, final.problem.cost, curve)

    def result(self, delivered: Delivered) -> Result:
        final, inputs, subsets = self.folds.final, self.folds.inputs, self.curve.subsets
        mask, dataset = final.problem.matrix.mask, inputs.train.dataset
        encoder = final.encoder.select(mask(delivered.features))
        used = np.unique(np.concatenate([subset.features for subset in subsets]))
        places = [np.searchsorted(used, subset.features) for subset in subsets]
        curve_rows = CurveRows(final.problem.select(used), final.encoder.select(mask(used)), places)
        profiles = profile_features(dataset, curve_rows.encoder, curve_rows.problem.matrix)
        predictor = Predictor(dataset.schema, encoder, inputs.task, delivered.model, profiles)
        formula = coefficients(predictor)
        described = describe_model(delivered, self.settings, formula.of_model)
        in_file = np.arange(dataset.n_rows) if dataset.source_rows is None else dataset.source_rows
        rows = in_file[final.rows]
        spelled = zip(final.encoder.names, final.encoder.display_names, strict=True)
        return Result(
            self.summary(described, formula.by_feature),
            self.settings,
            self.selection.outcome.history,
            predictor,
            curve_rows,
            rows,
            search_tests=[rows[test] for _, test in final.problem.splits],
            outer_tests=[in_file[test] for _, test in self.folds.splits],
            evidence=self.evidence[0] if self.evidence else None,
            tested_file=(inputs.test or inputs.train).dataset,
            words={name: word for name, word in spelled if name != word},
            score_weight=self.selection.space.score_weight,
            is_smoothed_by_loss=self.folds.learner.is_calibrated or not inputs.task.n_classes,
        )


def describe_data(inputs: Inputs, final: Fold, source: str) -> DataSummary:
    task, dataset = inputs.task, inputs.train.dataset
    described = DataSummary(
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
    return cast(DataSummary, described | task.describe(inputs.train.target.y))


def describe_plan(folds: OuterFolds, selection: Selection) -> PlanSummary:
    return PlanSummary(
        rows=len(folds.final.fitted_on.rows),
        encoded_rows=len(folds.final.rows),
        searched_rows=selection.problem.n_rows,
        search_folds=len(selection.problem.splits),
        trials=len(selection.space.trials),
        assessment=folds.plan.assessment,
        outer_splits=len(folds.splits),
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


def describe_model(delivered: Delivered, settings: Settings, formula: Any) -> ModelSummary:
    described = ModelSummary(
        name=delivered.learner.name,
        parameters=delivered.learner.parameters,
        has_probabilities=delivered.model.fitted.has_probabilities,
        threshold=delivered.model.decision.threshold,
        rows=delivered.n_rows,
        min_recall=settings.min_recall,
        min_precision=settings.min_precision,
    )
    return described | formula


def describe_held_out(evidence: Evidence, problem: Problem, inputs: Inputs) -> HeldOutSummary:
    # Oversampled training rows look balanced, but the original rows that are tested are not.
    task, y = problem.task, problem.y if evidence.method == "test-file" else evidence.y
    # An interval needs a metric that can be worked out again on parts of the predictions.
    metric = problem.scoring if isinstance(problem.scoring, str) else task.headline_metric(y)
    described = assess(evidence, problem.metric_name, metric, problem.cost.is_priced)
    tested = inputs.test if inputs.test and evidence.method == "test-file" else inputs.train
    periods = describe_periods(evidence, described["metric"], tested.dataset)
    by = describe_own_groups(evidence, described["metric"], tested.dataset)
    added = {"skewed": task.is_skewed(y), "periods": periods, "by": by}
    return cast(HeldOutSummary, described | added)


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
    final: Fold,
    curve: SizeCurve,
    stable: StabilitySummary | None,
    by_feature: Mapping[str, Any],
) -> list[FeatureSummary]:
    """The selected features, before the model is asked for their importances and directions."""
    chosen, problem = curve.chosen.features, final.problem
    names, words = final.encoder.names, final.encoder.display_names
    close = stability.substitutes(problem.matrix, curve.order[:_WITH_SUBSTITUTES], chosen)
    return [
        FeatureSummary(
            feature=names[feature],
            word=words[feature],
            importance=None,
            stability=stable and stable["frequencies"].get(names[feature], 0.0),
            points_to=None,
            substitutes={names[other]: round(r, 3) for other, r in close.get(feature, [])},
        )
        | by_feature.get(names[feature], {})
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
