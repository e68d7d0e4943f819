"""What a run prints when it ends."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from swarm_ray.cli.tables import aligned
from swarm_ray.config.learners import LEARNERS
from swarm_ray.progress.display import printable
from swarm_ray.report import verdict
from swarm_ray.report.metrics import Metric
from swarm_ray.report.models import model_name

_STOPS = {
    "evaluations": ", stopped at --evaluations",
    "time-limit": ", stopped at --time-limit",
    "stall": ", stopped when it stalled",
    "interrupted": ", interrupted",
}


def print_summary(result: Mapping[str, Any], folder: str, as_json: bool, quiet: bool) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    elif not quiet:
        print("\n".join(map(printable, _lines(result, folder))))


def _lines(result: Mapping[str, Any], folder: str) -> list[str]:
    meaning = verdict.meaning(result, result["held_out"])
    blocks = [
        list(filter(None, [verdict.headline(result), meaning, *verdict.findings(result)])),
        _table(result),
        list(filter(None, [verdict.filter_offer(result)])),
        [f"  {name:<10}{text}" for name, text in _facts(result, folder).items()],
        _next_steps(result, shlex.quote(folder)),
    ]
    return [line for block in blocks if block for line in ["", *block]][1:]


def _table(result: Mapping[str, Any]) -> list[str]:
    if (held_out := result["held_out"]) is None:
        return []
    metric = Metric(held_out["metric"])
    against = "Against the selection" + ", in points" * metric.is_percentage
    rows = [("", metric.title, "95% interval", "", against)]
    for name, score, interval, difference, ends, standing in verdict.score_rows(result):
        rows.append((name, score, interval, standing, ends and f"{difference} ({ends})"))
    return aligned(rows, left=(0, 3, 4))


def _facts(result: Mapping[str, Any], folder: str) -> dict[str, str]:
    search = result["search"]
    facts = {"Features": verdict.listed([each["word"] for each in result["features"]])}
    if (relevant := result.get("relevant")) is not None:
        facts["Relevant"] = verdict.listed([each["feature"] for each in relevant]) or "none found"
    return facts | {
        "Model": model_name(result),
        "Search": f"{search['algorithm']}: {search['evaluations']:,} subsets in "
        f"{search['seconds']:.1f} s ({search['backend']}){_STOPS.get(search['stop'], '')}",
        "Report": f"{folder.rstrip('/')}/report.html",
    }


def _next_steps(result: Mapping[str, Any], folder: str) -> list[str]:
    steps = [f"transform {folder} NEW_DATA --out reduced.csv"]
    if result["search"]["classifier"]["name"] in LEARNERS:  # an estimator object is not saved
        predict = f"predict {folder} NEW_DATA --out predictions.csv"
        steps = [predict, *steps, f"export {folder} --out model.onnx"]
    return ["Next:", *(f"  swarm-ray {step}" for step in steps)]
