"""One pass through the stages of a job: select, fit and test on each fold, beside the baselines."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.core.cost import DIGITS
from swarm_ray.engine import Engine
from swarm_ray.procedure import findings
from swarm_ray.procedure.assessment import Evidence, TestedFold
from swarm_ray.procedure.curve import SizeCurve, Subset, as_found, trace_curve
from swarm_ray.procedure.fitting import (
    FITTING,
    Delivered,
    FitRequest,
    fit_model,
    fit_models,
    select_and_fit,
)
from swarm_ray.procedure.folds import Fold, OuterFolds
from swarm_ray.procedure.predictions import (
    COMPARED,
    SELECTED,
    SIZE,
    Comparison,
    Entry,
    baseline_entries,
    predict_held_out,
)
from swarm_ray.procedure.ranking import filter_order
from swarm_ray.procedure.result import Result, Summary
from swarm_ray.procedure.selection import SearchStopped, Selection
from swarm_ray.procedure.summary import Draft
from swarm_ray.progress.listener import Stages

MAKING_FEATURES, ASSESSING = "Making features", "Assessing"


@dataclass(frozen=True)
class _Finished:
    fold: Fold
    selection: Selection
    delivered: Delivered
    curve: SizeCurve
    filter_order: np.ndarray


class Attempt:
    def __init__(
        self, source: str, folds: OuterFolds, settings: Settings, engine: Engine, stages: Stages
    ) -> None:
        self._source, self.folds, self.settings = source, folds, settings
        self._engine, self._stages = engine, stages
        self._selection: Selection | None = None  # this and the next are the final fold's
        self._final: _Finished | None = None
        self._tested: list[TestedFold] = []

    def run(self, search_seconds: float = math.inf) -> Result:
        """`search_seconds` bounds the rankings and searches of all the folds together."""
        folds, sizes = chain([self.folds.final], self.folds.outer()), self.folds.batch_sizes()
        for size in sizes:
            self._work_on(islice(folds, size), search_seconds * size / sum(sizes))
            self._engine.release()
        return self._complete_result()

    def refit(self, whole: OuterFolds) -> Result:
        """The result, with its model fitted on the rows of a larger job. The scores stay."""
        assert self._final
        with self._stages(FITTING):
            request = FitRequest.of(whole, whole.final, self._final.selection.features)
            (delivered,) = fit_models(
                whole.final_learner, [request], self.settings, self._engine, self._stages
            )
        self._final = replace(self._final, delivered=delivered)
        return self._complete_result()

    def summary_so_far(self) -> Summary | None:
        """After Ctrl-C, and at once: the best subset, if there is one yet."""
        return self._draft(self._selection).summary(None) if self._selection else None

    def result_so_far(self) -> Result:
        selection, folds = self._selection, self.folds
        assert selection
        if self._final:
            return self._draft(selection).result(self._final.delivered)
        request = FitRequest.of(folds, folds.final, selection.features)
        return self._draft(selection).result(fit_model(folds.final_learner, request, self.settings))

    def _complete_result(self) -> Result:
        final = self._final
        assert final
        with self._stages(ASSESSING):
            draft = self._draft(final.selection)
            draft = replace(draft, curve=final.curve, evidence=self._evidence(), is_complete=True)
            return draft.result(final.delivered)

    def _draft(self, selection: Selection) -> Draft:
        """Without the size curve or the held-out scores."""
        order = self._final.filter_order if self._final else np.empty(0, int)
        job = self._source, self.folds, self.settings, self._engine.backend, self._stages
        return Draft(*job, selection, as_found(selection), order)

    def _work_on(self, batch: Iterable[Fold], search_seconds: float) -> None:
        """These folds side by side. The first batch begins with the final one."""
        with self._stages(MAKING_FEATURES):
            folds = list(batch)
        tools = self.settings, self._engine, self._stages
        until = time.monotonic() + search_seconds
        try:
            fitted = select_and_fit(self.folds, folds, *tools, until, self._keep_first)
        except SearchStopped as stop:
            self._keep_first(stop.first)
            raise
        with self._stages(ASSESSING):
            finished = [self._finish(fold, *each) for fold, each in zip(folds, fitted, strict=True)]
            self._final = self._final or finished[0]
            self._test([each for each in finished if each.fold.held_out])

    def _keep_first(self, selection: Selection | None) -> None:
        self._selection = self._selection or selection

    def _finish(self, fold: Fold, selection: Selection, delivered: Delivered) -> _Finished:
        order = filter_order(fold.problem)
        evaluate = partial(self._engine.evaluate, selection.objective)
        curve = trace_curve(selection, evaluate, order)
        if fold is self.folds.final:
            curve = curve.thinned() if fold.problem.cost.is_priced else curve
            self._stages.note(findings.leakage(selection, curve, evaluate, order, fold.names))
        return _Finished(fold, selection, delivered, curve, order)

    def _test(self, finished: list[_Finished]) -> None:
        comparisons = list(map(self._comparison, finished))
        answers = predict_held_out(comparisons, self.settings, self._engine, self._stages)
        for each, comparison, models in zip(finished, comparisons, answers, strict=True):
            chosen = each.delivered.features
            tested = comparison.test.test(each.delivered.model, chosen)
            models[SELECTED] = tested._replace(cost=each.curve.chosen.cost)
            models.setdefault(COMPARED, models[SELECTED])
            for name, subset in self._curve_points(each.curve).items():
                if subset is each.curve.chosen:
                    models[name] = models[COMPARED]
            if (name := self.folds.final_learner.name) in self.settings.second_opinions:
                models[name] = models[SELECTED]
            self._tested.append(each.fold.tested(each.fold.names(chosen), models))

    def _curve_points(self, curve: SizeCurve) -> dict[str, Subset | None]:
        """What a fold's own curve offers at each cost of the final one."""
        assert self._final
        costs = (subset.cost for subset in self._final.curve.subsets)
        return {f"{SIZE}{cost:.{DIGITS}g}": curve.at_most(cost) for cost in costs}

    def _comparison(self, finished: _Finished) -> Comparison:
        fold, chosen, tuned = finished.fold, finished.selection.features, finished.delivered.learner
        order, curve = finished.filter_order, finished.curve
        learner = self.folds.final_learner
        entries = baseline_entries(fold.problem, learner, chosen, order, self.settings)
        if fold.is_sampled:
            entries.append(Entry(COMPARED, tuned, chosen, is_tuned=True))
        for name, subset in self._curve_points(curve).items():
            if subset and subset is not curve.chosen:
                entries.append(Entry(name, tuned, subset.features, is_tuned=True))
        return Comparison(
            fold.problem, fold.test_rows(), chosen, tuned.is_calibrated, order, entries
        )

    def _evidence(self) -> list[Evidence]:
        """That of the test file, then that of the outer folds, of whichever there are."""
        on_file = int(self.folds.inputs.test is not None)
        methods = {
            "test-file": self._tested[:on_file],
            self.folds.plan.assessment: self._tested[on_file:],
        }
        assert self._final
        is_ordered = self.folds.resampling.order is not None
        facts = is_ordered, self._final.delivered.model.fitted.has_probabilities
        return [Evidence(name, own, *facts) for name, own in methods.items() if name and own]
