"""Templates to HTML. Every value is escaped, and none is ever put in the page's one script."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from swarm_ray.errors import amount, counted
from swarm_ray.report.chart import Axis
from swarm_ray.report.charts import commonest_mistakes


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
    style, script = (
        Markup(files("swarm_ray.report").joinpath("templates", name).read_text(encoding="utf-8"))
        for name in ("page.css", "page.js")
    )
    # The browser runs only the script that has this digest.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(style=style, script=script, script_digest=digest)
    environment.globals.update(Axis=Axis, commonest_mistakes=commonest_mistakes)
    environment.filters.update(show=_show, amount=amount, counted=counted)
    return environment


def _show(value: float | None, style: str = "z.3f") -> str:
    return "–" if value is None else format(value, style)
