"""Runs the cells of a study that its folder does not hold yet."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray import __version__
from swarm_ray.api.runs import reading
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.learners import names_for
from swarm_ray.config.loading import PATH_SETTINGS, validate
from swarm_ray.engine import Engine, Progress
from swarm_ray.errors import InputError
from swarm_ray.procedure.inputs import Inputs
from swarm_ray.progress.listener import Listener
from swarm_ray.store.checkpoint import Checkpoint
from swarm_ray.store.folder import locked
from swarm_ray.study.cell import Materials, Record, run_cell
from swarm_ray.study.folder import CELLS, refuse_foreign
from swarm_ray.study.measures import ranking_measure
from swarm_ray.study.plan import Cell, Study, load_study
from swarm_ray.study.results import Results
from swarm_ray.tasks import Task

# These say where the data is or where the work runs, and cannot change a cell's result.
_NOT_IN_KEY = {*PATH_SETTINGS, *EngineOptions.model_fields} - {"time_limit"}


def run_study(
    path: Path, folder: Path, overrides: Mapping[str, Any], listener: Listener
) -> dict[str, Any]:
    """Finish the study in `folder` and write its tables and report. Returns its summary."""
    study = load_study(path)
    # A time limit is for each search, not for the study.
    computing = study.settings.model_dump(include=set(EngineOptions.model_fields) - {"time_limit"})
    options = validate(EngineOptions, {**computing, **overrides})
    refuse_foreign(folder)
    with ExitStack() as held:
        listener.stage("Reading")
        inputs = _read(study, held, listener)
        task = _shared_task(inputs)
        _check_against(task, study)
        held.enter_context(locked(folder))
        (folder / CELLS).mkdir(exist_ok=True)
        checkpoint = Checkpoint(folder / CELLS)
        fingerprints = {name: each.fingerprints() for name, each in inputs.items()}
        keys = [_key(cell, study, fingerprints.get(cell.subject.name)) for cell in study.cells]
        records = {key: _decode(kept[-1]) for key in keys if (kept := checkpoint.restored(key))}
        reused = sum(key in records for key in keys)
        todo = {
            key: cell for key, cell in zip(keys, study.cells, strict=True) if key not in records
        }
        if todo:
            with Engine(options, checkpoint, listener.notice) as engine:
                materials = _materials(study, inputs, list(todo.values()), engine)
                records |= _run(todo, materials, engine, checkpoint, listener)
        listener.stage("Writing the report")
        from swarm_ray.study.output import write_outputs  # its libraries take seconds to load

        return write_outputs(Results(study, task, [records[key] for key in keys]), reused, folder)


def _read(study: Study, held: ExitStack, listener: Listener) -> dict[str, Inputs]:
    inputs = {}
    for name, subject in {cell.subject.name: cell.subject for cell in study.cells}.items():
        if isinstance(subject.source, str):
            inputs[name] = held.enter_context(reading(subject.source, subject.settings))
            for note in [*inputs[name].train.dataset.notes, *inputs[name].notes]:
                listener.notice(f"{name}: {note}")
    return inputs


def _shared_task(inputs: dict[str, Inputs]) -> Task | None:
    """That of the first data set, which stands for all. Functions have none."""
    an_example = {each.task.name: name for name, each in inputs.items()}
    if len(an_example) > 1:
        raise InputError(
            f"{an_example['classification']} has classes but {an_example['regression']} has a "
            "numeric target; put them in two studies, or set `task`"
        )
    return next((each.task for each in inputs.values()), None)


def _check_against(task: Task | None, study: Study) -> None:
    """What only the data can show to be wrong, before any cell has run."""
    ranking_measure(study, task)
    for name in study.file.also_assess_with:
        if task and name not in (suited := names_for(task.name)):
            raise InputError(
                f"also_assess_with: {name} is not for {task.name}; use one of {', '.join(suited)}"
            )


def _materials(
    study: Study, inputs: dict[str, Inputs], cells: list[Cell], engine: Engine
) -> Materials:
    """Tokenise documents and describe pictures once, for all the cells that need them."""
    extracted = {}
    for name, settings in {cell.subject.name: cell.subject.settings for cell in cells}.items():
        if read := inputs.get(name):
            extracted[name] = read.extracted(settings, engine.map)
    return Materials(extracted, list(study.file.also_assess_with), study.file.held_out_points)


def _run(
    todo: dict[str, Cell],
    materials: Materials,
    engine: Engine,
    checkpoint: Checkpoint,
    listener: Listener,
) -> dict[str, Record]:
    keys, cells = list(todo), list(todo.values())
    budgets = [cell.settings.evaluations or 0 for cell in cells]
    records: dict[str, Record] = {}
    announced: set[str] = set()
    spent, planned, started = 0, sum(budgets), time.monotonic()
    listener.stage(f"Running {len(cells):,} cells")
    for index, result in engine.imap(run_cell, cells, shared=materials, keep_going=True):
        record: Record = {"error": str(result)} if isinstance(result, Exception) else result
        records[keys[index]] = record
        if "error" not in record:  # a failure is not kept, so that the next run tries again
            checkpoint.add(keys[index], {"json": np.frombuffer(json.dumps(record).encode(), "u1")})
        elif record["error"] not in announced:
            announced.add(record["error"])
            listener.notice(f"{cells[index]} failed: {record['error']}")
        used = round(record.get("evaluations", 0))
        spent, planned = spent + used, planned - budgets[index] + used
        rate = spent / (time.monotonic() - started)
        listener.progress(Progress(spent, planned, rate, None, None))
    return records


def _decode(stored: Mapping[str, np.ndarray]) -> Record:
    return json.loads(stored["json"].tobytes())


def _key(cell: Cell, study: Study, fingerprints: dict[str, str] | None) -> str:
    """Everything that a cell's record depends on, and no name or path."""
    content = [
        __version__,
        fingerprints or cell.subject.name,
        cell.algorithm.identity,
        cell.settings.model_dump(mode="json", exclude=_NOT_IN_KEY),
        cell.subject.settings.population.size_weight,
        study.file.also_assess_with,
        study.file.held_out_points,
    ]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
