"""What a report says in one way for classes, and in another for numbers."""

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


_BY_TASK = {
    "classification": Wording(
        target="{classes:,} classes",
        candidate_loss="Log loss",
        loss_power=1,
        loss="log loss",
        dummy_baseline="majority",
        sparse_baseline="l1_logistic",
        linear_output="model's linear score",
    ),
    "regression": Wording(
        target="a numeric target",
        candidate_loss="RMSE",
        loss_power=0.5,
        loss="squared error",
        dummy_baseline="mean",
        sparse_baseline="lasso",
        linear_output="prediction",
    ),
}


def wording(result: Mapping[str, Any]) -> Wording:
    words = _BY_TASK[result["data"]["task"]]
    return words._replace(target=words.target.format(**result["data"]))
