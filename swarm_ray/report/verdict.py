"""A result in plain sentences, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

Summary = Mapping[str, Any]

BASELINE_NAMES = {
    "majority": "always the commonest class",
    "mean": "always the mean",
    "all_features": "all features",
    "filter": "a filter of the same size",
    "l1_logistic": "L1 logistic regression of the same size",
    "lasso": "the lasso of the same size",
}
_METRIC_NAMES = {"roc_auc": "ROC AUC", "r2": "R²", "balanced_accuracy": "balanced accuracy"}


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric)


def headline(result: Summary) -> str:
    data, held_out, search = result["data"], result["held_out"], result["search"]
    noun = "terms" if data["kind"] == "text" else "features"
    subset = f"{len(result['selected']):,} of {data['features']:,} {noun}"
    if held_out is None:
        return (
            f"Selected {subset}. No held-out score was taken; the search's own "
            f"{search['scoring']}, {search['score']:.3f}, is optimistic."
        )
    metric = held_out.get("metric", "accuracy")
    value = held_out.get("value", held_out.get(metric))
    low, high = held_out.get("value_interval") or held_out["interval"]
    where = "on the test file" if held_out["method"] == "test-file" else "on held-out rows"
    if "split" in result and held_out["method"] != "test-file":
        where += f" ({result['split']['reason']})"
    return (
        f"Selected {subset}: {metric_name(metric)} {value:.3f} "
        f"(95% interval {low:.3f} to {high:.3f}) {where}."
    )


def verdict(result: Summary) -> str | None:
    """Whether the selection helped, judged on the same rows by the interval of its lead."""
    if (held_out := result["held_out"]) is None:
        return None
    metric = metric_name(held_out["metric"])
    (blind, blind_lead), *others = (
        (name, each["lead"]) for name, each in held_out["baselines"].items()
    )
    lead = dict(others)
    if blind_lead[0] <= 0:
        return (
            f"The selection did not help: its {metric} is not clearly above that of "
            f"{BASELINE_NAMES[blind]}. Do not rely on these features."
        )
    low, high = lead.pop("all_features")
    if high < 0:
        sentence = f"The selection did not help {metric}: all features do clearly better."
    elif low > 0:
        sentence = f"The selection helped: its {metric} is clearly above that of all features."
    else:
        sentence = f"The selection's {metric} is within noise of that of all features."
    if ahead := [BASELINE_NAMES[name] for name, (_, high) in lead.items() if high < 0]:
        sentence += f" It is clearly behind {' and '.join(ahead)}."
    return sentence
