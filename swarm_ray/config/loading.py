"""Settings from a TOML file and from flags, and back to TOML."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from swarm_ray.config import Settings
from swarm_ray.config.algorithms import plugin_file
from swarm_ray.errors import InputError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)
PATH_SETTINGS = ("test", "labels", "costs")


def load_settings(config_file: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """The file's settings under the overrides, whose keys may be dotted: `knn.neighbors`."""
    values = read_toml(config_file) if config_file else {}
    if config_file:
        values |= located_paths(values, config_file.parent)
        _drop_replaced_model(values, overrides)
    for dotted, value in overrides.items():
        *sections, key = dotted.split(".")
        table = values
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"setting {section!r} has no part named {key!r}")
        table[key] = _as_list(dotted, value)
    return validate(Settings, values)


def _drop_replaced_model(values: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """Three keys name the model. An override replaces the file's, but not the task it states."""
    if overrides.keys() & {"classifier", "regressor"}:
        values.pop("model", None)
    if "model" in overrides:
        if values.pop("classifier", "auto") != "auto":
            values.setdefault("task", "classification")
        if values.pop("regressor", None):
            values.setdefault("task", "regression")


def _as_list(key: str, value: Any) -> Any:
    """For a setting that takes a list, text is its items with commas between."""
    field = dict(walk(Settings)).get(key) if isinstance(value, str) else None
    kinds = (field.annotation, *get_args(field.annotation)) if field else ()
    return value.split(",") if any(get_origin(kind) is list for kind in kinds) else value


def located_paths(values: Mapping[str, Any], folder: Path = Path()) -> dict[str, str]:
    """Those of the settings that name a file, with the file as `locate` gives it."""
    texts = {key: value for key, value in values.items() if isinstance(value, str)}
    paths = {key: locate(texts[key], folder) for key in PATH_SETTINGS if key in texts}
    if plugin_file(texts.get("algorithm", "")):
        file, _, name = texts["algorithm"].rpartition(":")
        paths["algorithm"] = f"{locate(file, folder)}:{name}"
    return paths


def with_absolute_paths(settings: Settings) -> Settings:
    return settings.model_copy(update=located_paths(dict(settings)))


def input_files(settings: Settings) -> list[str]:
    """The files, beside the data, that a run with these settings reads."""
    files = [*(getattr(settings, key) for key in PATH_SETTINGS), plugin_file(settings.algorithm)]
    return [str(file) for file in files if file]


def locate(source: str, folder: Path = Path()) -> str:
    """A data source as it can be found from anywhere: a relative path starts at `folder`."""
    # An absolute path stays as it is: in a submitted job it is one of another machine.
    if source.startswith(("example:", "/")) or "://" in source or PureWindowsPath(source).drive:
        return source
    return str((folder / Path(source).expanduser()).resolve())


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def validate(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Build `model`, or say in one line which setting is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        known = [name for name, _ in walk(model)]
        moved = [name for name in known if name.split(".")[-1] == problem["loc"][-1]]
        hint = f"; did you mean {moved[0]!r}?" if moved else did_you_mean(key, known)
        raise InputError(f"unknown setting {key!r}{hint}")
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing" or not key:
        raise InputError(f"setting {key!r} is required" if key else reason)
    hint = ""
    if problem["type"] == "literal_error":
        hint = did_you_mean(str(problem["input"]), problem["ctx"]["expected"].split("'")[1::2])
    raise InputError(f"{key} = {problem['input']!r}: {reason[0].lower()}{reason[1:]}{hint}")


def section_model(annotation: Any) -> type[BaseModel] | None:
    """The model of a field that is a section of the config file, else None."""
    is_section = not get_args(annotation) and isinstance(annotation, type)
    return annotation if is_section and issubclass(annotation, BaseModel) else None


def walk(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every field and section of `model`, by its dotted key."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        if section := section_model(field.annotation):
            yield from walk(section, f"{prefix}{name}.")
