"""Flags, made from the settings' own declarations."""

import functools
import inspect
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from swarm_ray.config import GROUPS
from swarm_ray.config.base import Options
from swarm_ray.config.loading import load_settings, section_model
from swarm_ray.config.writing import choices
from swarm_ray.errors import InputError

Command = Callable[..., None]

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A file, a folder per class, or example:digits.")
]
RunFolder = Annotated[str, typer.Argument(metavar="DIR", help="A run folder.")]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print the result as JSON.", rich_help_panel="Output")
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Print only errors.", rich_help_panel="Output")
]
_ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Settings; flags override them.")
]
_Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as knn.neighbors=3."),
]
_METAVARS = {"test": "DATA", "labels": "FILE", "time_limit": "TIME", "positive": "LABEL"}
_METAVARS |= {"address": "ADDRESS", "evaluation_timeout": "TIME", "worker_memory": "GIB"}
_METAVARS |= {"costs": "FILE", "budget": "AMOUNT"}
_METAVARS |= dict.fromkeys(["target", "text", "categorical", "ignore", "group", "keep"], "COL")
_METAVARS |= dict.fromkeys(
    ["time", "weight", "event", "exposure", "increasing", "decreasing"], "COL"
)


def with_flags(
    *groups: type[Options], only: tuple[str, ...] = (), without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Give a command the groups' flags; it receives those that were used as `overrides`."""
    offered = (flag for group in groups for flag in _flags(group) if flag.name not in without)
    flags = [flag for flag in offered if not only or flag.name in only]

    def decorate(command: Command) -> Command:
        def call(**arguments: Any) -> None:
            given = {flag.name: arguments.pop(flag.name) for flag in flags}
            overrides = {name: value for name, value in given.items() if value not in (None, [])}
            command(overrides=overrides, **arguments)

        return _replace_parameter(call, command, "overrides", flags)

    return decorate


def with_settings_of(
    *groups: type[Options], without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Give a command the groups' flags, --config and --set; it receives `settings`."""

    def decorate(command: Command) -> Command:
        def call(
            overrides: dict[str, Any],
            config: Path | None,
            assignments: list[str] | None,
            **rest: Any,
        ) -> None:
            assigned = dict(map(_parse_assignment, assignments or []))
            command(settings=load_settings(config, assigned | overrides), **rest)

        added = [
            _keyword("config", _ConfigFile),
            _keyword("assignments", _Assignments),
            _keyword("overrides", dict),
        ]
        return with_flags(*groups, without=without)(
            _replace_parameter(call, command, "settings", added)
        )

    return decorate


with_settings = with_settings_of(*GROUPS)


def _flags(group: type[Options]) -> Iterator[inspect.Parameter]:
    """Values stay text here, so that pydantic alone judges them, for flags and files alike."""
    for name, field in group.model_fields.items():
        if section_model(field.annotation):
            continue
        kind: Any = str | None
        if field.annotation is bool:
            kind = bool | None
        elif get_origin(field.annotation) is list:
            kind = list[str] | None
        words = choices(field.annotation)
        is_number = "int" in str(field.annotation) or "float" in str(field.annotation)
        remarks = [f"One of {', '.join(words)}."] if words else []
        if field.default not in (None, []) and field.annotation is not bool:
            remarks.append(f"Default: {field.default}.")
        option = typer.Option(
            help=" ".join([str(field.description), *remarks]),
            metavar=_METAVARS.get(name, "N" if is_number and not words else "NAME"),
            rich_help_panel=group.__doc__,
            autocompletion=_completer(words) if words else None,
        )
        yield _keyword(name, Annotated[kind, option])


def _completer(words: list[str]) -> Callable[[], list[str]]:
    return lambda: words


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _replace_parameter(
    call: Command, command: Command, name: str, added: list[inspect.Parameter]
) -> Command:
    """Make `call` look to typer like `command`, with `added` in the place of one parameter."""
    kept = [each for each in inspect.signature(command).parameters.values() if each.name != name]
    parameters = kept + added
    functools.update_wrapper(call, command)
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise InputError(f"--set {assignment}: write KEY=VALUE, such as knn.neighbors=3")
    key = key.replace("-", "_")
    if not value.startswith("["):
        return key, value
    try:
        return key, tomllib.loads(f"list = {value}")["list"]
    except ValueError:
        raise InputError(f'--set {assignment}: write a list as [1, 2] or ["a", "b"]') from None
