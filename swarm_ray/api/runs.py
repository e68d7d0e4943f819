"""The procedure in a run folder: start a run in a new one, or go on with one."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, get_args

from swarm_ray import __version__
from swarm_ray.api.run import save_result
from swarm_ray.config import Settings
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.learners import CUSTOM_SCORE, LEARNERS
from swarm_ray.config.loading import PATH_SETTINGS, locate, with_absolute_paths
from swarm_ray.data.formats.request import Release
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.files.mirror import writable_folder
from swarm_ray.procedure.folds import OuterFolds
from swarm_ray.procedure.inputs import Inputs, read_inputs
from swarm_ray.procedure.procedure import Procedure
from swarm_ray.procedure.result import Result
from swarm_ray.procedure.selection import SEARCHING
from swarm_ray.progress.listener import Listener, Stages
from swarm_ray.store import folder as run_folder
from swarm_ray.store.checkpoint import Checkpoint
from swarm_ray.store.model import load_model
from swarm_ray.store.sources import local_sources

Stored = Mapping[str, Any]  # a result.json
KEPT = "The finished result stays, since this search did not go beyond its {:,} subsets."
# These say where the data is, where the work runs or when it stops. No score depends on them.
_NOT_IN_DIGEST = {*PATH_SETTINGS, *EngineOptions.model_fields, "evaluations"}
# These add to a result, and change no score in the checkpoint.
_AFTER_THE_SEARCH = ("permutations", "relevant", "false_discovery_rate")


def run(source: str, settings: Settings, out: str, listener: Listener) -> Stored:
    stages = Stages(listener)
    with writable_folder(out, new=True) as folder, ExitStack() as held:
        run_folder.refuse_taken(folder)
        with stages("Reading"):
            inputs = held.enter_context(reading(source, settings))
            fingerprints = inputs.fingerprints()
        held.enter_context(run_folder.locked(folder))
        run_folder.refuse_taken(folder)  # another process may have used it meanwhile
        source, settings = locate(source), with_absolute_paths(inputs.with_sample_size(settings))
        run_folder.write_record(folder, source, fingerprints, settings, inputs.prices)
        try:
            return _carry_out(source, inputs, fingerprints, settings, folder, stages)
        except InputError:
            if SEARCHING not in stages.seconds:
                held.close()  # Windows cannot delete a lock file that is open
                run_folder.discard(folder)
            raise


def resume(
    location: str,
    overrides: Mapping[str, Any],
    listener: Listener,
    source: str | None = None,
    plugin: str | None = None,
) -> Stored:
    """Do the job again, with the checkpoint's scores in place of the work that is done."""
    stages = Stages(listener)
    with writable_folder(location, new=False) as folder, ExitStack() as held:
        record = run_folder.read_record(folder)
        held.enter_context(run_folder.locked(folder))
        if stored := _stored_result(folder):
            _require_named_parts(stored, location)
        source, fingerprints = locate(source) if source else record["data"], record["fingerprints"]
        settings = with_absolute_paths(run_folder.resumed_settings(folder, overrides, plugin))
        with stages("Reading"):
            local = held.enter_context(local_sources(source, settings))
            paths = {"data": source, "test": settings.test, "costs": settings.costs}
            inputs = _read_again(*local, fingerprints, paths)
        if stored and _is_finished(stored, settings) and _has_spent(stored, settings.evaluations):
            listener.notice(KEPT.format(stored["search"]["evaluations"]))
            return stored
        run_folder.write_record(folder, source, fingerprints, settings, inputs.prices)
        return _carry_out(source, inputs, fingerprints, settings, folder, stages, stored)


def check(source: str, settings: Settings) -> None:
    """Raise the errors in the data and settings that show without searching."""
    with reading(source, settings) as inputs:
        folds = OuterFolds(inputs, settings)
        folds.learner.objective(folds.final.problem)


@contextmanager
def reading(source: str, settings: Settings) -> Iterator[Inputs]:
    with local_sources(source, settings) as local:
        yield read_inputs(*local)


def _read_again(
    source: str, settings: Settings, recorded: dict[str, str], paths: dict[str, str | None]
) -> Inputs:
    """The inputs that a run began with, which an earlier release may have read in its own way."""
    refusals = []
    for release in get_args(Release):
        try:
            inputs = read_inputs(source, settings, release=release)
        except InputError as error:
            refusals.append(str(error))
            continue
        found = inputs.fingerprints()
        if not (changed := [paths[key] for key in paths if found.get(key) != recorded.get(key)]):
            return inputs
        refusals.append(f"{changed[0]} is not what this run began with; start a new run")
        del inputs  # two readings may not fit in memory
    raise InputError(refusals[0])


def _carry_out(
    source: str,
    inputs: Inputs,
    fingerprints: dict[str, str],
    settings: Settings,
    folder: Path,
    stages: Stages,
    stored: Stored | None = None,
) -> Stored:
    defaults = {name: Settings.model_fields[name].default for name in _AFTER_THE_SEARCH}
    scores_depend_on = settings.model_copy(update=defaults)
    scope = _digest([__version__, fingerprints, _settings_digest(scores_depend_on)])
    checkpoint = Checkpoint(folder / run_folder.CHECKPOINT, scope)
    with Engine(settings, checkpoint, stages.listener.notice) as engine:
        procedure = Procedure(source, inputs, settings, engine, stages)
        try:
            result = procedure.run()
        except KeyboardInterrupt:
            _save_so_far(procedure, folder, stored)
            raise
        if stored and _is_finished(stored, settings) and _extent(result.summary) <= _extent(stored):
            stages.listener.notice(KEPT.format(stored["search"]["evaluations"]))
            return stored
        has_result = stored and stored["status"] == "complete"
        if (settings.relevant or settings.permutations) and not has_result:
            _save(folder, result, scores_depend_on, stages)  # these two are slow, and may fail
        result = procedure.with_evidence(result)
    _save(folder, result, settings, stages)
    return run_folder.read_result(folder)


def _save(folder: Path, result: Result, answered: Settings, stages: Stages) -> None:
    with stages("Saving"):
        save_result(folder, result.updated(settings_digest=_settings_digest(answered)))


def _save_so_far(procedure: Procedure, folder: Path, stored: Stored | None) -> None:
    """An unassessed subset replaces only one that is also unassessed, and from a shorter search."""
    if (summary := procedure.attempt.summary_so_far()) is None:
        return
    if stored is None:  # a stopped job may have only seconds left, so the subset goes first
        run_folder.write_json(folder / run_folder.RESULT, summary)
    elif (
        stored["status"] == "complete"
        or stored["search"]["evaluations"] >= summary["search"]["evaluations"]
    ):
        return
    save_result(folder, procedure.attempt.result_so_far())


def _stored_result(folder: Path) -> Stored | None:
    """None unless there is one, with a model that opens."""
    try:
        load_model(folder)
        return run_folder.read_result(folder)
    except InputError:
        return None


def _require_named_parts(stored: Stored, location: str) -> None:
    """Going on without the user's own objects would replace the result by another job's."""
    search = stored["search"]
    if search["classifier"]["name"] not in LEARNERS or search["scoring"] == CUSTOM_SCORE:
        raise InputError(
            f"{location} was made with an estimator or a scorer of your own, which is not saved; "
            "call `select` again to extend it"
        )


def _is_finished(stored: Stored, settings: Settings) -> bool:
    """Whether the result is complete, and of these settings."""
    search, digest = stored["search"], _settings_digest(settings)
    recorded = search["seed"], search["classifier"]["name"], stored.get("settings_digest", digest)
    wanted = settings.seed, settings.learner_name, digest
    return stored["status"] == "complete" and recorded == wanted


def _has_spent(stored: Stored, evaluations: int | None) -> bool:
    """Whether the whole job was done, with a search of at least this length."""
    search = stored["search"]
    return search["stop"] != "time-limit" and search["evaluations"] >= (evaluations or math.inf)


def _extent(result: Stored) -> tuple[int, int, int, bool]:
    """How much of its job a result has done. A time limit cuts rows, outer folds and the search."""
    data, search = result["data"], result["search"]
    splits = (result["outer"] or result["held_out"] or {}).get("splits", 0)
    return data["used_rows"], splits, search["evaluations"], search["stop"] != "time-limit"


def _settings_digest(settings: Settings) -> str:
    return _digest(settings.model_dump(mode="json", exclude=_NOT_IN_DIGEST, exclude_defaults=True))


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
