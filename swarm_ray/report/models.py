"""A result's model, and the candidates that `auto` chose it from, in words."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from swarm_ray.config.learners import LEARNERS
from swarm_ray.errors import amount
from swarm_ray.report.wording import wording


class CandidateRow(NamedTuple):
    name: str
    loss: str  # log loss, or RMSE in regression
    weight: float  # in the delivered blend


def learner_name(name: str) -> str:
    """An estimator object goes by its class's name."""
    return LEARNERS[name].label if name in LEARNERS else name


def model_name(result: Mapping[str, Any], most_members: int = 3) -> str:
    """Such as "a blend of boosted trees (67%) and logistic regression (33%)"."""
    model = result["model"] or result["search"]["classifier"]
    weights: Counter[str] = Counter()
    for member in model.get("parameters", {}).get("members", ()):
        weights[learner_name(member["name"])] += member["weight"]
    if len(weights) < 2:
        return next(iter(weights), learner_name(model["name"]))
    parts = [f"{name} ({weight:.0%})" for name, weight in weights.most_common()]
    if len(parts) > most_members + 1:
        parts[most_members:] = [f"{len(parts) - most_members} others"]
    return f"a blend of {', '.join(parts[:-1])} and {parts[-1]}"


def candidate_rows(result: Mapping[str, Any]) -> list[CandidateRow]:
    """Best first; none unless `auto` chose the model."""
    parameters, power = result["model"]["parameters"], wording(result).loss_power
    weights = {_candidate_name(each): each["weight"] for each in parameters.get("members", ())}
    losses = {_candidate_name(each): each["loss"] for each in parameters.get("candidates", ())}
    return [
        CandidateRow(name, amount(loss**power), weights.get(name, 0))
        for name, loss in losses.items()
    ]


def _candidate_name(candidate: Mapping[str, Any]) -> str:
    """With the settings in which it differs from the defaults."""
    changed = (pair for section in candidate["settings"].values() for pair in section.items())
    settings = ", ".join(f"{key} = {value}" for key, value in changed)
    name = learner_name(candidate["name"]).removeprefix("a ")
    return f"{name} ({settings})" if settings else name
