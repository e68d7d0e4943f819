"""One pass through the stages of a job: select, fit and test on each fold, then sum up."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.learners import Learner
from swarm_ray.learners.decision import Decider
from swarm_ray.predictor import CurveRows, Predictor
from swarm_ray.problem import Problem
from swarm_ray.procedure import findings, summary
from swarm_ray.procedure.assessment import Evidence, TestedFold
from swarm_ray.procedure.coefficients import add_coefficients
from swarm_ray.procedure.curve import SizeCurve, as_found, trace_curve
from swarm_ray.procedure.folds import Fold, Folds
from swarm_ray.procedure.periods import describe_periods
from swarm_ray.procedure.predictions import (
    COMPARED,
    SECOND_OPINIONS,
    SELECTED,
    SIZE,
    Comparison,
    Entry,
    baseline_entries,
    held_out_answers,
    predict_held_out,
)
from swarm_ray.procedure.ranking import filter_order
from swarm_ray.procedure.result import ModelSummary, Result, Summary
from swarm_ray.procedure.selection import SearchStopped, Selection, select_features
from swarm_ray.progress.listener import Stages

MAKING_FEATURES, FITTING, ASSESSING = "Making features", "Fitting", "Assessing"


@dataclass(frozen=True)
class Delivered:
    """What a fold delivers."""

    learner: Learner  # tuned on the selected features
    decider: Decider
    n_rows: int


@dataclass(frozen=True)
class _Finished:
    fold: Fold
    selection: Selection
    model: Delivered
    curve: SizeCurve
    filter_order: np.ndarray


def fit_model(
    learner: Learner, problem: Problem, settings: Settings, stand_ins: Sequence[Problem] = ()
) -> Delivered:
    """`stand_ins` are as `Selection.stand_ins` gives them."""
    tuned = learner.tuned(problem)
    tuned = tuned.recalibrated(stand_ins) if stand_ins else tuned
    decider = Decider.train(tuned, problem, settings, stand_ins=stand_ins)
    return Delivered(tuned, decider, problem.n_rows)


class Attempt:
    def __init__(
        self, source: str, folds: Folds, settings: Settings, engine: Engine, stages: Stages
    ) -> None:
        self._source, self.folds, self.settings = source, folds, settings
        self._engine, self._stages = engine, stages
        self._selection: Selection | None = None  # this and the next are the final fold's
        self._final: _Finished | None = None
        self._tested: list[TestedFold] = []

    def run(self, search_seconds: float = math.inf) -> Result:
        """`search_seconds` bounds the rankings and searches of all the folds together."""
        folds, sizes = chain([self.folds.final], self.folds.outer()), self.folds.wave_sizes()
        for size in sizes:
            self._work_on(islice(folds, size), search_seconds * size / sum(sizes))
            self._engine.release()
        return self._complete_result()

    def refit(self, whole: Folds) -> Result:
        """The result, with its model fitted on the rows of a larger job. The scores stay."""
        assert self._final
        with self._stages(FITTING):
            problem = whole.on_all_rows(whole.final, self._final.selection.features)
            shared = whole.learner, [(problem, ())], self.settings
            (model,) = self._engine.map(_fit, [0], shared, threads=whole.learner.releases_gil)
        self._final = replace(self._final, model=model)
        return self._complete_result()

    def _complete_result(self) -> Result:
        final = self._final
        assert final
        result = self._result(final.selection, final.curve, final.model, self._evidence())
        result.summary["status"] = "complete"
        return result

    def summary_so_far(self) -> Summary | None:
        """After Ctrl-C, and at once: the best subset, if there is one yet."""
        if (selection := self._selection) is None:
            return None
        return self._summary(selection, as_found(selection.outcome), None, [])

    def result_so_far(self) -> Result:
        selection, folds = self._selection, self.folds
        assert selection
        problem = folds.on_all_rows(folds.final, selection.features)
        model = (
            self._final.model if self._final else fit_model(folds.learner, problem, self.settings)
        )
        return self._result(selection, as_found(selection.outcome), model, [])

    def _work_on(self, wave: Iterable[Fold], search_seconds: float) -> None:
        """These folds side by side. The first wave begins with the final one."""
        stages, learner, engine = self._stages, self.folds.learner, self._engine
        with stages(MAKING_FEATURES):
            folds = list(wave)
        problems, until = [fold.problem for fold in folds], time.monotonic() + search_seconds
        try:
            selections = select_features(problems, learner, self.settings, engine, stages, until)
        except SearchStopped as stop:
            self._selection = self._selection or stop.first
            raise
        self._selection = self._selection or selections[0]
        with stages(FITTING):
            fits = [
                (self.folds.on_all_rows(fold, selection.features), selection.stand_ins())
                for fold, selection in zip(folds, selections, strict=True)
            ]
            shared = learner, fits, self.settings
            models = stages.map(
                engine, _fit, range(len(folds)), shared, threads=learner.releases_gil
            )
        with stages(ASSESSING):
            finished = list(map(self._finish, folds, selections, models))
            self._final = self._final or finished[0]
            self._test([each for each in finished if each.fold.held_out])

    def _finish(self, fold: Fold, selection: Selection, model: Delivered) -> _Finished:
        order = filter_order(fold.problem)
        evaluate = partial(self._engine.evaluate, selection.objective)
        curve = trace_curve(selection, evaluate, order)
        if fold is self.folds.final:
            self._stages.note(findings.leakage(selection, curve, evaluate, order, fold.names))
        return _Finished(fold, selection, model, curve, order)

    def _test(self, finished: list[_Finished]) -> None:
        comparisons = list(map(self._comparison, finished))
        answers = predict_held_out(comparisons, self.settings, self._engine, self._stages)
        for each, comparison, models in zip(finished, comparisons, answers, strict=True):
            chosen = each.selection.features
            models[SELECTED] = held_out_answers(each.model.decider, chosen, comparison)
            models.setdefault(COMPARED, models[SELECTED])
            for size in self._curve_sizes():
                if each.curve.at_most(size) is each.curve.chosen:
                    models[f"{SIZE}{size}"] = models[COMPARED]
            if (name := self.folds.learner.name) in SECOND_OPINIONS:
                models[name] = models[SELECTED]
            self._tested.append(each.fold.tested(each.fold.names(chosen), models))

    def _curve_sizes(self) -> list[int]:
        assert self._final
        return [len(subset.features) for subset in self._final.curve.subsets]

    def _comparison(self, finished: _Finished) -> Comparison:
        fold, chosen, tuned = finished.fold, finished.selection.features, finished.model.learner
        order, curve = finished.filter_order, finished.curve
        entries = baseline_entries(fold.problem, self.folds.learner, chosen, order, self.settings)
        if fold.is_sampled:
            entries.append(Entry(COMPARED, tuned, chosen, is_tuned=True))
        for size in self._curve_sizes():
            if (subset := curve.at_most(size)) and subset is not curve.chosen:
                entries.append(Entry(f"{SIZE}{size}", tuned, subset.features, is_tuned=True))
        assert fold.held_out
        test, truth = fold.test_matrix(), fold.held_out.labelled.target
        return Comparison(fold.problem, test, truth, chosen, tuned.is_calibrated, order, entries)

    def _evidence(self) -> list[Evidence]:
        """That of the test file, then that of the outer folds, of whichever there are."""
        inputs = self.folds.inputs
        on_file = int(inputs.test is not None)
        methods = {"test-file": self._tested[:on_file], self.folds.method: self._tested[on_file:]}
        is_ordered = self.folds.resampling.order is not None
        return [Evidence(name, own, is_ordered) for name, own in methods.items() if name and own]

    def _result(
        self, selection: Selection, curve: SizeCurve, model: Delivered, evidence: list[Evidence]
    ) -> Result:
        final, inputs = self.folds.final, self.folds.inputs
        with self._stages(ASSESSING):
            described = summary.describe_model(model.learner, model.decider, model.n_rows)
            described["min_recall"] = self.settings.min_recall
            described["min_precision"] = self.settings.min_precision
            whole = self._summary(selection, curve, described, evidence)
            tested = (inputs.test or inputs.train).dataset
            if held_out := whole["held_out"]:
                held_out["periods"] = describe_periods(evidence[0], held_out["metric"], tested)
        used = np.unique(np.concatenate([subset.features for subset in curve.subsets]))
        subsets = [np.searchsorted(used, subset.features) for subset in curve.subsets]
        mask, in_file = final.problem.matrix.mask, inputs.train.dataset.source_rows
        in_file = np.arange(len(inputs.train.target)) if in_file is None else in_file
        rows = in_file[final.rows]
        encoder = final.encoder.select(mask(selection.features))
        predictor = Predictor(inputs.train.dataset.schema, encoder, inputs.task, model.decider)
        add_coefficients(whole, predictor)
        return Result(
            whole,
            self.settings,
            selection.outcome.history,
            predictor,
            CurveRows(final.problem.select(used), final.encoder.select(mask(used)), subsets),
            rows,
            search_tests=[rows[test] for _, test in final.problem.splits],
            outer_tests=[in_file[test] for _, test in self.folds.splits],
            evidence=evidence[0] if evidence else None,
            tested_file=tested,
        )

    def _summary(
        self,
        selection: Selection,
        curve: SizeCurve,
        model: ModelSummary | None,
        evidence: list[Evidence],
    ) -> Summary:
        folds, final, dataset = self.folds, self.folds.final, self.folds.inputs.train.dataset
        held_out = [summary.describe_held_out(each, final.problem) for each in evidence]
        outer = [one.selected for each in evidence if each.method == "nested" for one in each.folds]
        stability = summary.describe_stability(outer, final.problem.matrix.n_features)
        empty_share = summary.empty_share(dataset, final.problem, selection.features)
        self._stages.note(findings.empty_documents(empty_share))
        return Summary(
            status="interrupted",
            data=summary.describe_data(folds.inputs, final, self._source),
            split={"kind": folds.resampling.kind, "reason": folds.resampling.reason},
            selected=final.names(selection.features),
            search=summary.describe_search(
                selection, folds.learner, self.settings, self._engine.backend
            ),
            model=model,
            held_out=held_out[0] if held_out else None,
            outer=held_out[1] if len(held_out) > 1 else None,
            stability=stability,
            features=summary.describe_features(dataset, final, curve, stability),
            filter_selected=final.names(self._final.filter_order[: len(curve.order)])
            if self._final
            else [],
            curve=summary.describe_curve(final, curve),
            empty_documents=empty_share,
            notes=self._stages.notes,
            seconds=self._stages.seconds,
            versions=summary.versions(),
        )


def _fit(
    shared: tuple[Learner, list[tuple[Problem, Sequence[Problem]]], Settings], at: int
) -> Delivered:
    learner, fits, settings = shared
    problem, stand_ins = fits[at]
    return fit_model(learner, problem, settings, stand_ins)
