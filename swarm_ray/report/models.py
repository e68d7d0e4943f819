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
    percent: int  # of the delivered blend


def learner_name(name: str, result: Mapping[str, Any]) -> str:
    """An estimator object goes by its class's name."""
    from swarm_ray.tasks import Regression  # it loads numpy, which `--help` must not wait for

    if name == Regression.linear_learner and (own := wording(result).linear_model):
        return own
    return LEARNERS[name].label if name in LEARNERS else name


def model_name(result: Mapping[str, Any], most_members: int = 3) -> str:
    """Such as "a blend of boosted trees (67%) and logistic regression (33%)"."""
    model = result["model"] or result["search"]["classifier"]
    weights: Counter[str] = Counter()
    for member in model.get("parameters", {}).get("members", ()):
        weights[learner_name(member["name"], result)] += member["weight"]
    if len(weights) < 2:
        return next(iter(weights), learner_name(model["name"], result))
    shares = Counter(_percents(weights)).most_common()
    if len(rest := shares[most_members:]) > 1:
        shares[most_members:] = [(f"{len(rest)} others", sum(share for _, share in rest))]
    parts = [f"{name} ({share}%)" for name, share in shares]
    return f"a blend of {', '.join(parts[:-1])} and {parts[-1]}"


def candidate_rows(result: Mapping[str, Any]) -> list[CandidateRow]:
    """Best first; none unless `auto` chose the model."""
    parameters, power = result["model"]["parameters"], wording(result).loss_power
    weights = {
        _candidate_name(each, result): each["weight"] for each in parameters.get("members", ())
    }
    losses = {
        _candidate_name(each, result): each["loss"] for each in parameters.get("candidates", ())
    }
    percents = _percents(weights)
    return [
        CandidateRow(name, amount(loss**power), percents.get(name, 0))
        for name, loss in losses.items()
    ]


def _percents(weights: Mapping[str, float]) -> dict[str, int]:
    """Whole numbers that add up to 100: those with the largest remainders are rounded up."""
    exact = {name: 100 * weight / sum(weights.values()) for name, weight in weights.items()}
    spare = 100 - sum(map(int, exact.values()))
    raised = sorted(exact, key=lambda name: -(exact[name] % 1))[:spare]
    return {name: int(share) + (name in raised) for name, share in exact.items()}


def _candidate_name(candidate: Mapping[str, Any], result: Mapping[str, Any]) -> str:
    """With the settings in which it differs from the defaults."""
    changed = (pair for section in candidate["settings"].values() for pair in section.items())
    settings = ", ".join(f"{key} = {value}" for key, value in changed)
    name = learner_name(candidate["name"], result).removeprefix("a ")
    return f"{name} ({settings})" if settings else name
