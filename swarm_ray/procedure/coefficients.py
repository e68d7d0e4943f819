"""A linear model as a formula over the columns, in their own units."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm_ray.features.columns import Category, Ranks, Transformer
from swarm_ray.predictor import Predictor
from swarm_ray.procedure.result import Summary


def add_coefficients(summary: Summary, predictor: Predictor) -> None:
    """Give a linear model's summary its intercept, and each feature its coefficient."""
    model, task = summary["model"], predictor.task
    assert model and predictor.decider
    if (formula := predictor.decider.fitted.formula()) is None:
        return
    sign = 1
    if task.positive is not None:
        model["positive"], sign = predictor.classes[task.positive], 1 if task.positive else -1

    def by_class(outputs: np.ndarray) -> Any:
        if len(outputs) == 1:
            return sign * float(outputs[0])
        return dict(zip(predictor.classes, outputs.tolist(), strict=True))

    model["intercept"] = by_class(formula.intercepts)
    found = dict(_by_feature(predictor, map(by_class, formula.weights)))
    for feature in summary["features"]:
        feature["coefficient"] = found[feature["feature"]]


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
