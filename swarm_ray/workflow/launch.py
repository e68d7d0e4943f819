"""Start a run in a new folder, or go on with one."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from swarm_ray.config import Settings
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.loading import locate, with_absolute_paths
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.selection import plan_searches
from swarm_ray.store import folder as run_folder
from swarm_ray.store import storage
from swarm_ray.store.checkpoint import Checkpoint
from swarm_ray.workflow.inputs import Inputs, reading
from swarm_ray.workflow.job import SEARCHING, Job
from swarm_ray.workflow.listener import Listener, Stages
from swarm_ray.workflow.parts import Parts


def run(source: str, settings: Settings, out: str, listener: Listener) -> dict[str, Any]:
    stages = Stages(listener)
    with storage.run_folder(out, new=True) as folder, ExitStack() as held:
        run_folder.refuse_taken(folder)
        with stages("Reading"):
            inputs = held.enter_context(reading(source, settings))
            fingerprints = inputs.fingerprints()
        held.enter_context(run_folder.locked(folder))
        run_folder.refuse_taken(folder)  # another process may have used it meanwhile
        source, settings = locate(source), with_absolute_paths(settings)
        run_folder.write_record(folder, source, fingerprints, settings)
        try:
            return _carry_out(source, inputs, settings, folder, stages)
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
) -> dict[str, Any]:
    """Do the job again, with the checkpoint's scores in place of the work that is done."""
    stages = Stages(listener)
    with storage.run_folder(location, new=False) as folder, ExitStack() as held:
        record = run_folder.read_record(folder)
        held.enter_context(run_folder.locked(folder))
        source = locate(source) if source else record["data"]
        settings = with_absolute_paths(run_folder.resumed_settings(folder, overrides, plugin))
        with stages("Reading"):
            inputs = held.enter_context(reading(source, settings))
            fingerprints = inputs.fingerprints()
        for role, path in (("data", source), ("test", settings.test)):
            if fingerprints.get(role) != record["fingerprints"].get(role):
                raise InputError(f"{path} is not what this run began with; start a new run")
        run_folder.write_record(folder, source, fingerprints, settings)
        return _carry_out(source, inputs, settings, folder, stages)


def check(source: str, settings: Settings) -> None:
    """Raise the errors in the data and settings that show without searching."""
    with reading(source, settings) as inputs, Engine(EngineOptions(backend="inline")) as engine:
        # Planning checks the classifier and scorer. With these settings it ranks nothing.
        unranked = {"assess": "none", "algorithm": "pso", "ranked_start": False, "prefilter": None}
        settings = settings.model_copy(update=unranked)
        final = Parts(inputs, settings, engine).final
        plan_searches([final.problem(inputs.positive)], settings, engine)


def _carry_out(
    source: str, inputs: Inputs, settings: Settings, folder: Path, stages: Stages
) -> dict[str, Any]:
    checkpoint = Checkpoint(folder / run_folder.CHECKPOINT)
    with Engine(settings, checkpoint, stages.listener.notice) as engine:
        return Job(source, inputs, settings, folder, engine, stages).carry_out()
