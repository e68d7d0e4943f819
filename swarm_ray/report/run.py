"""The report of one run."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from swarm_ray.config.learners import LEARNERS
from swarm_ray.config.writing import changed_settings, to_toml
from swarm_ray.procedure.result import RATIOS, Result
from swarm_ray.report import models, plots, prediction_plots, verdict
from swarm_ray.report.methods import methods_paragraph
from swarm_ray.report.metrics import Metric
from swarm_ray.report.page import render
from swarm_ray.report.wording import wording

_MOST_LISTED = 200  # features or classes; the folder's other files have them all
_MOST_IN_GRID = 25  # classes; a larger confusion matrix is drawn as a picture
_MOST_DRAWN = 8  # features
_OFTEN = 0.5  # of the outer folds


def render_report(run: Result) -> str:
    result: Any = run.summary
    settings, source = run.settings.model_copy(update={"address": None}), result["data"]["source"]
    held_out = result["held_out"]
    shown = _shown_dependence(run)
    means = [mean for each in shown for mean in each["means"]]
    config = to_toml(settings).splitlines()
    return render(
        "run.html",
        result=result,
        name=Path(source).name,
        verdict=verdict,
        words=wording(result),
        models=models,
        metric=Metric(held_out["metric"] if held_out else result["search"]["scoring"]),
        figures={key: Metric(own) for key, own in run.predictor.task.figures.items()},
        search_metric=Metric(result["search"]["scoring"]),
        plots={name: plots.svg(figure) for name, figure in _plots(run).items()},
        dependence=shown,
        ratio=next((key for key in RATIOS if key in result["features"][0]), None),
        dependence_range=(min(means, default=0), max(means, default=0)),
        runners_up=_runners_up(result),
        is_sparse=run.predictor.encoder.sparse,
        exposure=settings.exposure,
        most_listed=_MOST_LISTED,
        methods=methods_paragraph(run),
        is_saved=result["model"]["name"] in LEARNERS,  # an estimator object is not
        command=shlex.join(["swarm-ray", "run", source, "--config", "config.toml"]),
        changed=changed_settings(settings),
        config="\n".join(line for line in config if line and not line.startswith("#")),
    )


def _plots(run: Result) -> dict[str, Figure]:
    """Those that apply to this run."""
    result: Any = run.summary
    drawn = {"size_curve": plots.size_curve(result)}
    if len(run.history) > 1:
        drawn["convergence"] = plots.convergence(run.history, result["search"]["scoring"])
    held_out, evidence = result["held_out"], run.evidence
    if not (held_out and evidence):
        return drawn
    if curves := prediction_plots.threshold_curves(evidence):
        drawn["roc"] = prediction_plots.roc(curves)
        drawn["precision_recall"] = prediction_plots.precision_recall(curves)
    if groups := held_out.get("risk_groups"):
        drawn["risk_groups"] = prediction_plots.risk_groups(groups)
        if groups[0]["predicted"] is not None:
            drawn["survival_calibration"] = prediction_plots.survival_calibration(groups)
    elif not evidence.task.n_classes:
        drawn["predicted_against_true"] = prediction_plots.predicted_against_true(evidence)
    elif result["model"]["has_probabilities"]:
        drawn["calibration"] = prediction_plots.calibration(evidence)
    if len(held_out.get("confusion") or ()) > _MOST_IN_GRID:
        drawn["confusion"] = plots.confusion(result)
    if held_out.get("periods"):
        drawn["periods"] = plots.periods(result)
    if held_out.get("permutations", {}).get("scores"):
        drawn["permutations"] = plots.permutations(result)
    return drawn


def _shown_dependence(run: Result) -> list[dict[str, Any]]:
    """A text has a list of words instead, and a user's survival estimator gives no chances."""
    return [
        {
            "feature": f"{each.word}, by {each.values.cycle}" if each.values.cycle else each.word,
            "labels": each.values.labels,
            "positions": each.values.positions,
            "means": each.decided[:, each.shown].tolist(),
            "of_class": each.task.names[each.shown] if each.task.names else None,
        }
        for each in run.dependence
        if each.values.kind != "words" and np.isfinite(each.decided).all()
    ][:_MOST_DRAWN]


def _runners_up(result: Any) -> dict[str, float]:
    """The features that many outer folds chose and the final search did not, with that share."""
    shares, selected = (result["stability"] or {}).get("frequencies", {}), set(result["selected"])
    return {name: each for name, each in shares.items() if each >= _OFTEN and name not in selected}
