"""`score`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm_ray.cli.apply import Budget, Size, open_run
from swarm_ray.cli.options import AsJson, Data, RunFolder
from swarm_ray.cli.tables import aligned
from swarm_ray.errors import InputError, amount, counted
from swarm_ray.progress.display import print_note, printable
from swarm_ray.report.metrics import Metric

MOST_DRIFT_LINES = 20
_SHARES = {
    "missing": "Missing",
    "missing_before": "In training",
    "unseen": "Unseen",
    "out_of_range": "Out of range",
}

_By = Annotated[
    str | None, typer.Option(metavar="COL", help="Also score each site, month or subgroup.")
]
_Labels = Annotated[
    str | None, typer.Option(metavar="FILE", help="The labels, if DATA has no column of them.")
]
_Out = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a report.")]


def score(
    folder: RunFolder,
    data: Data,
    by: _By = None,
    labels: _Labels = None,
    out: _Out = None,
    size: Size = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Check a model on new data: its scores, its calibration and each feature's drift."""
    from swarm_ray.files.atomic import write_atomically
    from swarm_ray.files.storage import local_copy
    from swarm_ray.progress.compiling import announcing_compilation

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the report is a web page, so its name must end in .html")
    with announcing_compilation(print_note), local_copy(folder) as local:
        run = open_run(local, size, budget, out, data, *filter(None, [labels]))
        scored = run.score(data, by, labels=labels)
    if out:
        from swarm_ray.report.score import render_score

        write_atomically(out, render_score(scored, run.result).encode())
    if as_json:
        print(json.dumps(scored, indent=2))
    else:
        print("\n".join(map(printable, _lines(scored, run.result))))
    for note in run.notes:
        print_note(note)


def _lines(scored: Mapping[str, Any], result: Mapping[str, Any]) -> list[str]:
    from swarm_ray.report.score import score_verdict

    tables = _figures(scored), _groups(scored), _drift(scored["drift"])
    blocks = [[score_verdict(scored, result)], *map(aligned, tables)]
    if (more := len(scored["drift"]) - MOST_DRIFT_LINES) > 0:
        blocks[-1].append(f"  and {counted(more, 'more feature')}, which --json and --out list")
    return [line for block in blocks if block for line in ["", *block]][1:]


def _figures(scored: Mapping[str, Any]) -> list[list[str]]:
    if scored["value"] is None:
        return []
    claimed, metric = scored["claimed"] or {}, Metric(scored["metric"])
    headline = metric.show(scored["value"]), metric.span(scored["value_interval"])
    lines = {metric.title: [*headline, metric.show(claimed.get("value"))]}
    for key, name in scored["metrics"].items():
        own = Metric(name)
        ends = " to ".join(map(own.figure, scored["intervals"][key] or [None]))
        lines.setdefault(own.title, [own.figure(scored[key]), ends, own.figure(claimed.get(key))])
    now, then = _calibration(scored), _calibration(claimed)
    for title, value in now.items():
        lines.setdefault(title, [value, "", then.get(title, "–")])
    header = [counted(scored["rows"], "row"), "Now", "95% interval", "Claimed"]
    return [header, *([title, *cells] for title, cells in lines.items())]


def _calibration(scores: Mapping[str, Any]) -> dict[str, str]:
    """The figures that are known, by their titles."""
    line = scores.get("calibration") or {}
    figures = {
        "Brier score": scores.get("brier"),
        "Calibration slope": line.get("slope"),
        "Calibration intercept": line.get("intercept"),
    }
    return {title: amount(value) for title, value in figures.items() if value is not None}


def _groups(scored: Mapping[str, Any]) -> list[list[str]]:
    metric = Metric(scored["metric"])
    lines = [
        [
            own["group"],
            f"{own['rows']:,}",
            metric.show(own["value"]),
            metric.span(own["value_interval"]),
        ]
        for own in scored["by"]
    ]
    return lines and [[scored["by_column"], "Rows", metric.title, "95% interval"], *lines]


def _drift(features: list[dict[str, Any]]) -> list[list[str]]:
    """Those with a note first, and then by their PSI."""

    def show(value: float | None, form: str) -> str:
        return "–" if value is None else format(value, form)

    ordered = sorted(features, key=lambda each: (not each["note"], -(each["psi"] or 0)))
    lines = [
        [own["feature"], show(own["psi"], ".2f"), *(show(own[key], ".1%") for key in _SHARES)]
        for own in ordered[:MOST_DRIFT_LINES]
    ]
    return [["Drift", "PSI", *_SHARES.values()], *lines]
