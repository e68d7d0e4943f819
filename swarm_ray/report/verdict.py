"""A result's short answer, in plain sentences and one table, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from swarm_ray.config.learners import CUSTOM_SCORE
from swarm_ray.errors import amount, counted
from swarm_ray.report.metrics import Metric, headline_metric
from swarm_ray.report.wording import target_name, wording

Summary = Mapping[str, Any]

_BASELINE_NAMES = {
    "filter": "a filter of the same size",
    "l1_logistic": "L1 logistic regression",
    "lasso": "the lasso",
    "cox_lasso": "the Cox lasso",
    "kept": "the kept features alone",
}
MOST_LISTED = 12
NEARLY_ALL = 0.9  # of another model's gain over guessing


class Verdict(NamedTuple):
    claim: str
    grounds: str
    tone: Literal["good", "neutral", "warning"] = "good"

    def __str__(self) -> str:
        return f"{self.claim}: {self.grounds}"


class ScoreRow(NamedTuple):
    name: str
    score: str
    interval: str
    difference: str = ""  # from the selection on the same rows, as are the next two
    difference_interval: str = ""
    standing: str = ""


class Detections(NamedTuple):
    found: int
    missed: int
    false_alarms: int


def baseline_names(result: Summary) -> dict[str, str]:
    words = wording(result)
    whole = {"all_features": f"all {_candidates(result)}"}
    priced = {"filter": "a filter with the same money"} if "cost" in result else {}
    return whole | _BASELINE_NAMES | priced | {words.dummy_baseline: f"always {words.guess}"}


def headline(result: Summary) -> str:
    return f"{selection(result)}{':' if result['held_out'] else '.'} {score(result)}"


def selection(result: Summary) -> str:
    opening = f"Selected {len(result['selected']):,} of {_candidates(result)}"
    if "cost" not in result:
        return opening
    of_budget = "" if result["budget"] is None else f" (budget {result['budget']:,.6g})"
    return f"{opening}, at a cost of {result['cost']:,.6g}{of_budget}"


def score(result: Summary) -> str:
    held_out, metric = result["held_out"], headline_metric(result)
    if held_out is None:
        own = metric.phrase(result["search"]["score"])
        return f"No held-out score was taken; the search's own {own} is optimistic."
    where = "the test file"
    if held_out["method"] != "test-file":
        where = f"held-out rows ({result['split']['reason']})"
    return f"{metric.phrase(held_out['value'])} on {where}."


def meaning(result: Summary, scores: Summary | None) -> str | None:
    """A score in plain words. `scores` are the run's held-out ones, or those of new rows."""
    if not scores or (value := scores["value"]) is None:
        return None
    metric, words = Metric(scores["metric"]), wording(result)
    times = f"{100 * value:.{1 if 0.99 < value < 1 else 0}f} times in 100"
    if metric.key == "accuracy":
        return f"It names the right class {times}."
    if metric.key == "balanced_accuracy":
        return f"It names the right class {times}, if every class counts alike."
    if metric.key.startswith("roc_auc"):
        one = f"'{scores['positive']}'" if "positive" in scores else "a class"
        return f"It ranks a row of {one} above a row of another class {times}."
    if metric.key == "concordance":
        return f"Of two rows, it tells whose event comes first {times}."
    if metric.key == "r2":
        share = f"{value:.1%}" if value > 0 else "none"
        off = f", and is off by {amount(scores['mae'])} on average" if scores.get("mae") else ""
        return f"It explains {share} of the variance of {target_name(result)}{off}."
    guess = scores["baselines"].get(words.dummy_baseline, {}).get("value")
    if metric.is_error and guess:
        saved = 1 - value / guess
        than = f"{'less' if saved >= 0 else 'more'} than that of always guessing {words.guess}"
        return f"Its error is {abs(saved):.0%} {than}."
    return None


def verdict(result: Summary) -> Verdict | None:
    """It warns only of a selection that fails against a guess, or a rival of its own size."""
    if not (held_out := result["held_out"]):
        return None
    metric, words, names = Metric(held_out["metric"]), wording(result), baseline_names(result)
    rivals = dict(held_out["baselines"])
    guess, whole = rivals.pop(words.dummy_baseline), rivals.pop("all_features")
    if _standing(guess) != "worse":
        grounds = f"its {metric.name} is not clearly better than always guessing {words.guess}."
        return Verdict(
            "The selection did not help", f"{grounds} Do not rely on these features.", "warning"
        )
    if ahead := [names[name] for name, each in rivals.items() if _standing(each) == "better"]:
        grounds = f"its {metric.name} is clearly behind that of {' and '.join(ahead)}."
        return Verdict("A simpler method beat the selection", grounds, "warning")
    if len(result["selected"]) == result["data"]["features"]:
        return Verdict("The search kept every feature", "the model clearly beats guessing.")
    everything = names["all_features"]
    if _standing(whole) == "within noise":
        grounds = f"its {metric.name} is within noise of that of {everything}."
        return Verdict("The short list shows no clear loss", grounds)
    gain, lead = _lead(held_out, guess), _lead(held_out, whole)
    if lead > 0:
        grounds = f"its {metric.name} is clearly better than with {everything}"
        return Verdict("The selection helped", f"{grounds}, by {metric.gap(lead)}.")
    kept = gain / (gain - lead)
    grounds = (
        f"it keeps {min(kept, 0.99):.0%} of what {everything} gain over guessing, "
        f"and its {metric.name} is worse by {metric.gap(lead)}."
    )
    if kept >= NEARLY_ALL:
        return Verdict("The short list costs little", grounds)
    return Verdict("The short list has a price", grounds, "neutral")


def findings(result: Summary) -> list[str]:
    """The verdict, and the sentences that follow it."""
    return [str(judged), *details(result)] if (judged := verdict(result)) else details(result)


def details(result: Summary) -> list[str]:
    sentences = [_threshold(result)]
    if held_out := result["held_out"]:
        opening = _custom_score(result, held_out), _detections(result, held_out), _exceeded(result)
        sentences = [*opening, *sentences, _chance(held_out)]
    return list(filter(None, sentences))


def score_rows(result: Summary) -> list[ScoreRow]:
    """The selection, then its baselines, in the user's metric."""
    if (held_out := result["held_out"]) is None:
        return []
    metric, baselines = Metric(held_out["metric"]), held_out["baselines"]

    def row(name: str, scores: Summary) -> ScoreRow:
        interval = scores["value_interval"] if scores["size"] else None  # a guess needs none
        own = name, metric.show(scores["value"]), metric.span(interval)
        if not scores.get("lead"):
            return ScoreRow(*own)
        ends = metric.changes([-end for end in scores["lead"]])
        return ScoreRow(*own, metric.change(-_lead(held_out, scores)), ends, _standing(scores))

    named = baseline_names(result).items()
    rivals = [row(name, baselines[key]) for key, name in named if key in baselines]
    return [row("the selection", held_out), *rivals]


def filter_offer(result: Summary, words: Mapping[str, str] = {}) -> str | None:
    """The filter's own features, if it beat the selection and a guess. `words` spell out stems."""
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
    noun = "word stems" if result["data"]["kind"] == "text" and not words else "features"
    spelled = listed([words.get(name, name) for name in features])
    return f"The filter scored better{doubt}. Its {noun}: {spelled}."


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more


def rounds_of(held_out: Summary) -> float:
    """How often each held-out row of a classification was tested."""
    return sum(each["support"] for each in held_out["per_class"].values()) / held_out["rows"]


def rounded_detections(hits: int, positives: int, alarms: int, rounds: float) -> Detections:
    """From counts over all rounds to those of a mean round."""
    found, total, false = (round(count / rounds) for count in (hits, positives, alarms))
    return Detections(found, total - found, false)


def _standing(baseline: Summary) -> str:
    """By the interval of the selection's lead over it, on the same rows."""
    low, high = baseline["lead"] or (0, 0)
    return "worse" if low > 0 else "better" if high < 0 else "within noise"


def _lead(held_out: Summary, baseline: Summary) -> float:
    """On large data the two values are of unlike fits, and only the interval is of a true pair."""
    plain = held_out["value"] - baseline["value"]
    low, high = baseline["lead"] or (plain, plain)
    return plain if low <= plain <= high else (low + high) / 2


def _candidates(result: Summary) -> str:
    return counted(
        result["data"]["features"], "term" if result["data"]["kind"] == "text" else "feature"
    )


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
    found, missed, false = rounded_detections(hits, sum(confusion[code]), called - hits, rounds)
    mean = f" (the mean of {rounds:.0f} rounds)" if rounds >= 1.5 else ""
    sentence = (
        f"Of {counted(found + missed, 'row')} of the class '{positive}' it finds {found:,} "
        f"and misses {missed:,}, with {counted(false, 'false alarm')}{mean}."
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
