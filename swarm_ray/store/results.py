"""A result, as the files of a run folder."""

from pathlib import Path

import numpy as np

from swarm_ray.files.atomic import replacing, write_atomically
from swarm_ray.files.spreadsheet import write_csv
from swarm_ray.procedure.assessment import Evidence
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.procedure.predictor import for_exposures
from swarm_ray.procedure.result import Result
from swarm_ray.procedure.scorecard import scorecard
from swarm_ray.store import tables
from swarm_ray.store.folder import RELEVANT, REPORT, RESULT, SCORECARD, write_json
from swarm_ray.store.model import save_model


def write_result(folder: Path, result: Result, report: str) -> None:
    """They all change together, so no crash leaves one result beside another's model."""
    with replacing(folder) as staging:
        tables.write_features(staging, result.summary["features"], result.predictor.classes)
        tables.write_history(staging, result.history)
        tables.write_folds(staging, result.rows, result.search_tests, result.outer_tests)
        if "relevant" in result.summary:
            tables.write_relevant(staging, result.summary["relevant"])
        if evidence := result.evidence:
            tables.write_held_out(staging, _held_out_columns(result, evidence))
        if card := scorecard(result.predictor):
            write_csv(staging / SCORECARD, *card)
        save_model(staging, result.predictor, result.curve_rows, result.settings, result.summary)
        write_atomically(staging / REPORT, report.encode())
        write_json(staging / RESULT, result.summary)
    if "relevant" not in result.summary:  # an earlier result of this folder may have had a list
        (folder / RELEVANT).unlink(missing_ok=True)


def _held_out_columns(result: Result, evidence: Evidence) -> list[tuple[str, np.ndarray]]:
    predictor, dataset = result.predictor, result.tested_file
    tested = dataset.take(evidence.rows)
    ids, rows = tested.ids, tested.source_rows
    assert rows is not None and tested.labels is not None
    return [
        *([] if ids is None else [(dataset.id_name or "id", ids)]),
        ("row", rows + 1),
        *([] if (groups := tested.group_names) is None else [("group", groups)]),
        ("split", evidence.fold_of_row + 1),
        *([] if tested.exposures is None else [("exposure", tested.exposures)]),
        *predictor.task.actual_columns(evidence.y if tested.exposures is None else tested.labels),
        *predictor.columns(for_exposures(evidence.answer(SELECTED), tested), with_scores=True),
    ]
