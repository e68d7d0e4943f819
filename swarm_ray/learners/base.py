"""How a family of classifiers plugs into the evaluator.

A family is a package named in `registry.py` with three functions:

    from_options(options: ClassifierOptions, sparse: bool) -> Classifier
    from_estimator(estimator) -> Classifier     # a bare scikit-learn object; may raise NoFastPath
    load(state: dict[str, ndarray]) -> Model    # the inverse of Model.state()
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from swarm_ray.kernels.folds import Folds
from swarm_ray.matrix import is_sparse

State = dict[str, np.ndarray]
DEFAULT_MEMORY_BUDGET = 1 << 30


class NoFastPath(Exception):
    """The tuned path cannot stand in for scikit-learn here. The message tells the user why."""


@dataclass(frozen=True)
class FoldScaling:
    """A scaler fitted on each fold's training rows: fold f sees (x - center[f]) * scale[f]."""

    center: np.ndarray  # float64 (folds, columns); zero for sparse values
    scale: np.ndarray  # float64 (folds, columns)


@dataclass(frozen=True)
class Training:
    """Labelled rows, ready for a classifier."""

    values: Any  # finite float64: a C-ordered array, or CSR with sorted indices and no stored zeros
    y: np.ndarray  # int32 class codes; a class may have no rows
    n_classes: int
    seed: int
    memory_budget: int  # bytes of working memory
    unit_rows: bool  # scale each row to length 1 after masking (a classifier name on sparse values)

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.values)


@dataclass(frozen=True)
class Predictions:
    """What each row gets from the fold that tests it. Untested rows are never read."""

    labels: np.ndarray  # int32 (masks, rounds, rows)
    credit: np.ndarray  # float64 (masks, rounds, rows): soft credit for the true class, in [0, 1]
    # float64 (masks, rounds, rows, classes): probabilities, or else margins (for two classes,
    # column 1 is the decision function). The last axis has length 0 when the metric needs none.
    scores: np.ndarray


class Validator(Protocol):
    """Cross-validates masks. Pickled once, and shared read-only between workers and threads."""

    @property
    def memory_bytes(self) -> int:
        """The most working memory that `predict` needs."""

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        """Fill `out` for each of the non-empty bool `masks` over columns."""


class Model(Protocol):
    """A fitted classifier. It takes values prepared like `Training.values`."""

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        """Class codes, and scores (rows, classes) as in `Predictions`."""

    def state(self) -> State:
        """Plain arrays, none of objects."""


class Classifier(Protocol):
    """A classifier's settings."""

    @property
    def name(self) -> str:
        """Its `--classifier` name."""

    @property
    def has_probabilities(self) -> bool: ...

    @property
    def parameters(self) -> dict[str, Any]:
        """The settings, as JSON."""

    def validator(self, training: Training, folds: Folds, scaling: FoldScaling | None) -> Validator:
        """Build what all masks share. A fold's training rows may lack a class.

        For an estimator object it may raise NoFastPath. A job that cannot fit raises InputError.
        """

    def fit(self, training: Training) -> Model:
        """Fit on every row and column. With `unit_rows` the rows arrive, here and in
        `Model.predict`, already scaled to length 1."""


def require_defaults(estimator: Any, handled: Collection[str], plain: Any = None) -> None:
    """Raise NoFastPath if a parameter that the caller does not handle is off its default."""
    defaults = (type(estimator)() if plain is None else plain).get_params(deep=False)
    for name, value in estimator.get_params(deep=False).items():
        default = defaults[name]
        if name not in handled and not (type(value) is type(default) and value == default):
            raise NoFastPath(f"{type(estimator).__name__}({name}={value!r}) has no compiled path")
