"""Start a run in a new folder, or go on with one."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from swarm_ray.config import Settings
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.loading import PATH_SETTINGS, locate
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.jobs import storage
from swarm_ray.runs import folder as run_folder
from swarm_ray.runs.checkpoint import Checkpoint
from swarm_ray.workflow.inputs import Inputs, read_inputs
from swarm_ray.workflow.job import SEARCHING, Job
from swarm_ray.workflow.listener import Listener, Stages
from swarm_ray.workflow.parts import encode_parts


def run(source: str, settings: Settings, out: str, listener: Listener) -> dict[str, Any]:
    stages = Stages(listener)
    with storage.run_folder(out, new=True) as folder:
        run_folder.refuse_taken(folder)
        with _reading(source, settings, stages) as inputs, run_folder.locked(folder):
            run_folder.refuse_taken(folder)  # another process may have used it meanwhile
            source, settings = locate(source), _with_absolute_paths(settings)
            run_folder.write_record(folder, source, inputs.fingerprints(), settings)
            try:
                return _carry_out(source, inputs, settings, folder, stages)
            except InputError:
                if SEARCHING not in stages.seconds:
                    run_folder.discard(folder)
                raise


def resume(
    location: str, overrides: Mapping[str, Any], listener: Listener, source: str | None = None
) -> dict[str, Any]:
    """Do the job again, with the checkpoint's scores in place of the work that is done."""
    stages = Stages(listener)
    with storage.run_folder(location, new=False) as folder:
        record = run_folder.read_record(folder)
        source = locate(source) if source else record["data"]
        settings = _with_absolute_paths(run_folder.read_settings(folder, overrides))
        with run_folder.locked(folder), _reading(source, settings, stages) as inputs:
            fingerprints = inputs.fingerprints()
            for role, path in (("data", source), ("test", settings.test)):
                if fingerprints.get(role) != record["fingerprints"].get(role):
                    raise InputError(f"{path} has changed since the run began; start a new run")
            run_folder.write_record(folder, source, fingerprints, settings)
            return _carry_out(source, inputs, settings, folder, stages)


def check(source: str, settings: Settings) -> None:
    """Raise the errors in the data and settings that show without searching."""
    stages = Stages(Listener())
    with _reading(source, settings, stages) as inputs:
        if settings.keep:
            with Engine(EngineOptions(backend="inline")) as engine:
                encode_parts(inputs, settings.model_copy(update={"assess": "none"}), engine)


@contextmanager
def _reading(source: str, settings: Settings, stages: Stages) -> Iterator[Inputs]:
    """Local copies of remote files last as long as the job: pictures are opened later."""
    with ExitStack() as copies:
        with stages("Reading"):
            local = {
                key: copies.enter_context(storage.local_copy(path))
                for key, path in _paths(settings).items()
            }
            source = copies.enter_context(storage.local_copy(source))
            inputs = read_inputs(source, settings.model_copy(update=local))
        yield inputs


def _carry_out(
    source: str, inputs: Inputs, settings: Settings, folder: Path, stages: Stages
) -> dict[str, Any]:
    stages.note(inputs.notes)
    checkpoint = Checkpoint(folder / run_folder.CHECKPOINT)
    with Engine(settings, checkpoint, stages.listener.notice) as engine:
        return Job(source, inputs, settings, folder, engine, stages).carry_out()


def _paths(settings: Settings) -> dict[str, str]:
    return {key: path for key in PATH_SETTINGS if (path := getattr(settings, key))}


def _with_absolute_paths(settings: Settings) -> Settings:
    paths = {key: locate(path) for key, path in _paths(settings).items()}
    return settings.model_copy(update=paths)
