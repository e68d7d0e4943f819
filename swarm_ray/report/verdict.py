"""A result's short answer, in plain sentences and one table, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from swarm_ray.config.learners import CUSTOM_SCORE
from swarm_ray.errors import amount, counted
from swarm_ray.report.metrics import Metric
from swarm_ray.report.wording import wording

Summary = Mapping[str, Any]

_BASELINE_NAMES = {
    "all_features": "all features",
    "filter": "a filter of the same size",
    "l1_logistic": "L1 logistic regression",
    "lasso": "the lasso",
    "cox_lasso": "the Cox lasso",
    "kept": "the kept features alone",
}
_MOST_LISTED = 12


class ScoreRow(NamedTuple):
    name: str
    size: str
    score: str
    interval: str
    standing: str  # against the selection


def baseline_names(result: Summary) -> dict[str, str]:
    words = wording(result)
    priced = {"filter": "a filter with the same money"} if "cost" in result else {}
    return _BASELINE_NAMES | priced | {words.dummy_baseline: f"always {words.guess}"}


def headline(result: Summary) -> str:
    data, held_out, search = result["data"], result["held_out"], result["search"]
    noun = "terms" if data["kind"] == "text" else "features"
    opening = f"Selected {len(result['selected']):,} of {data['features']:,} {noun}"
    if "cost" in result:
        of_budget = "" if result["budget"] is None else f" (budget {result['budget']:,.6g})"
        opening += f", at a cost of {result['cost']:,.6g}{of_budget}"
    if held_out is None:
        own = Metric(search["scoring"]).phrase(search["score"])
        return f"{opening}. No held-out score was taken; the search's own {own} is optimistic."
    where = "the test file"
    if held_out["method"] != "test-file":
        where = f"held-out rows ({result['split']['reason']})"
    return f"{opening}: {Metric(held_out['metric']).phrase(held_out['value'])} on {where}."


def findings(result: Summary) -> list[str]:
    """The sentences that follow the headline."""
    sentences = [_threshold(result)]
    if held_out := result["held_out"]:
        judged = _verdict(result, held_out), _chance(held_out)
        opening = _custom_score(result, held_out), _detections(result, held_out), _exceeded(result)
        sentences = [*opening, *sentences, *judged]
    return list(filter(None, sentences))


def score_rows(result: Summary) -> list[ScoreRow]:
    """The selection, then its baselines, in the user's metric."""
    if (held_out := result["held_out"]) is None:
        return []
    metric, baselines = Metric(held_out["metric"]), held_out["baselines"]

    def row(name: str, scores: Summary, standing: str) -> ScoreRow:
        interval = scores["value_interval"] if scores["size"] else None  # a guess needs none
        figures = metric.show(scores["value"]), metric.span(interval)
        return ScoreRow(name, f"{scores['size']:,.0f}", *figures, standing)

    return [row("the selection", held_out, "")] + [
        row(name, baselines[key], _standing(baselines[key]))
        for key, name in baseline_names(result).items()
        if key in baselines
    ]


def filter_offer(result: Summary) -> str | None:
    """The filter's own features, if it beat the selection and a constant guess."""
    held_out, features = result["held_out"], result["filter_selected"]
    if held_out is None or set(features) <= set(result["selected"]):
        return None
    rival = held_out["baselines"]["filter"]
    # The middle of the lead's interval, since on large data the two values are of unlike fits.
    if not rival["lead"] or sum(rival["lead"]) >= 0:
        return None
    if rival["value_interval"][0] <= held_out["baselines"][wording(result).dummy_baseline]["value"]:
        return None
    doubt = "" if _standing(rival) == "better" else ", though within noise"
    return f"The filter scored better{doubt}. Its features: {listed(features)}."


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def rounds_of(held_out: Summary) -> float:
    """How often each held-out row of a classification was tested."""
    return sum(each["support"] for each in held_out["per_class"].values()) / held_out["rows"]


def _standing(baseline: Summary) -> str:
    """By the interval of the selection's lead over it, on the same rows."""
    low, high = baseline["lead"] or (0, 0)
    return "worse" if low > 0 else "better" if high < 0 else "within noise"


def _verdict(result: Summary, held_out: Summary) -> str:
    metric, dummy = Metric(held_out["metric"]).name, wording(result).dummy_baseline
    standings = {name: _standing(each) for name, each in held_out["baselines"].items()}
    if standings.pop(dummy) != "worse":
        guess = f"always guessing {wording(result).guess}"
        return (
            f"The selection did not help: its {metric} is not clearly better than {guess}. "
            "Do not rely on these features."
        )
    behind = -sum(held_out["baselines"]["all_features"]["lead"] or (0, 0)) / 2
    sentence = {
        "better": f"The selection did not help the score: all features give a better {metric}, "
        f"by {behind:.2g}.",
        "worse": f"The selection helped: its {metric} is clearly better than with all features.",
        "within noise": f"The selection's {metric} is within noise of that of all features.",
    }[standings.pop("all_features")]
    if len(result["selected"]) == result["data"]["features"]:
        sentence = "The search kept every feature."
    names = baseline_names(result)
    if ahead := [names[name] for name, each in standings.items() if each == "better"]:
        sentence += f" It is clearly behind {' and '.join(ahead)}."
    return sentence


def _custom_score(result: Summary, held_out: Summary) -> str | None:
    if result["search"]["scoring"] != CUSTOM_SCORE or held_out["score"] is None:
        return None
    return f"Your scorer gives it {amount(held_out['score'])} on those rows."


def _detections(result: Summary, held_out: Summary) -> str | None:
    """Where one class is rare, or has a threshold, a score hides how many of it are missed."""
    if "positive" not in held_out or not (held_out["skewed"] or _threshold(result)):
        return None
    positive, rounds = held_out["positive"], rounds_of(held_out)
    code, confusion = list(held_out["per_class"]).index(positive), held_out["confusion"]
    hits, called = confusion[code][code], sum(row[code] for row in confusion)
    found, total, false = (round(n / rounds) for n in (hits, sum(confusion[code]), called - hits))
    mean = f" (the mean of {rounds:.0f} rounds)" if rounds >= 1.5 else ""
    sentence = (
        f"Of {counted(total, 'row')} of the class '{positive}' it finds {found:,} and misses "
        f"{total - found:,}, with {counted(false, 'false alarm')}{mean}."
    )
    if called and abs(held_out["precision"] - hits / called) > 0.005:
        sentence += f" With the rows' weights, {held_out['precision']:.1%} of its calls are right."
    return sentence


def _exceeded(result: Summary) -> str | None:
    if (share := result["held_out"].get("exceeded")) is None:
        return None
    quantile, equalled = result["data"]["loss_parameter"], result["held_out"]["equalled"]
    found, aim = f"{share:.1%} of those rows", f"{100 * (1 - quantile):.4g}% should"
    if equalled >= 0.01:  # as where most values are 0
        found, aim = f"{found}, and equalled it in {equalled:.1%}", f"at most {aim} exceed it"
    return (
        f"The true value exceeded the prediction in {found}; for the {quantile:g} quantile, {aim}."
    )


def _threshold(result: Summary) -> str | None:
    model, held_out = result["model"] or {}, result["held_out"] or {}
    for name, key in (("recall", "sensitivity"), ("precision", "precision")):
        if asked := model.get(f"min_{name}"):
            sentence = (
                f"The threshold, {model['threshold']:.3g}, was set for {100 * asked:g}% {name}"
            )
            if (reached := held_out.get(key)) is None:
                return f"{sentence}, which no held-out row has confirmed."
            outcome = "reached" if reached >= asked else "not reached"
            return f"{sentence}, which was {outcome} on held-out rows: {reached:.1%}."
    return None


def _chance(held_out: Summary) -> str | None:
    if not (count := held_out.get("permutations", {}).get("count")):
        return None
    as_good = round(held_out["p_value"] * (1 + count)) - 1
    return (
        f"Of {count:,} runs on shuffled targets, {as_good or 'none'} scored as well: "
        f"p = {held_out['p_value']:.2g}."
    )
