"""A result's model, and the candidates that `auto` chose it from, in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from swarm_ray.report.metrics import amount

_NAMES = {
    "knn": "nearest neighbours",
    "svm": "a support vector machine",
    "linear-svm": "a linear support vector machine",
    "logistic": "logistic regression",
    "nb": "naive Bayes",
    "boosting": "boosted trees",
    "ridge": "ridge regression",
}


class CandidateRow(NamedTuple):
    name: str
    loss: str  # log loss, or RMSE for a quantity
    weight: float  # in the delivered blend


def learner_name(name: str) -> str:
    """An estimator object goes by its class's name."""
    return _NAMES.get(name, name)


def model_name(result: Mapping[str, Any]) -> str:
    """Such as "a blend: boosted trees (depth 2) 67%, logistic regression 33%"."""
    model = result.get("model") or result["search"]["classifier"]
    members = sorted(model.get("parameters", {}).get("members", ()), key=lambda x: -x["weight"])
    if len(members) < 2:
        return _candidate_name(members[0]) if members else learner_name(model["name"])
    shares = [
        f"{_candidate_name(each).removeprefix('a ')} {each['weight']:.0%}" for each in members
    ]
    return f"a blend: {', '.join(shares)}"


def candidate_rows(result: Mapping[str, Any]) -> list[CandidateRow]:
    """Best first; none unless `auto` chose the model."""
    parameters, power = result["model"]["parameters"], 1 if result["data"]["classes"] else 0.5
    weights = {_candidate_name(each): each["weight"] for each in parameters.get("members", ())}
    losses = {_candidate_name(each): each["loss"] for each in parameters.get("candidates", ())}
    return [
        CandidateRow(name, amount(loss**power), weights.get(name, 0))
        for name, loss in losses.items()
    ]


def _candidate_name(candidate: Mapping[str, Any]) -> str:
    """Only boosting is tried with several settings."""
    own = candidate["settings"].get("boosting", {})
    settings = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in own.items())
    return learner_name(candidate["name"]) + (f" ({settings})" if settings else "")
