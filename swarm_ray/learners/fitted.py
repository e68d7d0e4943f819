"""A classifier name fitted on the selected features: the model that a run saves."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray.config.classifiers import ClassifierOptions
from swarm_ray.errors import InputError
from swarm_ray.learners.base import DEFAULT_MEMORY_BUDGET, Model, NoFastPath, State, Training
from swarm_ray.learners.empty_rows import as_scores, shares_when_empty
from swarm_ray.learners.prepare import numeric_values, rescale, standard_scaling, unit_rows
from swarm_ray.learners.registry import family_named
from swarm_ray.matrix import FeatureMatrix, is_sparse

_MODEL_PREFIX = "model."


@dataclass(frozen=True)
class FittedClassifier:
    name: str
    parameters: dict[str, Any]
    has_probabilities: bool
    model: Model
    center: np.ndarray  # per column; these two serve dense values
    scale: np.ndarray
    empty_shares: np.ndarray  # per class, for an empty sparse row; of length 0 for dense values

    def predict(self, values: Any) -> np.ndarray:
        return self.predict_with_scores(values)[0]

    def scores(self, values: Any) -> np.ndarray:
        """(rows, classes): probabilities if the classifier has them, else margins."""
        return self.predict_with_scores(values)[1]

    def predict_with_scores(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        values = named_values(values, self.name)
        if values.shape[1] != len(self.center):
            raise InputError(f"the model takes {len(self.center)} columns, not {values.shape[1]}")
        if not len(self.empty_shares):
            return self.model.predict(rescale(values, self.center, self.scale))
        labels, scores = self.model.predict(unit_rows(values))
        empty = np.diff(values.indptr) == 0
        labels[empty] = self.empty_shares.argmax()
        scores[empty] = as_scores(self.empty_shares, self.has_probabilities)
        return labels, scores

    def state(self) -> State:
        return {
            "name": np.array(self.name),
            "parameters": np.array(json.dumps(self.parameters)),
            "has_probabilities": np.array(self.has_probabilities),
            "center": self.center,
            "scale": self.scale,
            "empty_shares": self.empty_shares,
            **{_MODEL_PREFIX + key: array for key, array in self.model.state().items()},
        }


def load_classifier(state: State) -> FittedClassifier:
    name = str(state["name"])
    model = {key.removeprefix(_MODEL_PREFIX): state[key] for key in state if _MODEL_PREFIX in key}
    return FittedClassifier(
        name,
        json.loads(str(state["parameters"])),
        bool(state["has_probabilities"]),
        family_named(name).load(model),
        state["center"],
        state["scale"],
        state["empty_shares"],
    )


def fit_classifier(
    matrix: FeatureMatrix,
    y: np.ndarray,
    options: ClassifierOptions,
    seed: int,
    *,
    n_classes: int | None = None,
    memory_budget: int = DEFAULT_MEMORY_BUDGET,
) -> FittedClassifier:
    """Fit on class codes `y`. The name means what it means in the search, tie order included."""
    values = named_values(matrix.values, options.classifier)
    settings = (n_classes or int(y.max()) + 1, options, seed, memory_budget)
    if matrix.is_sparse:
        return fit_prepared(values, y, *settings)
    center, scale = standard_scaling(values, matrix.feature_of_column)
    fitted = fit_prepared(rescale(values, center, scale), y, *settings)
    return replace(fitted, center=center, scale=scale)


def fit_prepared(
    values: Any,
    y: np.ndarray,
    n_classes: int,
    options: ClassifierOptions,
    seed: int,
    memory_budget: int,
) -> FittedClassifier:
    """Fit on sparse values, or on dense ones that need no more scaling."""
    values = numeric_values(values)
    sparse = is_sparse(values)
    shares = np.empty(0)
    if sparse:
        empty_counts = np.bincount(y[np.diff(values.indptr) == 0], minlength=n_classes)
        shares = shares_when_empty(empty_counts, np.bincount(y, minlength=n_classes))
        values = unit_rows(values)
    classifier = family_named(options.classifier).from_options(options, sparse)
    training = Training(values, y.astype(np.int32), n_classes, seed, memory_budget, sparse)
    return FittedClassifier(
        options.classifier,
        classifier.parameters,
        classifier.has_probabilities,
        classifier.fit(training),
        np.zeros(values.shape[1]),
        np.ones(values.shape[1]),
        shares,
    )


def named_values(values: Any, name: str) -> Any:
    try:
        return numeric_values(values)
    except NoFastPath as reason:
        raise InputError(
            f"{name!r} needs finite numbers, but {reason}; "
            "pass a scikit-learn pipeline that imputes, encodes or scales them"
        ) from reason
