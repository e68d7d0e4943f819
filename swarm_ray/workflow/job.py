"""The stages of a run, from the rows to the files in its folder."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray import rankings
from swarm_ray.assess import curve, design, findings
from swarm_ray.config import Settings
from swarm_ray.engine import Engine, Interrupted, Outcome
from swarm_ray.runs import folder as run_folder
from swarm_ray.runs import tables
from swarm_ray.runs.model import TrainingRows, save_model
from swarm_ray.selection import Plan, plan_searches
from swarm_ray.workflow import results
from swarm_ray.workflow.inputs import Inputs
from swarm_ray.workflow.listener import Stages
from swarm_ray.workflow.parts import Part, encode_parts
from swarm_ray.workflow.scoring import score_held_out

SEARCHING = "Searching"


@dataclass
class Job:
    source: str
    inputs: Inputs
    settings: Settings
    folder: Path
    engine: Engine
    stages: Stages
    parts: list[Part] = field(init=False)  # the final one first
    plans: list[Plan] = field(init=False)

    def carry_out(self) -> dict[str, Any]:
        with self.stages("Making features"):
            self.parts = encode_parts(self.inputs, self.settings, self.engine)
            self.stages.note([*self.parts[0].notes, *self.inputs.notes])
        with self.stages("Ranking"):
            problems = [part.problem(self.inputs.positive) for part in self.parts]
            self.plans = plan_searches(problems, self.settings, self.engine)
        outcomes: list[Any] = [None]
        try:
            with self.stages(SEARCHING):
                jobs = [plan.job for plan in self.plans]
                outcomes = self.engine.run(jobs, self.stages.listener.progress)
            with self.stages("Assessing"):
                selections, held_out = self._assess(outcomes)
                result = self._describe(outcomes[0], selections, held_out, "complete")
            self._save(result, outcomes[0], selections[0])
            return result
        except KeyboardInterrupt as stop:
            best = (stop.outcomes if isinstance(stop, Interrupted) else outcomes)[0]
            if best and not self._has_saved_as_much(best):
                selection = curve.as_found(best)
                result = self._describe(best, [selection], [], "interrupted")
                # A stopped job may have only seconds left, so the subset goes first.
                run_folder.write_json(self.folder / run_folder.RESULT, result)
                self._save(result, best, selection)
            raise

    def _assess(
        self, outcomes: list[Outcome]
    ) -> tuple[list[curve.Selection], list[dict[str, Any]]]:
        orders = [self._filter_ranking(part) for part in self.parts]
        evaluators = [partial(self.engine.evaluate, plan.job.objective) for plan in self.plans]
        keeps = [part.keep for part in self.parts]
        selections = list(map(curve.examine, outcomes, evaluators, orders, keeps))
        final = self.parts[0]
        self.stages.note(findings.giveaways(evaluators[0], orders[0], final.y, final.encoder.names))
        held_out = score_held_out(
            self.inputs, self.parts, selections, orders, self.settings, self.engine
        )
        return selections, held_out

    def _filter_ranking(self, part: Part) -> np.ndarray:
        name = rankings.filter_name(part.matrix)
        return rankings.rank(name, part.matrix, part.y, self.settings.seed)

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
        selections: list[curve.Selection],
        held_out: list[dict[str, Any]],
        status: str,
    ) -> dict[str, Any]:
        final, selection, classes = self.parts[0], selections[0], self.inputs.classes
        stable = results.describe_stability(self.parts[: len(selections)], selections)
        empty_share = results.empty_share(final, selection.chosen.features)
        self.stages.note(findings.empty_documents(empty_share))
        return {
            "format": run_folder.FORMAT,
            "status": status,
            "data": results.describe_data(self.inputs, final, self.source),
            "selected": final.names(selection.chosen.features),
            "search": results.describe_search(
                outcome, self.plans[0], self.settings, self.engine.backend
            ),
            "held_out": held_out[0] if held_out else None,
            "outer": held_out[1] if len(held_out) > 1 else None,
            "stability": stable,
            "features": results.describe_features(final, selection, classes, stable),
            "curve": results.describe_curve(final, selection),
            "empty_documents": empty_share,
            "notes": self.stages.notes,
            "seconds": self.stages.seconds,
            "versions": results.versions(),
        }

    def _save_tables(self, result: dict[str, Any], outcome: Outcome) -> None:
        train, settings = self.inputs.train, self.settings
        outer = design.outer_splits(settings, train.y, train.groups, settings.seed)
        tables.write_features(self.folder, result["features"])
        tables.write_history(self.folder, outcome.history)
        tables.write_folds(self.folder, len(train.y), self.plans[0].splits, outer)

    def _save_model(self, selection: curve.Selection) -> None:
        final, settings = self.parts[0], self.settings
        schema = final.schema
        rows = TrainingRows(schema, final.encoder, final.matrix, final.y, self.inputs.classes)
        subsets = [subset.features for subset in selection.curve]
        save_model(self.folder, rows, selection.chosen.features, subsets, settings, settings.seed)
