"""A compiled learner fitted on the selected features, as plain arrays."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from swarm_ray.config.learners import LEARNERS
from swarm_ray.core.matrix import is_sparse
from swarm_ray.errors import InputError
from swarm_ray.learners.base import NoFastPath, State, Training
from swarm_ray.learners.empty_rows import mean_when_empty
from swarm_ray.learners.model import Model, OnnxAnswer, Resolution, Summands, nested
from swarm_ray.learners.prepare import (
    imputed,
    numeric_values,
    rescale,
    standard_scaling,
    unit_rows,
)
from swarm_ray.learners.registry import package_named
from swarm_ray.learners.saved import DATA, Saved
from swarm_ray.tasks import Prediction
from swarm_ray.tasks.losses import Formula, Loss

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

_MODEL_PREFIX = "model."


@dataclass(frozen=True)
class Preparation:
    """What a learner's name implies for its input: dense columns standardised, with NaN at the
    centre, or sparse rows of length 1."""

    is_scaled: bool
    center: np.ndarray  # for each column; these two serve dense values
    scale: np.ndarray
    empty_shares: np.ndarray  # what an empty sparse row gets (`mean_when_empty`), or of length 0

    @classmethod
    def none(cls, n_columns: int) -> Self:
        return cls(False, np.zeros(n_columns), np.ones(n_columns), np.empty(0))

    @classmethod
    def fit(cls, raw: Training, is_scaled: bool, has_empty_row_rule: bool) -> tuple[Training, Self]:
        """Sparse rows are only marked: a validator scales them after each mask."""
        plain = replace(cls.none(raw.values.shape[1]), is_scaled=is_scaled)
        if not is_scaled:
            return raw, plain
        if not raw.is_sparse:
            values = imputed(raw.values)
            center, scale = standard_scaling(values, raw.feature_of_column)
            scaled = replace(raw, values=rescale(values, center, scale))
            return scaled, replace(plain, center=center, scale=scale)
        if has_empty_row_rule:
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
        return rescale(imputed(values, self.center), self.center, self.scale)

    def to_onnx(self, values: "Tensor", sparse: bool) -> "Tensor":
        if not self.is_scaled:
            return values
        if sparse:
            return values.unit_rows()
        return (values.filled(self.center) - self.center) * self.scale

    @classmethod
    def load(cls, saved: Saved) -> Self:
        center, scale = (saved.array(name, float, saved.n_columns) for name in ("center", "scale"))
        length = (
            saved.task.loss.n_scores if saved.is_sparse and saved.arrays["empty_shares"].size else 0
        )
        shares = saved.array("empty_shares", float, length, within=DATA)
        return cls(bool(saved.arrays["is_scaled"]), center, scale, shares)


@dataclass(frozen=True)
class FittedLearner:
    name: str
    parameters: dict[str, Any]
    has_probabilities: bool
    loss: Loss
    model: Model
    preparation: Preparation

    def predict(self, values: Any) -> Prediction:
        values, preparation = named_values(values, self.name), self.preparation
        if values.shape[1] != (width := len(preparation.center)):
            raise InputError(f"the model takes {width} columns, not {values.shape[1]}")
        predicted, scores = self.model.predict(preparation.apply(values))
        if len(shares := preparation.empty_shares):
            empty = np.diff(values.indptr) == 0
            predicted[empty] = self.loss.predictions(shares[None])
            scores[empty] = self.loss.from_means(shares, self.has_probabilities)
        return Prediction(predicted, scores)

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        """As `predict`."""
        answer = self.model.to_onnx(self.preparation.to_onnx(values, sparse), sparse)
        if not len(shares := self.preparation.empty_shares):
            return answer
        is_empty, scores = (
            values.is_zero_row(),
            self.loss.from_means(shares, self.has_probabilities),
        )
        votes = answer.votes and is_empty.where(shares, answer.votes)
        return OnnxAnswer(is_empty.where(scores, answer.scores), votes)

    def formula(self) -> Formula | None:
        """A linear model over the columns in their own units; None for any other."""
        if (scaled := self.model.formula()) is None:
            return None
        weights = scaled.weights * self.preparation.scale[:, None]
        return Formula(weights, scaled.intercepts - self.preparation.center @ weights)

    def summands(self, values: Any) -> Summands | None:
        """None unless the model is a sum on the scale of the task's own link."""
        if getattr(self.model, "loss", self.loss) != self.loss:
            return None
        values = named_values(values, self.name)
        summands = self.model.summands(self.preparation.apply(values))
        if summands is None or not len(shares := self.preparation.empty_shares):
            return summands
        scores = self.loss.from_means(shares, self.has_probabilities)[None]
        when_empty = self.loss.outputs(scores, self.has_probabilities)
        is_empty = np.diff(values.indptr)[:, None] == 0
        return summands._replace(intercepts=np.where(is_empty, when_empty, summands.intercepts))

    @property
    def work(self) -> int:
        return self.model.work

    def resolutions(self) -> Iterator[Resolution]:
        return self.model.resolutions(self.preparation.center, 1 / self.preparation.scale)

    def state(self) -> State:
        return {
            "name": np.array(self.name),
            "parameters": np.array(json.dumps(self.parameters)),
            "has_probabilities": np.array(self.has_probabilities),
            **{key: np.asarray(value) for key, value in vars(self.preparation).items()},
            **nested(_MODEL_PREFIX, self.model.state()),
        }

    @classmethod
    def load(cls, saved: Saved) -> Self:
        if (name := str(saved.arrays["name"])) not in LEARNERS:
            raise ValueError(f"its model {name!r} is unknown")
        return cls(
            name,
            json.loads(str(saved.arrays["parameters"])),
            bool(saved.arrays["has_probabilities"]),
            saved.task.loss,
            package_named(name).load(saved.under(_MODEL_PREFIX)),
            Preparation.load(saved),
        )


def named_values(values: Any, name: str) -> Any:
    try:
        return numeric_values(values, allows_missing=True)
    except NoFastPath as reason:
        raise InputError(
            f"{name!r} needs finite numbers, but {reason}; "
            "pass a scikit-learn pipeline that imputes, encodes or scales them"
        ) from reason
