"""The stages of a job, from its rows to its result."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.learners import Learner
from swarm_ray.learners.decision import Decider, positive_for_threshold
from swarm_ray.predictor import CurveRows, Predictor
from swarm_ray.problem import Problem
from swarm_ray.procedure import findings, summary
from swarm_ray.procedure.assessment import Evidence, TestedFold
from swarm_ray.procedure.curve import SizeCurve, as_found, trace_curve
from swarm_ray.procedure.folds import Fold, Folds
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.procedure.predictions import (
    SECOND_OPINIONS,
    SELECTED,
    SIZE,
    Comparison,
    Entry,
    baseline_entries,
    predict_held_out,
)
from swarm_ray.procedure.ranking import filter_order
from swarm_ray.procedure.result import Result, Summary
from swarm_ray.procedure.selection import SearchStopped, Selection, select_features
from swarm_ray.progress.listener import Stages

MAKING_FEATURES = "Making features"


@dataclass(frozen=True)
class _Examined:
    fold: Fold
    selection: Selection
    curve: SizeCurve
    filter_order: np.ndarray
    learner: Learner  # tuned on the selected features


class Procedure:
    """`estimator` is a scikit-learn object to use in place of the learner that settings name."""

    def __init__(
        self,
        source: str,
        inputs: Inputs,
        settings: Settings,
        engine: Engine,
        stages: Stages,
        estimator: Any = None,
    ) -> None:
        self._source, self._settings, self._engine, self._stages = source, settings, engine, stages
        with stages(MAKING_FEATURES):
            self._inputs = inputs = inputs.extracted(settings, engine.map)
            self._folds = Folds(inputs, settings, estimator)
        problem = self._folds.final.problem
        if settings.min_recall or settings.min_precision:
            positive_for_threshold(problem)
        stages.note([*inputs.train.dataset.notes, *findings.small_classes(problem), *inputs.notes])
        self._selection: Selection | None = None  # this and the next are the final fold's
        self._final: _Examined | None = None
        self._tested: list[TestedFold] = []

    def run(self) -> Result:
        folds = chain([self._folds.final], self._folds.outer())
        for size in self._folds.wave_sizes():
            self._work_on(islice(folds, size))
            self._engine.release()
        assert self._final
        return self._result(self._final.selection, self._final.curve, self._final.learner, True)

    def summary_so_far(self) -> Summary | None:
        """After Ctrl-C, and at once: the best subset, if there is one yet."""
        if (selection := self._selection) is None:
            return None
        return self._summary(selection, as_found(selection.outcome), None, [])

    def result_so_far(self) -> Result:
        selection = self._selection
        assert selection
        problem = self._folds.final.problem.select(selection.features)
        learner = self._folds.learner.tuned(problem)
        return self._result(selection, as_found(selection.outcome), learner, False)

    def _work_on(self, wave: Iterable[Fold]) -> None:
        """Search and assess these folds side by side. The first wave begins with the final one."""
        stages, learner = self._stages, self._folds.learner
        with stages(MAKING_FEATURES):
            folds = list(wave)
        problems, share = (
            [fold.problem for fold in folds],
            len(folds) / (1 + len(self._folds.splits)),
        )
        try:
            selections = select_features(
                problems, learner, self._settings, self._engine, stages, time_share=share
            )
        except SearchStopped as stop:
            self._selection = self._selection or stop.first
            raise
        self._selection = self._selection or selections[0]
        with stages("Assessing"):
            subsets = [each.problem.select(each.features) for each in selections]
            learners = [learner] * len(folds)
            if learner.has_candidates:
                learners = self._engine.map(
                    _tune, range(len(folds)), (learner, subsets), threads=True
                )
            examined = list(map(self._examine, folds, selections, learners))
            self._final = self._final or examined[0]
            self._test([each for each in examined if each.fold.held_out])

    def _examine(self, fold: Fold, selection: Selection, learner: Learner) -> _Examined:
        order = filter_order(selection.problem)
        evaluate = partial(self._engine.evaluate, selection.objective)
        if fold is self._folds.final:
            self._stages.note(findings.leakage(selection, evaluate, order, fold.encoder.names))
        return _Examined(fold, selection, trace_curve(selection, evaluate, order), order, learner)

    def _test(self, examined: list[_Examined]) -> None:
        comparisons = list(map(self._comparison, examined))
        answers = predict_held_out(comparisons, self._settings, self._engine)
        for each, models in zip(examined, answers, strict=True):
            if (name := self._folds.learner.name) in SECOND_OPINIONS:
                models[name] = models[SELECTED]
            self._tested.append(each.fold.tested(each.fold.names(each.selection.features), models))

    def _comparison(self, examined: _Examined) -> Comparison:
        fold, chosen, order = examined.fold, examined.selection.features, examined.filter_order
        assert self._final
        entries = [Entry(SELECTED, examined.learner, chosen, is_tuned=True)]
        entries += baseline_entries(
            fold.problem, self._folds.learner, chosen, order, self._settings
        )
        for size in (len(subset.features) for subset in self._final.curve.subsets):
            if subset := examined.curve.at_most(size):
                entries.append(Entry(f"{SIZE}{size}", examined.learner, subset.features, True))
        return Comparison(fold.problem, fold.test_matrix(), order, entries)

    def _evidence(self) -> list[Evidence]:
        """That of the test file, then that of the outer folds, of whichever there are."""
        on_file = int(self._inputs.test is not None)
        methods = {"test-file": self._tested[:on_file], self._folds.method: self._tested[on_file:]}
        task = self._inputs.task
        return [Evidence(task, method, own) for method, own in methods.items() if method and own]

    def _result(
        self, selection: Selection, curve: SizeCurve, learner: Learner, is_complete: bool
    ) -> Result:
        final, inputs = self._folds.final, self._inputs
        matrix, chosen = final.problem.matrix, selection.features
        with self._stages("Fitting"):
            decider = Decider.train(learner, final.problem.select(chosen), self._settings)
        evidence = self._evidence() if is_complete else []
        with self._stages("Assessing"):
            model = summary.describe_model(learner, decider)
            described = self._summary(selection, curve, model, evidence)
        described["status"] = "complete" if is_complete else "interrupted"
        used = np.unique(np.concatenate([subset.features for subset in curve.subsets]))
        subsets = [np.searchsorted(used, subset.features) for subset in curve.subsets]
        schema, tested = inputs.train.dataset.schema, (inputs.test or inputs.train).dataset
        ids = tested.ids if evidence else None
        return Result(
            described,
            self._settings,
            selection.outcome.history,
            Predictor(schema, final.encoder.select(matrix.mask(chosen)), inputs.task, decider),
            CurveRows(final.problem.select(used), final.encoder.select(matrix.mask(used)), subsets),
            self._folds.splits,
            evidence[0] if evidence else None,
            None if ids is None else (tested.id_name or "id", ids),
        )

    def _summary(
        self, selection: Selection, curve: SizeCurve, model: Any, evidence: list[Evidence]
    ) -> Summary:
        final, dataset = self._folds.final, self._inputs.train.dataset
        held_out = [summary.describe_held_out(each, final.problem) for each in evidence]
        outer = [
            fold.selected for each in evidence if each.method == "nested" for fold in each.folds
        ]
        stability = summary.describe_stability(outer, final.problem.matrix.n_features)
        empty_share = summary.empty_share(dataset, final.problem, selection.features)
        self._stages.note(findings.empty_documents(empty_share))
        resampling = self._folds.resampling
        return Summary(
            status="interrupted",
            data=summary.describe_data(dataset, final.problem, self._source),
            split={"kind": resampling.kind, "reason": resampling.reason},
            selected=final.names(selection.features),
            search=summary.describe_search(
                selection, self._folds.learner, self._settings, self._engine.backend
            ),
            model=model,
            held_out=held_out[0] if held_out else None,
            outer=held_out[1] if len(held_out) > 1 else None,
            stability=stability,
            features=summary.describe_features(dataset, final, curve, stability),
            curve=summary.describe_curve(final, curve),
            empty_documents=empty_share,
            notes=self._stages.notes,
            seconds=self._stages.seconds,
            versions=summary.versions(),
        )


def _tune(shared: tuple[Learner, list[Problem]], at: int) -> Learner:
    learner, problems = shared
    return learner.tuned(problems[at])
