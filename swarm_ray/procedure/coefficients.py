"""A linear model as a formula over the columns, in their own units."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.procedure.predictor import Predictor


class Coefficients(NamedTuple):
    of_model: dict[str, Any]  # the intercept, and the class that the signs point to
    by_feature: dict[str, Any]


def coefficients(predictor: Predictor) -> Coefficients:
    """Both are empty unless the model is linear."""
    assert predictor.model
    if (formula := predictor.model.fitted.formula()) is None:
        return Coefficients({}, {})
    task, model = predictor.task, {}
    sign = 1
    if task.positive is not None:
        model["positive"], sign = predictor.classes[task.positive], 1 if task.positive else -1

    def by_class(outputs: np.ndarray) -> Any:
        if len(outputs) == 1:
            return sign * float(outputs[0])
        return dict(zip(predictor.classes, outputs.tolist(), strict=True))

    by_feature = dict(_by_feature(predictor, map(by_class, formula.weights)))
    return Coefficients(model | {"intercept": by_class(formula.intercepts)}, by_feature)


def _by_feature(predictor: Predictor, by_column: Iterator[Any]) -> Iterator[tuple[str, Any]]:
    for part in predictor.encoder.parts:
        levels = part.column_labels
        for name in part.names:
            yield name, {level: next(by_column) for level in levels} if levels else next(by_column)
