"""A whole job, from its rows to its result."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from swarm_ray.config import Settings
from swarm_ray.engine import Engine, OutOfTime
from swarm_ray.errors import InputError
from swarm_ray.learners import Learner
from swarm_ray.learners.decision import positive_for_threshold
from swarm_ray.procedure import findings
from swarm_ray.procedure.attempt import ASSESSING, MAKING_FEATURES, Attempt
from swarm_ray.procedure.features_of_model import with_model_effects
from swarm_ray.procedure.folds import OuterFolds
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.procedure.permutations import with_p_value
from swarm_ray.procedure.relevant import with_relevant
from swarm_ray.procedure.result import Result
from swarm_ray.procedure.time_limit import Schedule
from swarm_ray.progress.listener import Stages


class Procedure:
    """`learner` and `scorer` are the user's own, in place of what the settings name."""

    def __init__(
        self,
        source: str,
        inputs: Inputs,
        settings: Settings,
        engine: Engine,
        stages: Stages,
        learner: Learner | None = None,
        scorer: Any = None,
    ) -> None:
        self._source, self._settings, self._engine, self._stages = source, settings, engine, stages
        with stages(MAKING_FEATURES):
            inputs = inputs.extracted(settings, engine.map)
            self._folds = OuterFolds(inputs, settings, learner, scorer)
        problem = self._folds.final.problem
        if settings.min_recall or settings.min_precision:
            positive_for_threshold(problem)
        stages.note([*inputs.train.dataset.notes, *findings.small_classes(problem), *inputs.notes])
        stages.note(inputs.wild_notes(self._folds.final.encoder))
        self.attempt = Attempt(source, self._folds, settings, engine, stages)  # the latest

    def run(self) -> Result:
        """The selection, its model and its assessment."""
        if time_limit := self._settings.time_limit:
            result = self._run_until(self._stages.started + time_limit)
        else:
            result = self.attempt.run()
        if self.attempt.folds is self._folds:
            self._stages.note(findings.samples(result.summary, self._folds.final.is_sampled))
        try:
            with self._stages(ASSESSING):
                result = with_model_effects(result)
        except Exception as error:  # a user's estimator may fail on mixed rows; the result stands
            self._stages.note([f"The features have no importances or directions: {error}"])
        return self._with_notes(result)

    def with_evidence(self, result: Result) -> Result:
        """With what `relevant` and `permutations` ask for, as far as that is possible."""
        folds, settings = self.attempt.folds, self.attempt.settings
        for option, add in (("relevant", with_relevant), ("permutations", with_p_value)):
            try:
                if getattr(settings, option):
                    result = add(result, folds, settings, self._engine, self._stages)
            except InputError as error:
                self._stages.note([f"--{option} gave no answer: {error}."])
        return self._with_notes(result)

    def _with_notes(self, result: Result) -> Result:
        return result.updated(notes=list(self._stages.notes), seconds=dict(self._stages.seconds))

    def _run_until(self, end: float) -> Result:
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
        if step.folds.plan.rows < whole.plan.rows and not whole.inputs.test:
            with suppress(OutOfTime):  # a test file's score must be the delivered model's own
                result = self.attempt.refit(whole)
        if step.folds is not whole:
            result = result.updated(search=result.summary["search"] | {"stop": "time-limit"})
            stages.note([step.shortfall(whole, result)])
        return replace(result, settings=self._settings)
