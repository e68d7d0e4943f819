"""A linear model as a formula over the columns, in their own units."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.features.columns import Category, Ranks, Transformer
from swarm_ray.learners.base import State
from swarm_ray.learners.fitted import under
from swarm_ray.predictor import Predictor
from swarm_ray.procedure.result import Summary
from swarm_ray.tasks import Classification

_LINEAR = ("logistic", "linear-svm", "ridge")


class _Formula(NamedTuple):
    """The outputs are a quantity, the second of two classes, or each of more classes."""

    weights: np.ndarray  # (columns, outputs)
    intercepts: np.ndarray


def add_coefficients(summary: Summary, predictor: Predictor) -> None:
    """Give a linear model's summary its intercept, and each feature its coefficient."""
    model, task = summary["model"], predictor.task
    assert model and predictor.decider
    state = predictor.decider.fitted.state()
    if state is None or (formula := _formula(state)) is None:
        return
    sign = 1
    if isinstance(task, Classification) and task.positive is not None:
        model["positive"], sign = predictor.classes[task.positive], 1 if task.positive else -1

    def by_class(outputs: np.ndarray) -> Any:
        if len(outputs) == 1:
            return sign * float(outputs[0])
        return dict(zip(predictor.classes, outputs.tolist(), strict=True))

    model["intercept"] = by_class(formula.intercepts)
    found = dict(_by_feature(predictor, map(by_class, formula.weights)))
    for feature in summary["features"]:
        feature["coefficient"] = found[feature["feature"]]


def _formula(state: State) -> _Formula | None:
    name, model = str(state["name"]), under("model.", state)
    if name == "auto" and len(model["weights"]) == 1:
        return _calibrated(model)
    if name not in _LINEAR:
        return None
    weights = model["weights"] * state["scale"][:, None]
    return _Formula(weights, model["intercepts"] - state["center"] @ weights)


def _calibrated(blend: State) -> _Formula | None:
    """That of a blend's only member, as log odds or as the quantity."""
    member = under("0.", blend)
    if (formula := _formula(member)) is None:
        return None
    (slope, second), log_shares = blend["calibrations"][0], blend["log_shares"]
    shift = second * log_shares if len(log_shares) else second
    if len(log_shares) == 2:
        shift = shift[1] - shift[0]
        if not member["has_probabilities"]:
            slope *= 2  # a margin counts for one class, and against the other
    return _Formula(slope * formula.weights, slope * formula.intercepts + shift)


def _by_feature(predictor: Predictor, by_column: Iterator[Any]) -> Iterator[tuple[str, Any]]:
    for part in predictor.encoder.parts:
        levels = _levels(part)
        for name in part.names:
            yield name, {level: next(by_column) for level in levels} if levels else next(by_column)


def _levels(part: Transformer) -> list[str]:
    """The names of one feature's columns; none for a plain number."""
    if isinstance(part, Ranks):
        return ["rank", "1 - rank"]
    if not isinstance(part, Category):
        return []

    def unused(word: str) -> str:
        return unused(f"({word})") if word in part.levels else word

    names = [level or unused("(missing)") for level in part.levels]
    return [*names, unused("(other)")] if part.has_rest else names
