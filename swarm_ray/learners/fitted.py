"""A compiled learner fitted on the selected features, as plain arrays."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.learners.base import Model, NoFastPath, State, Training
from swarm_ray.learners.empty_rows import as_scores, mean_when_empty
from swarm_ray.learners.prepare import (
    numeric_values,
    rescale,
    standard_scaling,
    unit_rows,
    with_gaps_filled,
)
from swarm_ray.learners.registry import package_named
from swarm_ray.matrix import is_sparse
from swarm_ray.tasks import Prediction

_MODEL_PREFIX = "model."


@dataclass(frozen=True)
class Preparation:
    """What a learner's name implies for its input: dense columns standardised, with a gap at the
    centre, or sparse rows of length 1."""

    is_scaled: bool
    center: np.ndarray  # for each column; these two serve dense values
    scale: np.ndarray
    empty_shares: np.ndarray  # what an empty sparse row gets (`mean_when_empty`), or of length 0

    @classmethod
    def none(cls, n_columns: int) -> Self:
        return cls(False, np.zeros(n_columns), np.ones(n_columns), np.empty(0))

    @classmethod
    def fit(cls, raw: Training, is_scaled: bool) -> tuple[Training, Self]:
        """Sparse rows are only marked: a validator scales them after each mask."""
        plain = replace(cls.none(raw.values.shape[1]), is_scaled=is_scaled)
        if not is_scaled:
            return raw, plain
        if not raw.is_sparse:
            values = with_gaps_filled(raw.values)
            center, scale = standard_scaling(values, raw.feature_of_column)
            scaled = replace(raw, values=rescale(values, center, scale))
            return scaled, replace(plain, center=center, scale=scale)
        if raw.n_classes:
            plain = replace(plain, empty_shares=mean_when_empty(raw))
        return replace(raw, unit_rows=True), plain

    def for_fit(self, training: Training) -> Training:
        return (
            replace(training, values=unit_rows(training.values)) if training.unit_rows else training
        )

    def apply(self, values: Any) -> Any:
        if not self.is_scaled:
            return values
        if is_sparse(values):
            return unit_rows(values)
        return rescale(with_gaps_filled(values, self.center), self.center, self.scale)


@dataclass(frozen=True)
class FittedLearner:
    name: str
    parameters: dict[str, Any]
    has_probabilities: bool
    model: Model
    preparation: Preparation

    def predict(self, values: Any) -> Prediction:
        values, preparation = named_values(values, self.name), self.preparation
        if values.shape[1] != (width := len(preparation.center)):
            raise InputError(f"the model takes {width} columns, not {values.shape[1]}")
        predicted, scores = self.model.predict(preparation.apply(values))
        if len(shares := preparation.empty_shares):
            empty = np.diff(values.indptr) == 0
            if predicted.dtype.kind == "f":  # a quantity
                predicted[empty] = scores[empty] = shares[0]
            else:
                predicted[empty] = shares.argmax()
                scores[empty] = as_scores(shares, self.has_probabilities)
        return Prediction(predicted, scores)

    def state(self) -> State:
        return {
            "name": np.array(self.name),
            "parameters": np.array(json.dumps(self.parameters)),
            "has_probabilities": np.array(self.has_probabilities),
            **{key: np.asarray(value) for key, value in vars(self.preparation).items()},
            **nested(_MODEL_PREFIX, self.model.state()),
        }

    @classmethod
    def load(cls, state: State) -> Self:
        name, is_scaled = str(state["name"]), bool(state.get("is_scaled", True))
        return cls(
            name,
            json.loads(str(state["parameters"])),
            bool(state["has_probabilities"]),
            package_named(name).load(under(_MODEL_PREFIX, state)),
            Preparation(is_scaled, state["center"], state["scale"], state["empty_shares"]),
        )


def nested(prefix: str, state: State) -> State:
    return {prefix + key: array for key, array in state.items()}


def under(prefix: str, state: State) -> State:
    """The inverse of `nested`."""
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def named_values(values: Any, name: str) -> Any:
    try:
        return numeric_values(values, allow_gaps=True)
    except NoFastPath as reason:
        raise InputError(
            f"{name!r} needs finite numbers, but {reason}; "
            "pass a scikit-learn pipeline that imputes, encodes or scales them"
        ) from reason
