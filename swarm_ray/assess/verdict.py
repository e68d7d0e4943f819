"""A result in plain sentences, for the terminal and the report."""

from typing import Any

Result = dict[str, Any]

BASELINE_NAMES = {
    "majority": "always the commonest class",
    "all_features": "all features",
    "filter": "a filter of the same size",
    "l1_logistic": "L1 logistic regression of the same size",
}


def headline(result: Result) -> str:
    data, held_out, search = result["data"], result["held_out"], result["search"]
    noun = "terms" if data["kind"] == "text" else "features"
    subset = f"{len(result['selected']):,} of {data['features']:,} {noun}"
    if held_out is None:
        return (
            f"Selected {subset}. No held-out score was taken; the search's own "
            f"{search['scoring']}, {search['score']:.3f}, is optimistic."
        )
    score = f"{held_out['accuracy']:.1%} accuracy{_span(held_out['interval'])}"
    if held_out["skewed"]:
        balanced = held_out["balanced_accuracy"]
        score += f" and {balanced:.1%} balanced accuracy{_span(held_out['balanced_interval'])}"
    own = held_out.get("roc_auc" if search["scoring"] == "roc_auc" else "score")
    if own is not None and search["scoring"] not in ("accuracy", "balanced_accuracy"):
        score = f"{search['scoring']} {own:.3f}, {score}"
    where = {
        "test-file": "on the test file",
        "nested": "on outer folds that repeat the whole job",
        "holdout": "on a hold-out that repeats the whole job",
    }[held_out["method"]]
    rivals = held_out["baselines"]
    metric = "balanced_accuracy" if held_out["skewed"] else "accuracy"  # as in the verdict
    kind = "a balanced accuracy" if held_out["skewed"] else "an accuracy"
    return (
        f"Selected {subset}: {score} {where}, against {kind} of "
        f"{rivals['all_features'][metric]:.1%} with all {noun} and "
        f"{rivals['filter'][metric]:.1%} with a filter of the same size."
    )


def verdict(result: Result) -> str | None:
    """Whether the selection helped, judged on the same rows by the interval of its lead."""
    if (held_out := result["held_out"]) is None:
        return None
    metric = "balanced accuracy" if held_out["skewed"] else "accuracy"
    lead = {name: rival["lead"] for name, rival in held_out["baselines"].items()}
    if lead["majority"][0] <= 0:
        return (
            f"The selection did not help: its {metric} is not clearly above that of always "
            "guessing the commonest class. Do not rely on these features."
        )
    low, high = lead["all_features"]
    if high < 0:
        sentence = f"The selection did not help {metric}: all features do clearly better."
    elif low > 0:
        sentence = f"The selection helped: its {metric} is clearly above that of all features."
    else:
        sentence = f"The selection's {metric} is within noise of that of all features."
    ahead = [BASELINE_NAMES[name] for name in ("filter", "l1_logistic") if lead[name][1] < 0]
    if ahead:
        sentence += f" It is clearly behind {' and '.join(ahead)}."
    return sentence


def _span(interval: list[float]) -> str:
    return f" (95% interval {interval[0]:.1%} to {interval[1]:.1%})"
