"""What a compiled learner's kernels take and give."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.tasks import Target
from swarm_ray.tasks.losses import Loss

State = dict[str, np.ndarray]


class NoFastPath(Exception):
    """The compiled path cannot stand in for scikit-learn here. The message tells the user why."""


@dataclass(frozen=True)
class FoldScaling:
    """A scaler fitted on each fold's training rows: fold f sees (x - center[f]) * scale[f]."""

    center: np.ndarray  # float64 (folds, columns); zero for sparse values
    scale: np.ndarray  # float64 (folds, columns)


@dataclass(frozen=True)
class Training:
    """Labelled rows, ready for a learner."""

    # float64: a C-ordered array, or CSR with sorted indices and no stored zeros. All finite, but
    # NaN marks a missing dense value for a learner that is not `is_scaled`.
    values: Any
    target: Target  # in its loss's dtype. Some classes may have no rows.
    seed: int
    memory_budget: int  # bytes of working memory
    unit_rows: bool  # scale each row to length 1 after masking (a learner's name on sparse values)
    feature_of_column: np.ndarray | None = None  # the columns of a category share a number
    directions: np.ndarray | None = None  # as in `FeatureMatrix`

    @property
    def y(self) -> np.ndarray:
        return self.target.y

    @property
    def weights(self) -> np.ndarray | None:
        return self.target.weights

    @property
    def loss(self) -> Loss:
        return self.target.loss

    @property
    def n_classes(self) -> int:
        return self.target.task.n_classes

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.values)

    @property
    def column_directions(self) -> np.ndarray:
        """Those of a model's output, which of two classes is the second's. 0 for a free column."""
        if self.directions is None:
            return np.zeros(self.values.shape[1], int)
        return -self.directions if self.target.task.positive == 0 else self.directions


@dataclass(frozen=True)
class Predictions:
    """What each row gets from the fold that tests it. Untested rows are never read.

    In regression only `scores` is filled: its last axis has length 1, and holds the prediction.
    """

    labels: np.ndarray  # int32 (masks, rounds, rows)
    # float64 (masks, rounds, rows): a smooth stand-in for "the label is right", of 1 at most.
    surrogate: np.ndarray
    # float64 (masks, rounds, rows, classes): probabilities, or else margins (for two classes,
    # column 1 is the decision function). The last axis has length 0 when the metric needs none.
    scores: np.ndarray

    def fill(self, at: Any, scores: np.ndarray, y: np.ndarray, loss: Loss) -> None:
        """From the calibrated scores of the rows that `at` indexes."""
        if self.scores.shape[-1]:
            self.scores[at] = scores
        if loss.n_scores > 1:  # a score for each class
            self.labels[at] = loss.predictions(scores)
            self.surrogate[at] = log_surrogate(loss.fits(scores, y), loss.n_scores)


class Validator(Protocol):
    """Cross-validates masks. Pickled once, and shared read-only between workers and threads.

    One for regression may also have `squared_errors(masks)`, which gives each fold's weighted sum,
    (masks, folds), without visiting the rows. It is used for the metrics that need no more.
    """

    @property
    def memory_bytes(self) -> int:
        """The most working memory that `predict` needs."""

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        """Fill `out` for each of the non-empty bool `masks` over columns."""


def log_surrogate(probability: np.ndarray, n_classes: int) -> np.ndarray:
    """The log loss on accuracy's scale: 1 if sure and right, 1 / classes for equal odds."""
    return 1 + np.log(np.maximum(probability, 1e-4)) * (1 - 1 / n_classes) / np.log(n_classes)


def require_defaults(estimator: Any, handled: Collection[str], plain: Any = None) -> None:
    """Raise NoFastPath if a parameter that the caller does not handle is off its default."""
    defaults = (type(estimator)() if plain is None else plain).get_params(deep=False)
    for name, value in estimator.get_params(deep=False).items():
        default = defaults[name]
        if name not in handled and not (type(value) is type(default) and value == default):
            raise NoFastPath(f"{type(estimator).__name__}({name}={value!r}) has no compiled path")
