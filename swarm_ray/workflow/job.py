"""The stages of a run, from the rows to the files in its folder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from swarm_ray import rankings
from swarm_ray.assess import curve, findings
from swarm_ray.config import Settings
from swarm_ray.engine import Engine, Interrupted, Outcome
from swarm_ray.selection import Plan, plan_searches
from swarm_ray.store import folder as run_folder
from swarm_ray.store import tables
from swarm_ray.store.model import TrainingRows, save_model
from swarm_ray.workflow import results
from swarm_ray.workflow.inputs import Inputs
from swarm_ray.workflow.listener import Stages
from swarm_ray.workflow.parts import Part, Parts
from swarm_ray.workflow.scoring import (
    Examined,
    Tested,
    outer_only,
    predict_held_out,
    score_held_out,
)

MAKING_FEATURES, SEARCHING = "Making features", "Searching"


@dataclass
class Job:
    source: str
    inputs: Inputs
    settings: Settings
    folder: Path
    engine: Engine
    stages: Stages
    parts: Parts = field(init=False)
    plan: Plan = field(init=False)  # this and the next two are the final part's
    outcome: Outcome | None = field(init=False, default=None)
    selection: curve.Selection = field(init=False)
    tested: list[Tested] = field(init=False, default_factory=list)

    def carry_out(self) -> dict[str, Any]:
        with self.stages(MAKING_FEATURES):
            self.parts = Parts(self.inputs, self.settings, self.engine)
            self.stages.note([*self.parts.notes, *self.inputs.notes])
        try:
            parts = chain([self.parts.final], self.parts.outer())
            for size in self.parts.wave_sizes(self.engine.memory_budget):
                self._work_on(islice(parts, size))
                self.engine.release()
            assert self.outcome
            result = self._describe(self.outcome, self.selection, self.tested, "complete")
            self._save(result, self.outcome, self.selection)
            return result
        except KeyboardInterrupt as stop:
            best = self.outcome or (stop.outcomes[0] if isinstance(stop, Interrupted) else None)
            if best and not self._has_saved_as_much(best):
                selection = curve.as_found(best)
                result = self._describe(best, selection, [], "interrupted")
                # A stopped job may have only seconds left, so the subset goes first.
                run_folder.write_json(self.folder / run_folder.RESULT, result)
                self._save(result, best, selection)
            raise

    def _work_on(self, wave: Iterable[Part]) -> None:
        """Search and assess these parts side by side."""
        with self.stages(MAKING_FEATURES):
            parts = list(wave)
        has_final = parts[0] is self.parts.final
        with self.stages("Ranking"):
            problems = [part.problem(self.inputs.positive) for part in parts]
            plans = plan_searches(problems, self.settings, self.engine)
            self.plan = plans[0] if has_final else self.plan
        with self.stages(SEARCHING):
            jobs, share = [plan.job for plan in plans], len(parts) / (1 + len(self.parts.splits))
            outcomes = self.engine.run(jobs, self.stages.listener.progress, share)
            self.outcome = self.outcome or outcomes[0]
        with self.stages("Assessing"):
            examined = list(map(self._examine, parts, plans, outcomes))
            self.selection = examined[0].selection if has_final else self.selection
            self.tested += predict_held_out(examined, self.selection, self.settings, self.engine)

    def _examine(self, part: Part, plan: Plan, outcome: Outcome) -> Examined:
        ranking = rankings.rank(rankings.filter_name(part.matrix), part.matrix, part.y)
        evaluate = partial(self.engine.evaluate, plan.job.objective)
        if part is self.parts.final:
            self.stages.note(findings.giveaways(evaluate, ranking, part.y, part.encoder.names))
        return Examined(part, curve.examine(outcome, evaluate, ranking, part.keep), ranking)

    def _has_saved_as_much(self, outcome: Outcome) -> bool:
        """A resumed run that is stopped while it catches up must not replace a later result."""
        if not (self.folder / run_folder.RESULT).exists():
            return False
        return run_folder.read_result(self.folder)["search"]["evaluations"] >= outcome.evaluations

    def _save(self, result: dict[str, Any], outcome: Outcome, selection: curve.Selection) -> None:
        with self.stages("Saving"):
            self._save_tables(result, outcome)
            self._save_model(selection)
        from swarm_ray.report.run import write_report

        write_report(self.folder, result, outcome.history)
        run_folder.write_json(self.folder / run_folder.RESULT, result)  # last: it vouches for all

    def _describe(
        self,
        outcome: Outcome,
        selection: curve.Selection,
        tested: list[Tested],
        status: str,
    ) -> dict[str, Any]:
        inputs, final = self.inputs, self.parts.final
        held_out = score_held_out(inputs, tested, self.settings)
        outer = [each.selected for each in outer_only(inputs, tested)]
        stable = results.describe_stability(outer, final.matrix.n_features)
        empty_share = results.empty_share(inputs, final, selection.chosen.features)
        self.stages.note(findings.empty_documents(empty_share))
        return {
            "format": run_folder.FORMAT,
            "status": status,
            "data": results.describe_data(inputs, final, self.source),
            "selected": final.names(selection.chosen.features),
            "search": results.describe_search(
                outcome, self.plan, self.settings, self.engine.backend
            ),
            "held_out": held_out[0] if held_out else None,
            "outer": held_out[1] if len(held_out) > 1 else None,
            "stability": stable,
            "features": results.describe_features(final, selection, inputs.classes, stable),
            "curve": results.describe_curve(final, selection),
            "empty_documents": empty_share,
            "notes": self.stages.notes,
            "seconds": self.stages.seconds,
            "versions": results.versions(),
        }

    def _save_tables(self, result: dict[str, Any], outcome: Outcome) -> None:
        tables.write_features(self.folder, result["features"])
        tables.write_history(self.folder, outcome.history)
        tables.write_folds(
            self.folder, len(self.inputs.train.y), self.plan.splits, self.parts.splits
        )

    def _save_model(self, selection: curve.Selection) -> None:
        final, settings = self.parts.final, self.settings
        schema = self.inputs.train.dataset.schema
        rows = TrainingRows(schema, final.encoder, final.matrix, final.y, self.inputs.classes)
        subsets = [subset.features for subset in selection.curve]
        save_model(self.folder, rows, selection.chosen.features, subsets, settings, settings.seed)
