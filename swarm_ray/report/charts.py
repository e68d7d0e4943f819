"""The charts that need only what result.json and history.csv hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swarm_ray.report.chart import BLUE, GREEN, GREY, ORANGE, Axis, Chart, Series
from swarm_ray.report.metrics import Metric, headline_metric
from swarm_ray.report.sizes import scores_by_limit

Summary = Mapping[str, Any]

_MOST_MISTAKES = 20


def size_curve(result: Summary) -> Chart:
    """Score against size or cost, with its 95% band, two baselines and the chosen subset."""
    curve, held_out, metric = result["curve"], result["held_out"], headline_metric(result)
    key = "cost" if "cost" in result else "size"
    sizes, chosen = [point[key] for point in curve], result.get("cost", len(result["selected"]))
    series = []
    if result["search"]["scoring"] == metric.key:
        scores = _plain(metric, [point["score"] for point in curve])
        style: Any = (GREY, "dashed") if held_out else (BLUE, "joined")
        series.append(Series("search (optimistic)", sizes, scores, *style))
    if held_out:
        tested = sorted(scores_by_limit(result).items())
        scores = _plain(metric, [each["value"] for _, each in tested])
        band = [metric.ends(each["value_interval"]) for _, each in tested]
        series.append(Series("held out", [at for at, _ in tested], scores, BLUE, "joined", band))
        whole = _plain(metric, [held_out["baselines"]["all_features"]["value"]] * 2)
    # A cost may be 0, which a log axis cannot show.
    x = (
        Axis.over("Cost", sizes)
        if key == "cost"
        else Axis.logarithmic("Features", sizes, [chosen, *sizes])
    )
    if held_out:
        series.append(Series("all features", [x.low, x.high], whole, GREEN, "dashed"))
    return Chart(x, _score_axis(metric, series), series, chosen)


def periods(result: Summary) -> Chart:
    held_out = result["held_out"]
    metric, spans = Metric(held_out["metric"]), held_out["periods"]
    numbers = list(range(len(spans)))
    scores = _plain(metric, [each["value"] for each in spans])
    series = [Series("the selection", numbers, scores, BLUE, "joined")]
    for name in spans[0]["baselines"]:
        scores = _plain(metric, [each["baselines"][name] for each in spans])
        label, colour = ("all features", GREEN) if name == "all_features" else ("guessing", GREY)
        series.append(Series(label, numbers, scores, colour, "dashed"))
    ticks = {float(at): spans[at]["start"] for at in numbers[:: -(-len(spans) // 3)]}
    x = Axis("Start of the period", -0.5, len(spans) - 0.5, ticks)
    return Chart(x, _score_axis(metric, series), series)


def permutations(result: Summary) -> Chart:
    """A histogram of the held-out scores on shuffled targets, beside that on the true one."""
    metric, test = headline_metric(result), result["held_out"]["permutations"]
    scores = _plain(metric, [test["observed"], *test["scores"]])
    x = Axis.over(metric.title, scores, metric.is_percentage)
    counts, edges = np.histogram(scores[1:], 30, (x.low, x.high))
    top = max(counts.max(), 5)
    series = [
        Series("shuffled targets", edges.repeat(2), [0, *counts.repeat(2), 0], GREY),
        Series("true target", [scores[0]] * 2, [0, top], ORANGE),
    ]
    return Chart(x, Axis.over("Runs", [0, top]), series)


def convergence(history: Sequence[Summary], scoring: str, chosen: float | None = None) -> Chart:
    """The search's own score against the subsets that it has asked for, and that of its answer."""
    metric, spent = Metric(scoring), [row["evaluations"] for row in history]
    series = [
        Series(name, spent, _plain(metric, [row[key] for row in history]), colour)
        for key, name, colour in (
            ("mean_score", "generation mean", GREY),
            ("best_score", "leading subset", BLUE),
        )
    ]
    if chosen is not None:
        series.append(Series("chosen", spent[-1:], _plain(metric, [chosen]), ORANGE, "dots"))
    return Chart(Axis.over("Subsets scored", [0, *spent]), _score_axis(metric, series), series)


def calibration(scores: Summary) -> Chart | None:
    """Of a run's held-out rows, or of newly scored ones."""
    if not (bins := (scores.get("calibration") or {}).get("bins")):
        return None
    x, y = ([each[key] for each in bins] for key in ("predicted", "observed"))
    are_chances = scores.get("brier") is not None
    return against_diagonal(Series("similar rows", x, y, BLUE, "joined"), "Observed", are_chances)


def against_diagonal(series: Series, title: str, are_chances: bool = False) -> Chart:
    values = [*series.x, *series.y, *[0] * are_chances]
    x, y = (Axis.over(each, values, are_chances) for each in ("Predicted", title))
    ends = [x.low, x.high]
    return Chart(x, y, [series, Series("perfect", ends, ends, GREY, "dashed")])


def risk_groups(scores: Summary) -> Chart | None:
    if not (groups := scores.get("risk_groups")):
        return None
    between = [("", GREY)] * (len(groups) - 2)
    looks = [("lowest risk", BLUE), *between, ("highest risk", ORANGE)]
    series = [
        Series(label, np.repeat(each["times"], 2)[1:], np.repeat(each["survival"], 2)[:-1], colour)
        for each, (label, colour) in zip(groups, looks, strict=False)
    ]
    times = Axis.over("Time", [time for each in groups for time in each["times"]])
    return Chart(times, Axis.over("Share without the event", [0, 1], True), series)


def _score_axis(metric: Metric, series: list[Series]) -> Axis:
    ends = [end for each in series for interval in each.band for end in interval or ()]
    scores = [score for each in series for score in each.y]
    return Axis.over(metric.title, scores + ends, metric.is_percentage)


def _plain(metric: Metric, scores: Any) -> Any:
    """None becomes NaN, which is not drawn."""
    return metric.plain(np.array(scores, float))


def commonest_mistakes(confusion: list[list[int]]) -> list[tuple[int, int, int]]:
    """For a matrix that is too large to draw: counts, with their true and predicted classes."""
    counts = np.array(confusion)
    np.fill_diagonal(counts, 0)
    cells = (divmod(int(at), len(counts)) for at in np.argsort(-counts, None)[:_MOST_MISTAKES])
    return [(int(counts[cell]), *cell) for cell in cells if counts[cell]]
