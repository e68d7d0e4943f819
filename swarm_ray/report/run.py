"""The report of one run."""

from pathlib import Path
from typing import Any

from swarm_ray.config.learners import LEARNERS
from swarm_ray.config.loading import input_files, located_paths
from swarm_ray.config.writing import changed_settings, to_toml
from swarm_ray.procedure.result import RATIOS, Result
from swarm_ray.report import charts, models, prediction_charts, verdict
from swarm_ray.report.chart import Chart
from swarm_ray.report.effects import effects
from swarm_ray.report.methods import methods_paragraph
from swarm_ray.report.metrics import Metric, headline_metric, usual_figures
from swarm_ray.report.page import render, without_folders
from swarm_ray.report.sizes import choices
from swarm_ray.report.thresholds import thresholds
from swarm_ray.report.wording import target_name, wording

_MOST_LISTED = 200  # features or classes; the folder's other files have them all
_OFTEN = 0.5  # of the outer folds


def render_report(run: Result) -> str:
    """It holds no path and no address, since it gets moved, and sent to other people."""
    result: Any = run.summary
    source = result["data"]["source"]
    files = {key: Path(path).name for key, path in located_paths(dict(run.settings)).items()}
    settings = run.settings.model_copy(update={"address": None, **files})
    held_out, model, words = result["held_out"], run.predictor.model, wording(result)
    assert model
    is_saved = result["model"]["name"] in LEARNERS  # an estimator object is not
    are_chances = bool(words.predicted) or model.fitted.has_probabilities
    config = to_toml(settings).splitlines()
    return render(
        "run.html",
        result=result,
        name=Path(source).name,
        notes=without_folders(result["notes"], source, *input_files(run.settings)),
        target=target_name(result),
        verdict=verdict,
        words=words,
        spelled=run.words,
        models=models,
        metric=headline_metric(result),
        figures=usual_figures(held_out) if held_out else {},
        search_metric=Metric(result["search"]["scoring"]),
        plots=_plots(run),
        choices=choices(result, is_saved),
        thresholds=run.evidence and thresholds(run.evidence, model),
        effects=effects(run, are_chances),
        ways={each.word: each.by_label for each in run.dependence if each.values.kind == "levels"},
        are_chances=are_chances,
        horizon=model.decision.horizon,
        ratio=next((key for key in RATIOS if key in result["features"][0]), None),
        runners_up=_runners_up(result),
        is_sparse=run.predictor.encoder.sparse,
        settings=settings,
        most_listed=_MOST_LISTED,
        methods=methods_paragraph(run),
        is_saved=is_saved,
        changed=changed_settings(settings),
        config="\n".join(line for line in config if line and not line.startswith("#")),
    )


def _plots(run: Result) -> dict[str, Chart]:
    """Those that apply to this run."""
    result: Any = run.summary
    search, held_out, evidence = result["search"], result["held_out"], run.evidence
    drawn = {"size_curve": charts.size_curve(result)}
    if len(run.history) > 1:
        drawn["convergence"] = charts.convergence(run.history, search["scoring"], search["score"])
    if not (held_out and evidence):
        return drawn
    if curves := prediction_charts.threshold_curves(evidence):
        drawn["roc"] = prediction_charts.roc(curves)
        drawn["precision_recall"] = prediction_charts.precision_recall(curves)
    if survival := charts.risk_groups(held_out):
        drawn["risk_groups"] = survival
    elif not evidence.task.n_classes:
        drawn["predicted_against_true"] = prediction_charts.predicted_against_true(evidence)
    if calibration := charts.calibration(held_out):
        drawn["calibration"] = calibration
    if held_out.get("periods"):
        drawn["periods"] = charts.periods(result)
    if held_out.get("permutations", {}).get("scores"):
        drawn["permutations"] = charts.permutations(result)
    return drawn


def _runners_up(result: Any) -> dict[str, float]:
    """The features that many outer folds chose and the final search did not, with that share."""
    shares, selected = (result["stability"] or {}).get("frequencies", {}), set(result["selected"])
    return {name: each for name, each in shares.items() if each >= _OFTEN and name not in selected}
