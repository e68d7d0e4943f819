"""Templates to HTML. Every value is escaped unless it is a plot that we drew."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from swarm_ray.errors import amount


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("swarm_ray.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters.update(show=_show, amount=amount)
    return environment


def _show(value: float | None, style: str = ".3f") -> str:
    return "–" if value is None else format(value, style)
