"""The report of one run."""

import shlex
from pathlib import Path
from typing import Any

from swarm_ray.assess.verdict import BASELINE_NAMES, headline, verdict
from swarm_ray.config.writing import changed_settings
from swarm_ray.report import plots
from swarm_ray.report.page import render
from swarm_ray.store.atomic import write_atomically
from swarm_ray.store.folder import CONFIG, read_settings

_MOST_FEATURES = 300  # features.csv has them all
_MOST_CLASSES = 200
_MOST_IN_GRID = 25  # classes; a larger confusion matrix is drawn as a picture


def write_report(folder: Path, result: dict[str, Any], history: list[dict[str, Any]]) -> None:
    held_out, features = result["held_out"], result["features"][:_MOST_FEATURES]
    is_large = held_out and held_out["confusion"] and len(held_out["confusion"]) > _MOST_IN_GRID
    config = (folder / CONFIG).read_text(encoding="utf-8").splitlines()
    page = render(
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
        command=shlex.join(["swarm-ray", "run", result["data"]["source"], "--config", CONFIG]),
        changed=changed_settings(read_settings(folder, {})),
        config="\n".join(line for line in config if line and not line.startswith("#")),
    )
    write_atomically(folder / "report.html", page.encode())
