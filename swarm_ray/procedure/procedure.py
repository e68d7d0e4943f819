"""A whole job, from its rows to its result."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from swarm_ray.config import Settings
from swarm_ray.engine import Engine, OutOfTime
from swarm_ray.learners.decision import positive_for_threshold
from swarm_ray.procedure import findings
from swarm_ray.procedure.attempt import MAKING_FEATURES, Attempt
from swarm_ray.procedure.folds import Folds
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.procedure.permutations import add_p_value
from swarm_ray.procedure.relevant import add_relevant
from swarm_ray.procedure.result import Result
from swarm_ray.procedure.time_limit import Schedule
from swarm_ray.progress.listener import Stages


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
            inputs = inputs.extracted(settings, engine.map)
            self._folds = Folds(inputs, settings, estimator)
        problem = self._folds.final.problem
        if settings.min_recall or settings.min_precision:
            positive_for_threshold(problem)
        stages.note([*inputs.train.dataset.notes, *findings.small_classes(problem), *inputs.notes])
        self.attempt = Attempt(source, self._folds, settings, engine, stages)  # the latest

    def run(self) -> Result:
        settings, folds = self._settings, self._folds
        if settings.time_limit:
            result, folds, settings = self._run_until(self._stages.started + settings.time_limit)
        else:
            result = self.attempt.run()
        if folds is self._folds:
            self._stages.note(findings.samples(result.summary, folds.final.is_sampled))
        if settings.relevant:
            add_relevant(result, folds, settings, self._engine, self._stages)
        if settings.permutations:
            add_p_value(result, folds, settings, self._engine, self._stages)
        return result

    def _run_until(self, end: float) -> tuple[Result, Folds, Settings]:
        """A quick attempt comes first, so that a result is at hand if a larger one overruns."""
        whole, engine, stages = self._folds, self._engine, self._stages
        schedule, finished = Schedule(whole, self._settings, end), None
        with suppress(OutOfTime):
            while step := schedule.next_step():
                before, started = Counter(stages.seconds), time.monotonic()
                self.attempt = Attempt(self._source, step.folds, step.settings, engine, stages)
                finished = self.attempt.run(step.search_seconds), step, self.attempt
                spent = {name: took - before[name] for name, took in stages.seconds.items()}
                schedule.record(step, time.monotonic() - started, spent)
                engine.deadline = schedule.end
        assert finished
        result, step, self.attempt = finished
        if step.folds.most_rows < whole.most_rows and not whole.inputs.test:
            with suppress(OutOfTime):  # a test file's score must be the delivered model's own
                result = self.attempt.refit(whole)
        if step.folds is not whole:
            result.summary["search"]["stop"] = "time-limit"
            stages.note([step.shortfall(whole, result)])
        return replace(result, settings=self._settings), step.folds, step.settings
