"""A delivered model's figures on new rows, beside those that its run claimed, and their drift."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np

from swarm_ray.config.learners import CUSTOM_SCORE
from swarm_ray.core import plan
from swarm_ray.core.cost import DIGITS
from swarm_ray.data import Dataset
from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.data.new import Outcomes, check_labels
from swarm_ray.errors import InputError, counted
from swarm_ray.features.wild import WildCells, wild_cells, wild_notes, wild_targets
from swarm_ray.procedure.assessment import Evidence, TestedFold, known, usable_metric
from swarm_ray.procedure.drift import Drift
from swarm_ray.procedure.folds import runs_of, units_of
from swarm_ray.procedure.groups import describe_groups
from swarm_ray.procedure.inputs import target_of
from swarm_ray.procedure.predictions import COMPARED, SELECTED, Tested
from swarm_ray.procedure.predictor import Predictor
from swarm_ray.procedure.profiles import Profiles
from swarm_ray.procedure.result import GroupScores, Scored
from swarm_ray.tasks import Prediction, Target

MOST_GROUPS = 1000
_BY_ROW = ("labels", "weights", "events", "exposures", "source_rows")  # as a `Dataset` has them
_OF_OTHER_MODELS = ("baselines", "by_size", "by_cost", "classifiers", "permutations")
_Columns = dict[str, np.ndarray]


class _Sample:
    """The rows that are added; of more than `most_rows`, a random share."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows, self._share = most_rows, 1.0
        self._rng = np.random.default_rng(0)
        self._parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self._lots: list[np.ndarray] = []  # a row stays while its lot is below the share

    def add(self, source_rows: np.ndarray, **columns: np.ndarray | None) -> None:
        self._lots.append(self._rng.random(len(source_rows), np.float32))
        for name, column in {"source_rows": source_rows, **columns}.items():
            if column is not None:
                self._parts[name].append(column)
        self._thin(-1)
        while sum(map(len, self._lots)) > self._most_rows:
            self._share *= 0.75
            for batch in range(len(self._lots)):
                self._thin(batch)

    def _thin(self, batch: int) -> None:
        stays = self._lots[batch] < self._share
        for parts in (self._lots, *self._parts.values()):
            parts[batch] = parts[batch][stays]

    def columns(self) -> _Columns:
        """This empties the sample, so that its rows are not held twice."""
        return {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}


class Scoring:
    """Keeps each labelled row's outcome and answer, or those of a random sample if they are many.

    `result` is the run's result.json.
    """

    def __init__(
        self, predictor: Predictor, result: Mapping[str, Any], source: str, by: str | None
    ) -> None:
        self._predictor, self._result, self._source, self._by = predictor, result, source, by
        most_rows = plan.MOST_KEPT_SCORES // predictor.task.loss.n_scores
        self._sample = _Sample(min(plan.MOST_SCORED_ROWS, most_rows))
        self._groups = new_coder()
        self._is_in_runs = result["split"]["kind"] == "runs"
        self._n_rows = self._n_labelled = 0
        self._notes: list[str] = []

    def of(self, batches: Iterable[tuple[Dataset, Outcomes | None]], profiles: Profiles) -> Scored:
        """Call it once, with what `stream_with_outcomes` gives."""
        predictor, encoder = self._predictor, self._predictor.encoder
        drift, wild = Drift(encoder, predictor.schema, profiles), list[WildCells]()
        for dataset, outcomes in batches:
            wild += wild_cells(encoder, dataset)
            matrix = encoder.transform(dataset)
            drift.add(dataset, matrix)
            if outcomes is not None:
                self._keep(dataset, outcomes, predictor.answer(matrix))
            self._n_rows += dataset.n_rows
        scored = {
            "source": self._source,
            "selected": list(encoder.names),
            "size": len(encoder.names),
            "metrics": dict(predictor.task.figures),
            **self._figures(),
            "by_column": self._by,
            "drift": drift.by_feature(),
            "notes": dataset.notes + wild_notes(wild) + self._notes + drift.gross.notes(),
        }
        return cast(Scored, scored)

    def _keep(self, dataset: Dataset, outcomes: Outcomes, answer: Prediction) -> None:
        """`answer` is for all of the data set's rows, and for one unit of exposure."""
        rows = outcomes.rows
        assert dataset.source_rows is not None
        self._n_labelled += len(rows)
        self._sample.add(
            source_rows=dataset.source_rows[rows],
            labels=outcomes.labels,
            weights=outcomes.weights,
            events=outcomes.events,
            exposures=outcomes.exposures,
            predicted=answer.predicted[rows],
            scores=answer.scores[rows],
            units=units_of(dataset, self._n_rows)[rows],
            groups=None if outcomes.by is None else self._group_codes(outcomes.by),
        )

    def _figures(self) -> dict[str, Any]:
        """The keys of `Scored` that are about the model's answers."""
        task, claimed, kept = self._predictor.task, self._claimed(), self._sample.columns()
        metric = (self._result["held_out"] or {}).get("metric")
        if is_eventless := "events" in kept and not kept["events"].any():
            self._notes.append(f"{self._source} has no events yet, so this is its drift alone.")
        if is_eventless or not kept:
            empty = dict.fromkeys(["value", "value_interval", "interval", "brier", "calibration"])
            shared = {"rows": self._n_rows, "metric": metric or task.default_scoring, **empty}
            return shared | {"intervals": {}, "baselines": {}, "claimed": claimed, "by": []}
        self._note_rows_left_out(len(kept["labels"]))
        target, kept = self._target(kept)
        units = runs_of(len(target)) if self._is_in_runs else kept["units"]
        evidence = self._evidence(target, kept, units)
        wanted = metric or task.headline_metric(evidence.y)
        metric, guess = usable_metric(evidence, wanted), task.dummy_baseline
        if metric != wanted:
            self._notes.append(f"These rows have no {wanted}, so they are judged by {metric}.")
            ends = claimed and claimed.get("intervals", {}).get(metric)
            claimed = claimed and claimed | {"value": claimed.get(metric), "value_interval": ends}
        baseline = {
            "size": 0,
            "value": known(evidence.score(metric, guess)),
            "value_interval": None,
            "lead": evidence.lead(metric, guess),
        }
        scoring = self._result["search"]["scoring"]  # a user's own function is not saved
        return {
            "method": evidence.method,
            "rows": evidence.n_rows,
            "one_outcome": not np.ptp(evidence.y),
            "score": None if scoring == CUSTOM_SCORE else known(evidence.score(scoring, SELECTED)),
            "metric": metric,
            "value": known(evidence.score(metric, SELECTED)),
            "value_interval": evidence.interval(metric, SELECTED),
            **evidence.account(),
            "baselines": {guess: baseline},
            "claimed": claimed,
            "by": self._by_group(target, kept, metric) if "groups" in kept else [],
        }

    def _note_rows_left_out(self, n_kept: int) -> None:
        if self._n_labelled < self._n_rows:
            why = " or of weight 0" * bool(self._predictor.schema.column_with("weight"))
            left_out = counted(self._n_rows - self._n_labelled, "row")
            self._notes.append(f"Only the drift counts {left_out} without a label{why}.")
        if n_kept < self._n_labelled:
            self._notes.append(
                f"The scores are of {n_kept:,} random rows of the {self._n_labelled:,}; "
                "the drift is of all."
            )

    def _group_codes(self, groups: Cells) -> np.ndarray:
        codes = np.fromiter(map(self._groups.__getitem__, groups.values), np.int32)
        if len(self._groups) > MOST_GROUPS:
            raise InputError(
                f"--by {self._by!r} has over {MOST_GROUPS:,} values; "
                "name a column with fewer, such as a site or a month"
            )
        return codes[groups.codes]

    def _target(self, kept: _Columns) -> tuple[Target, _Columns]:
        """For one unit of exposure. Both lack the rows whose target is wild."""
        schema, n_rows = self._predictor.schema, len(kept["labels"])
        by_row: dict[str, Any] = {name: kept[name] for name in _BY_ROW if name in kept}
        truth = Dataset(schema, np.empty((n_rows, 0)), {}, {}, **by_row)
        if schema.classes:
            self._notes += check_labels(self._source, Cells.of(kept["labels"]), schema)
        target = target_of(self._predictor.task, truth, self._source)
        slips, notes = wild_targets(truth, target)
        self._notes += notes
        target = target if truth.exposures is None else target.per(truth.exposures)
        rows = np.delete(np.arange(n_rows), slips) if len(slips) else slice(None)
        return target.take(rows), {name: column[rows] for name, column in kept.items()}

    def _evidence(self, target: Target, kept: _Columns, units: np.ndarray) -> Evidence:
        model, answer = self._predictor.model, Prediction(kept["predicted"], kept["scores"])
        assert model
        own = Tested(answer, len(self._predictor.encoder.names))
        guess = Tested(target.dummy(len(target)), 0)
        models = {SELECTED: own, COMPARED: own, target.task.dummy_baseline: guess}
        fold = TestedFold([], kept["source_rows"], target, units, models)
        return Evidence("test-file", [fold], has_probabilities=model.fitted.has_probabilities)

    def _by_group(self, target: Target, kept: _Columns, metric: str) -> list[GroupScores]:
        codes, units = kept["groups"], kept["units"].copy()
        if self._is_in_runs:  # a month may lie within one or two of the whole file's runs
            for code in range(len(self._groups)):
                rows = np.flatnonzero(codes == code)
                units[rows] = runs_of(len(rows))
        groups = Cells(list(self._groups), codes)
        return describe_groups(self._evidence(target, kept, units), metric, groups)

    def _claimed(self) -> dict[str, Any] | None:
        held_out, selected = self._result["held_out"], set(self._predictor.encoder.names)
        if held_out is None:
            return None
        if selected == set(self._result["selected"]):
            return {key: each for key, each in held_out.items() if key not in _OF_OTHER_MODELS}
        point = next(each for each in self._result["curve"] if set(each["selected"]) == selected)
        by_cost = held_out.get("by_cost") or held_out["by_size"]
        return by_cost.get(f"{point.get('cost', point['size']):.{DIGITS}g}")
