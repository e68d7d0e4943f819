"""What a report says in its own way for each task and loss."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Wording(NamedTuple):
    target: str  # a template, given the result's `data`
    candidate_loss: str  # the heading over the losses of `auto`'s candidates
    loss_power: float  # that brings a mean loss to what the heading names
    loss: str
    dummy_baseline: str  # these two are keys of `held_out.baselines`
    sparse_baseline: str
    linear_output: str  # what a linear model's terms add up to
    effect_scale: str  # the unit of the features' effects
    guess: str  # what the dummy baseline always predicts
    predicted: str = ""  # what a model's score is, if not the target or a class's probability
    linear_model: str = ""  # what the `ridge` learner is, under another loss than squared error


_BY_TASK = {
    "classification": Wording(
        target="{classes:,} classes",
        candidate_loss="Log loss",
        loss_power=1,
        loss="log loss",
        dummy_baseline="majority",
        sparse_baseline="l1_logistic",
        linear_output="model's linear score",
        effect_scale="log odds",
        guess="the commonest class",
    ),
    "regression": Wording(
        target="a numeric target",
        candidate_loss="RMSE",
        loss_power=0.5,
        loss="squared error",
        dummy_baseline="mean",
        sparse_baseline="lasso",
        linear_output="prediction",
        effect_scale="the target's unit",
        guess="the mean",
    ),
    "survival": Wording(
        target="{events:,} events and a follow-up time",
        candidate_loss="Cox loss",
        loss_power=1,
        loss="partial likelihood",
        dummy_baseline="chance",
        sparse_baseline="cox_lasso",
        linear_output="risk, which is the logarithm of the relative hazard,",
        effect_scale="log hazard",
        guess="the same risk",
        predicted="chance of surviving to the horizon",
    ),
}


def _for_loss(name: str, parameter: float) -> dict[str, Any]:
    """How regression's words change."""
    if name == "absolute":
        own = {"guess": "the median", "linear_model": "linear median regression"}
        return {"candidate_loss": "MAE", "loss": "absolute error"} | own
    if name == "quantile":
        own = {
            "guess": f"the overall {parameter:g} quantile",
            "linear_model": "linear quantile regression",
        }
        return {"candidate_loss": "Pinball loss", "loss": "pinball loss"} | own
    loss = {"poisson": "Poisson", "gamma": "gamma"}.get(name, f"Tweedie (power {parameter:g})")
    outputs = {"linear_output": "logarithm of the prediction", "effect_scale": "log units"}
    own = {"loss": f"{loss} deviance", "linear_model": f"{loss} regression"}
    return {"candidate_loss": "Deviance"} | own | outputs


def wording(result: Mapping[str, Any]) -> Wording:
    data = result["data"]
    words = _BY_TASK[data["task"]]
    if data.get("loss", "squared") != "squared":
        words = words._replace(loss_power=1, **_for_loss(data["loss"], data["loss_parameter"]))
    return words._replace(target=words.target.format(**data))


def target_name(result: Mapping[str, Any]) -> str:
    """In a file without a header, a column has only its number."""
    name = result["data"]["target"]
    return f"column {name}" if name.isdigit() else f"'{name}'"
