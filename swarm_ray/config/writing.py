"""Settings written out: as a commented config file, and as the reference page."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import tomli_w
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from swarm_ray.config import GROUPS, Settings
from swarm_ray.config.loading import section_model, walk


def to_toml(settings: Settings) -> str:
    """Every setting under its description. One without a value is there as a comment."""
    values = settings.model_dump(mode="json")
    lines = []
    for section, model in _sections():
        table = values
        for name in filter(None, section.split(".")):
            table = table[name]
        lines += ["", f"[{section}]" if section else f"# ---- {model.__doc__} ----"]
        for name, field in _plain_fields(model):
            lines += [f"# {_description(field)}", _assignment(name, table[name])]
        if model.model_config.get("extra") == "allow":
            lines += [f"# {model.__doc__}", tomli_w.dumps({section: table}).partition("\n")[2]]
    return "\n".join(lines[1:]) + "\n"


def changed_settings(settings: Settings) -> str:
    """As TOML, only what differs from the defaults."""
    values = settings.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    return tomli_w.dumps({key: value for key, value in values.items() if value != {}})


def reference_tables() -> str:
    """The Markdown tables of docs/settings.md and docs/papers.md."""
    lines = []
    for section, model in _sections():
        if not model.model_fields:
            continue
        title = f"`[{section}]`" if section else model.__doc__
        lines += ["", f"### {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        for name, field in _plain_fields(model):
            default = _assignment(name, field.default).partition(" = ")[2]
            meaning = _description(field).replace("|", r"\|")
            lines.append(f"| `{name}` | {default and f'`{default}`'} | {meaning} |")
    return "\n".join(lines[1:]) + "\n"


def choices(annotation: Any) -> list[str]:
    """The words that a setting accepts, if it lists them."""
    if get_origin(annotation) is Literal:
        return [str(choice) for choice in get_args(annotation)]
    return [choice for part in get_args(annotation) for choice in choices(part)]


def _sections() -> Iterator[tuple[str, type[BaseModel]]]:
    for group in GROUPS:
        yield "", group
    for group in GROUPS:
        for key, field in walk(group):
            if model := section_model(field.annotation):
                yield key, model


def _plain_fields(model: type[BaseModel]) -> list[tuple[str, FieldInfo]]:
    fields = model.model_fields.items()
    return [(name, field) for name, field in fields if not section_model(field.annotation)]


def _description(field: FieldInfo) -> str:
    words = choices(field.annotation)
    return f"{field.description} ({', '.join(words)})" if words else str(field.description)


def _assignment(name: str, value: Any) -> str:
    return f"# {name} =" if value is None else tomli_w.dumps({name: value}).strip()
