"""Templates to HTML. Every value is escaped, and none is ever put in the page's one script."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from swarm_ray.errors import amount, counted
from swarm_ray.report.chart import Axis
from swarm_ray.report.charts import commonest_mistakes


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def without_folders(notes: Iterable[str], *sources: str) -> list[str]:
    """With these files called by their names alone. A note may have only the end of a path."""
    tails = {each.split("/", n)[-1] for each in sources for n in range(each.count("/"))}
    for tail in sorted(tails, key=len, reverse=True):
        notes = [note.replace(tail, Path(tail).name or tail) for note in notes]
    return list(notes)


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
