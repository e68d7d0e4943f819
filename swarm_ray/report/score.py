"""Whether a model still holds on new rows: a verdict, and the page of `score --out`."""

import math
from pathlib import Path

from swarm_ray.errors import counted
from swarm_ray.report import charts
from swarm_ray.report.metrics import Metric, usual_figures
from swarm_ray.report.page import render, without_folders
from swarm_ray.report.verdict import NEARLY_ALL, Summary, Verdict, listed, meaning
from swarm_ray.report.wording import target_name, wording


def score_verdict(scored: Summary, result: Summary) -> str:
    """`scored` is what `Run.score` gives, and `result` is the run's own."""
    return " ".join(filter(None, [str(_verdict(scored, result)), _drift(scored)]))


def render_score(scored: Summary, result: Summary) -> str:
    plots = {"calibration": charts.calibration(scored), "risk_groups": charts.risk_groups(scored)}
    return render(
        "score.html",
        scored=scored,
        name=Path(scored["source"]).name,
        trained_on=Path(result["data"]["source"]).name,
        all_notes=without_folders(scored["notes"], scored["source"]),
        target=target_name(result),
        judged=_verdict(scored, result),
        drift=_drift(scored),
        has_drifted=bool(_drifted(scored)),
        meaning=None if scored.get("one_outcome") else meaning(result, scored),
        guess=_guess(scored, result).get("value"),
        words=wording(result),
        metric=Metric(scored["metric"]),
        figures=usual_figures(scored) if scored["value"] is not None else {},
        plots={name: chart for name, chart in plots.items() if chart},
    )


def _verdict(scored: Summary, result: Summary) -> Verdict:
    metric, value, claimed = Metric(scored["metric"]), scored["value"], scored["claimed"]
    rows = counted(scored["rows"], "row")
    if value is None:
        return Verdict(
            "The score is unknown",
            f"with no outcomes to go by, only the drift of {rows} is checked.",
            "neutral",
        )
    found = f"{metric.phrase(value)} on {rows}"
    if scored.get("one_outcome"):
        grounds = f"they all have the same outcome. The model has {found}."
        return Verdict("These rows cannot judge the model", grounds, "neutral")
    low, high = scored["value_interval"] or (-math.inf, math.inf)
    claim = "" if not claimed or claimed["value"] is None else metric.show(claimed["value"])
    if claim:
        # The two scores are of different rows, so their errors add in quadrature.
        gap = value - claimed["value"]
        least, most = claimed["value_interval"] or [claimed["value"]] * 2
        if -gap > math.hypot(high - value, claimed["value"] - least):
            grounds = f"{found}, clearly worse than the {claim} that the run claimed."
            return Verdict("The model does worse here", grounds, "warning")
    if (lead := _guess(scored, result).get("lead")) and lead[0] <= 0:
        grounds = f"{found} is not clearly better than always guessing {wording(result).guess}."
        return Verdict("These rows do not confirm the model", grounds, "warning")
    if not claim:
        return Verdict("The model beats guessing", f"{found}. The run claimed no score to compare.")
    if gap > math.hypot(value - low, most - claimed["value"]):
        return Verdict(
            "The model still holds", f"{found}, better than the {claim} that the run claimed."
        )
    grounds = f"{found}, within noise of the {claim} that the run claimed"
    guess = _guess(scored, result).get("value")
    if guess is not None and value - guess < NEARLY_ALL * (claimed["value"] - guess):
        return Verdict("The model may have slipped", f"{grounds}. More rows would tell.", "neutral")
    return Verdict("The model still holds", f"{grounds}.")


def _guess(scored: Summary, result: Summary) -> Summary:
    baselines = {} if scored.get("one_outcome") else scored["baselines"]
    return baselines.get(wording(result).dummy_baseline, {})


def _drifted(scored: Summary) -> list[str]:
    return [each["feature"] for each in scored["drift"] if each["note"]]


def _drift(scored: Summary) -> str | None:
    if names := _drifted(scored):
        return f"The data has changed since training, in {listed(list(map(repr, names)))}."
    if any(each["psi"] is not None for each in scored["drift"]):
        return "No feature shows a gross change since training."
    return None
