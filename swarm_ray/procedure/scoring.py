"""A delivered model's figures on new rows, beside those that its run claimed."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarm_ray.core import plan
from swarm_ray.core.cost import DIGITS
from swarm_ray.data import Dataset
from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.data.new import Outcomes, check_labels
from swarm_ray.errors import InputError, counted
from swarm_ray.features.wild import wild_targets
from swarm_ray.procedure.assessment import Evidence, TestedFold, known, usable_metric
from swarm_ray.procedure.folds import runs_of, units_of
from swarm_ray.procedure.groups import describe_groups
from swarm_ray.procedure.inputs import target_of
from swarm_ray.procedure.predictions import COMPARED, SELECTED, Tested
from swarm_ray.procedure.predictor import Predictor
from swarm_ray.tasks import Prediction

MOST_GROUPS = 1000
_BY_ROW = ("labels", "weights", "events", "exposures", "source_rows")  # as a `Dataset` has them
_OF_OTHER_MODELS = ("baselines", "by_size", "by_cost", "classifiers", "permutations")


class Scoring:
    """Keeps each labelled row's outcome and answer, or those of a random sample if they are many.

    `result` is the run's result.json.
    """

    def __init__(
        self, predictor: Predictor, result: Mapping[str, Any], source: str, by: str | None
    ) -> None:
        self._predictor, self._result, self._source, self._by = predictor, result, source, by
        self._parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self._groups, self._rng = new_coder(), np.random.default_rng(0)
        self._n_rows = self._n_labelled = 0
        self._share_kept = 1.0
        n_scores = predictor.task.loss.n_scores
        self._most_rows = min(plan.MOST_SCORED_ROWS, plan.MOST_KEPT_SCORES // n_scores)
        self.notes: list[str] = []

    def add(self, dataset: Dataset, outcomes: Outcomes | None, answer: Prediction | None) -> None:
        """`answer` is for all of the data set's rows, and for one unit of exposure."""
        start, self._n_rows = self._n_rows, self._n_rows + dataset.n_rows
        if outcomes is None or answer is None:
            return
        rows = outcomes.rows
        columns = outcomes._asdict() | answer.take(rows)._asdict()
        columns |= {"source_rows": start + rows, "units": units_of(dataset, start)[rows]}
        columns |= {"by": outcomes.by and self._group_codes(outcomes.by), "rows": None}
        columns["lots"] = self._rng.random(len(rows), np.float32)
        is_kept = columns["lots"] < self._share_kept
        for name, column in columns.items():
            if column is not None:
                self._parts[name].append(column[is_kept])
        self._n_labelled += len(rows)
        while sum(map(len, self._parts["lots"])) > self._most_rows:
            self._share_kept *= 0.75
            kept = [lots < self._share_kept for lots in self._parts["lots"]]
            for parts in self._parts.values():
                parts[:] = [part[own] for part, own in zip(parts, kept, strict=True)]

    def figures(self) -> dict[str, Any]:
        """The keys of `Scored` that are about the model's answers. Call it once, at the end."""
        task, claimed = self._predictor.task, self._claimed()
        metric = (self._result["held_out"] or {}).get("metric")
        if is_eventless := "events" in self._parts and not any(map(np.any, self._parts["events"])):
            self.notes.append(f"{self._source} has no events yet, so this is its drift alone.")
        elif 0 < self._n_labelled < self._n_rows:
            why = " or of weight 0" * bool(self._predictor.schema.column_with("weight"))
            left_out = counted(self._n_rows - self._n_labelled, "row")
            self.notes.append(f"Only the drift counts {left_out} without a label{why}.")
        if is_eventless or not self._n_labelled:
            empty = dict.fromkeys(["value", "value_interval", "interval", "brier", "calibration"])
            shared = {"rows": self._n_rows, "metric": metric or task.default_scoring, **empty}
            return shared | {"intervals": {}, "baselines": {}, "claimed": claimed, "by": []}
        evidence, groups = self._evidence()
        wanted = metric or task.headline_metric(evidence.y)
        metric, guess = usable_metric(evidence, wanted), task.dummy_baseline
        if metric != wanted:
            self.notes.append(f"These rows have no {wanted}, so they are judged by {metric}.")
            ends = claimed and claimed.get("intervals", {}).get(metric)
            claimed = claimed and claimed | {"value": claimed.get(metric), "value_interval": ends}
        baseline = {
            "size": 0,
            "value": known(evidence.score(metric, guess)),
            "value_interval": None,
        }
        return {
            "rows": evidence.n_rows,
            "metric": metric,
            "value": known(evidence.score(metric, SELECTED)),
            "value_interval": evidence.interval(metric, SELECTED),
            **evidence.account(),
            "baselines": {guess: baseline | {"lead": evidence.lead(metric, guess)}},
            "claimed": claimed,
            "by": describe_groups(evidence, metric, groups) if groups else [],
        }

    def _group_codes(self, groups: Cells) -> np.ndarray:
        codes = np.fromiter(map(self._groups.__getitem__, groups.values), np.int32)
        if len(self._groups) > MOST_GROUPS:
            raise InputError(
                f"--by {self._by!r} has over {MOST_GROUPS:,} values; "
                "name a column with fewer, such as a site or a month"
            )
        return codes[groups.codes]

    def _evidence(self) -> tuple[Evidence, Cells | None]:
        """With each row's group, if one was asked for."""
        predictor, schema = self._predictor, self._predictor.schema
        kept: dict[str, Any] = {
            name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)
        }
        n_kept = len(kept.pop("lots"))
        if n_kept < self._n_labelled:
            self.notes.append(
                f"The scores are of {n_kept:,} random rows of the {self._n_labelled:,}; "
                "the drift is of all."
            )
        by_row = {name: kept[name] for name in _BY_ROW if name in kept}
        truth = Dataset(schema, np.empty((n_kept, 0)), {}, {}, **by_row)
        if predictor.classes:
            self.notes += check_labels(self._source, Cells.of(kept["labels"]), schema)
        target = target_of(predictor.task, truth, self._source)
        slips, notes = wild_targets(truth, target)
        self.notes += notes
        target = target if truth.exposures is None else target.per(truth.exposures)
        rows = np.delete(np.arange(n_kept), slips) if len(slips) else slice(None)
        target, answer = (
            target.take(rows),
            Prediction(kept["predicted"][rows], kept["scores"][rows]),
        )
        models = dict.fromkeys([SELECTED, COMPARED], Tested(answer, len(predictor.encoder.names)))
        models[target.task.dummy_baseline] = Tested(target.dummy(len(target)), 0)
        is_in_runs = self._result["split"]["kind"] == "runs"
        units = runs_of(len(target)) if is_in_runs else kept["units"][rows]
        fold = TestedFold([], kept["source_rows"][rows], target, units, models)
        assert predictor.model
        has_probabilities = predictor.model.fitted.has_probabilities
        evidence = Evidence("test-file", [fold], has_probabilities=has_probabilities)
        return evidence, Cells(list(self._groups), kept["by"][rows]) if "by" in kept else None

    def _claimed(self) -> dict[str, Any] | None:
        held_out, selected = self._result["held_out"], set(self._predictor.encoder.names)
        if held_out is None:
            return None
        if selected == set(self._result["selected"]):
            return {key: each for key, each in held_out.items() if key not in _OF_OTHER_MODELS}
        point = next(each for each in self._result["curve"] if set(each["selected"]) == selected)
        by_cost = held_out.get("by_cost") or held_out["by_size"]
        return by_cost.get(f"{point.get('cost', point['size']):.{DIGITS}g}")
