"""The run folder's files, its lock, and the record that lets it resume."""

import errno
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, SoftFileLock, Timeout

from swarm_ray.config import Settings
from swarm_ray.config.algorithms import plugin_file
from swarm_ray.config.loading import input_files, load_settings
from swarm_ray.config.writing import to_toml
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.errors import InputError
from swarm_ray.files.atomic import current, write_atomically
from swarm_ray.files.spreadsheet import write_csv
from swarm_ray.store.migration import FORMAT, upgraded

if TYPE_CHECKING:
    from swarm_ray.data.costs import PriceList

RECORD, CONFIG, RESULT, CHECKPOINT = "run.json", "config.toml", "result.json", "checkpoint"
FEATURES, HISTORY, FOLDS, HELD_OUT = "features.csv", "history.csv", "folds.csv", "held_out.csv"
RELEVANT, SCORECARD, COSTS = "relevant.csv", "scorecard.csv", "costs.csv"
REPORT = "report.html"
_LOCKS = _LOCK, _MARKER = ".lock", ".lock-marker"


def default_folder(source: str) -> str:
    """A name under `swarm-runs/` that is not taken."""
    stem = Path(source.removeprefix("example:")).name.split(".")[0] or "run"
    names = (Path("swarm-runs") / f"{stem}-{number}" for number in count(1))
    return str(next(name for name in names if not name.exists()))


def refuse_taken(folder: Path) -> None:
    if folder.is_file() or (
        folder.is_dir() and any(p.name not in _LOCKS for p in folder.iterdir())
    ):
        advice = ", or go on with `swarm-ray resume`" if (folder / RECORD).exists() else ""
        raise InputError(f"{folder} exists and is never overwritten: choose another --out{advice}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system frees the lock when its holder dies.

    A file system without `flock`, such as Lustre, gets a marker file, which outlives a killed job.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = _acquire(folder)
    except Timeout as busy:
        raise InputError(
            f"{folder} is in use by another swarm-ray process; "
            f"if no such process is running, delete {busy.lock_file}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    with held:
        yield


def _acquire(folder: Path) -> AbstractContextManager[Any]:
    try:
        with ignoring_warnings():  # filelock warns when it takes a marker file of its own accord
            return FileLock(folder / _LOCK).acquire(blocking=False)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    return SoftFileLock(folder / _MARKER).acquire(blocking=False)


def discard(folder: Path) -> None:
    """Take back a run that was refused before it searched, so that its name is free again."""
    shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)
    for name in (RECORD, CONFIG, COSTS, *_LOCKS):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def write_record(
    folder: Path,
    source: str,
    fingerprints: dict[str, str],
    settings: Settings,
    prices: "PriceList | None" = None,
) -> None:
    if prices:
        write_csv(folder / COSTS, prices.HEADER, prices.rows())
    # Without the address: it may hold a secret, and a resume elsewhere must not dial it.
    saved = settings.model_copy(update={"address": None, "costs": prices and COSTS})
    write_atomically(folder / CONFIG, to_toml(saved).encode())
    write_json(folder / RECORD, {"data": source, "fingerprints": fingerprints})


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / RECORD, "data", "fingerprints")


def read_settings(folder: Path, overrides: Mapping[str, Any]) -> Settings:
    return load_settings(folder / CONFIG, overrides)


def resumed_settings(folder: Path, overrides: Mapping[str, Any], plugin: str | None) -> Settings:
    """A folder may be a stranger's, so it never decides which code runs or which host is called."""
    recorded = read_settings(folder, {}).algorithm
    if plugin_file(recorded) and not plugin_file(plugin or ""):
        raise InputError(f"this run uses a plug-in; if you trust it, add --algorithm {recorded}")
    if plugin and plugin != recorded and not plugin_file(recorded):
        raise InputError(f"this run uses {recorded}; another algorithm needs a new run")
    return read_settings(folder, {"address": None, **overrides, "algorithm": plugin or recorded})


def read_result(folder: Path) -> dict[str, Any]:
    return read_json(folder / RESULT, "data", "selected", "search", "held_out")


def recorded_inputs(folder: Path) -> list[str]:
    """The files that a run read."""
    return [read_record(folder)["data"], *input_files(read_settings(folder, {}))]


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = 2) -> None:
    text = json.dumps({"format": FORMAT, **content}, indent=indent, ensure_ascii=False)
    write_atomically(path, f"{text}\n".encode())


def read_json(path: Path, *required: str) -> dict[str, Any]:
    stored = current(path.parent, path.name)
    if not stored.is_file():
        if (path.parent / RECORD).is_file():
            raise InputError(
                f"{path.parent} has no {path.name} yet: `swarm-ray resume` finishes it"
            )
        raise InputError(f"{path.parent} is not a run folder: it has no {path.name}")
    with reading(path):
        content = json.loads(stored.read_bytes())
        newer = content["format"] > FORMAT
        missing = [key for key in required if key not in content]
    if newer:
        raise InputError(f"{path} has format {content['format']}: upgrade swarm-ray to open it")
    if missing:
        raise InputError(f"{path} is damaged: it has no {missing[0]!r}")
    with reading(path):
        return upgraded(path.name, content)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Damaged content can make a decoder raise nearly anything; name the file instead."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0]
        raise InputError(f"{path} is missing or damaged: {detail}") from None
