"""A linear model as a formula over the columns, in their own units."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.features import Encoder
from swarm_ray.procedure.predictor import Predictor


class Coefficients(NamedTuple):
    of_model: dict[str, Any]  # the intercept, and the class that the signs point to
    by_feature: dict[str, Any]  # each one's coefficient, and its ratio if it has one


def coefficients(predictor: Predictor) -> Coefficients:
    """Both are empty unless the model is linear."""
    assert predictor.model
    fitted = predictor.model.fitted
    if (formula := fitted.formula()) is None:
        return Coefficients({}, {})
    task, model = predictor.task, {}
    sign = 1
    if task.positive is not None:
        model["positive"], sign = predictor.classes[task.positive], 1 if task.positive else -1

    def by_class(outputs: np.ndarray) -> Any:
        if len(outputs) == 1:
            return sign * float(outputs[0])
        return dict(zip(predictor.classes, outputs.tolist(), strict=True))

    # An SVM's margin is no log odds, and a row that is scaled to a length of 1 has no units.
    is_margin = task.n_classes and not fitted.has_probabilities
    ratio = None if is_margin or predictor.encoder.sparse else task.loss.ratio
    by_feature = {}
    for name, own in _by_feature(predictor.encoder, formula.weights):
        slope = by_class(own[""]) if "" in own else {key: by_class(own[key]) for key in own}
        by_feature[name] = {"coefficient": slope} | ({ratio: _exponential(slope)} if ratio else {})
    return Coefficients(model | {"intercept": by_class(formula.intercepts)}, by_feature)


def _exponential(coefficient: Any) -> Any:
    if isinstance(coefficient, dict):
        return {level: _exponential(each) for level, each in coefficient.items()}
    return math.exp(min(coefficient, 700))


def _by_feature(encoder: Encoder, weights: np.ndarray) -> Iterator[tuple[str, dict[str, Any]]]:
    start = 0
    for part in encoder.parts:
        for name in part.names:
            yield name, part.coefficients(weights[start : start + part.width])
            start += part.width
