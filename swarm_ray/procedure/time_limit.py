"""How much of a job fits in a time limit, judged from how long a smaller attempt took."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module

from swarm_ray.config import Settings
from swarm_ray.core import plan
from swarm_ray.procedure.attempt import ASSESSING
from swarm_ray.procedure.fitting import FITTING
from swarm_ray.procedure.folds import OuterFolds
from swarm_ray.procedure.result import Result

QUICK_ROWS, QUICK_EVALUATIONS = 2000, 30
SLOW_IMPORTS = ("sklearn.linear_model", "sklearn.metrics", "jinja2")
SAVING_SECONDS = 0.6  # for summing up and writing the run folder, beside this share of the limit:
SAVING_SHARE = 0.04


@dataclass(frozen=True)
class Step:
    folds: OuterFolds
    settings: Settings
    search_seconds: float

    def shortfall(self, whole: OuterFolds, result: Result) -> str:
        """What this step lacks, as a note."""
        lacks, model = [], result.summary["model"]
        if (n_rows := len(self.folds.final.fitted_on.rows)) < whole.plan.rows:
            lacks.append(f"used {n_rows:,} of the {whole.plan.rows:,} rows")
        if self.folds.plan.assessment != whole.plan.assessment:
            lacks.append("took one hold-out in place of outer folds")
        note = (
            f"To keep to the time limit, the job {' and '.join(lacks) or 'searched only briefly'}."
        )
        if model and model["rows"] > n_rows:
            note += " The model was then fitted on all the rows, so it may beat its score."
        return note


class Schedule:
    """Gives ever larger attempts, each the largest that is expected to end in time."""

    def __init__(self, whole: OuterFolds, settings: Settings, end: float) -> None:
        self._whole, self._settings = whole, settings
        self.end = end - SAVING_SECONDS - SAVING_SHARE * (settings.time_limit or 0)
        for library in SLOW_IMPORTS:  # or the quick attempt would seem slow, and saving be late
            import_module(library)
        self._holdout = replace(whole.plan, assessment=whole.plan.assessment and "holdout")
        self._last: tuple[Step, float, dict[str, float]] | None = None

    def record(self, step: Step, seconds: float, by_stage: dict[str, float]) -> None:
        self._last = step, seconds, by_stage

    def next_step(self) -> Step | None:
        whole, left = self._whole, self.end - time.monotonic()
        if self._last is None:
            return self._quick_step(left)
        last, seconds, by_stage = self._last
        if last.folds is whole or left <= 0:
            return None
        # An estimate from the quick attempt is rough, so it must leave time for one more.
        allowed = left * (0.95 if last.settings is self._settings else 0.5)
        for smaller in self._plans(last):
            n_splits = len(whole.splits) if smaller.assessment == whole.plan.assessment else 1
            more_folds = (1 + n_splits) / (1 + len(last.folds.splits))
            # Only the fits take all the rows. The other stages soon go over to samples.
            fitting = by_stage[FITTING] * more_folds * smaller.rows / last.folds.plan.rows
            growth = more_folds * _sampled(smaller.rows) / _sampled(last.folds.plan.rows)
            if fitting + growth * (seconds - by_stage[FITTING]) < allowed:
                after_search = 1.2 * (fitting + growth * by_stage[ASSESSING])
                if smaller == whole.plan:
                    return Step(whole, self._settings, min(0.85 * left, left - after_search))
                folds = whole.with_plan(smaller, f"{smaller.rows}/")
                return Step(folds, self._settings, max(allowed - after_search, allowed / 3))
        return None

    def _quick_step(self, left: float) -> Step:
        settings, rows = self._settings, min(self._holdout.rows, QUICK_ROWS)
        brief = {
            "evaluations": min(settings.evaluations or math.inf, QUICK_EVALUATIONS),
            "guided": settings.guided.model_copy(update={"trials": 0, "moves": 0}),
        }
        folds = self._whole.with_plan(replace(self._holdout, rows=rows), "quick/")
        return Step(folds, settings.model_copy(update=brief), left / 2)

    def _plans(self, last: Step) -> Iterator[plan.Plan]:
        """From that of the whole job, down to the least that would gain on `last`."""
        yield self._whole.plan
        rows = self._holdout.rows
        while rows >= last.folds.plan.rows * (1.5 if last.settings is self._settings else 1):
            yield replace(self._holdout, rows=rows)
            rows = int(0.7 * rows)


def _sampled(n_rows: int) -> float:
    """Roughly the work, beside the fits, that so many rows make."""
    searched = min(n_rows, plan.MOST_SEARCHED_ROWS / 2)
    return searched + min(n_rows, plan.MOST_ENCODED_ROWS) / 5 + QUICK_ROWS / 2
