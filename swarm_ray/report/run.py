"""The report of one run."""

import shlex
from pathlib import Path
from typing import Any

from swarm_ray.config.writing import changed_settings, to_toml
from swarm_ray.procedure.result import Result
from swarm_ray.report import plots
from swarm_ray.report.page import render
from swarm_ray.report.verdict import BASELINE_NAMES, headline, verdict

_MOST_FEATURES = 300  # features.csv has them all
_MOST_CLASSES = 200
_MOST_IN_GRID = 25  # classes; a larger confusion matrix is drawn as a picture


def render_report(run: Result) -> str:
    result: Any = run.summary
    history, settings = run.history, run.settings.model_copy(update={"address": None})
    held_out, features = result["held_out"], result["features"][:_MOST_FEATURES]
    is_large = held_out and len(held_out.get("confusion") or ()) > _MOST_IN_GRID
    config = to_toml(settings).splitlines()
    return render(
        "run.html",
        result=result,
        name=Path(result["data"]["source"]).name,
        headline=headline(result),
        verdict=verdict(result),
        baseline_names=BASELINE_NAMES,
        features=features,
        top_importance=max((each["importance"] or 0 for each in features), default=0),
        most_classes=_MOST_CLASSES,
        size_curve=plots.svg(plots.size_curve(result)),
        convergence=plots.svg(plots.convergence(history)),
        confusion=plots.svg(plots.confusion(result)) if is_large else None,
        command=shlex.join(
            ["swarm-ray", "run", result["data"]["source"], "--config", "config.toml"]
        ),
        changed=changed_settings(settings),
        config="\n".join(line for line in config if line and not line.startswith("#")),
    )
