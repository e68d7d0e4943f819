"""What classification and regression both provide."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

Needs = Literal["predictions", "scores", "probabilities"]


class Prediction(NamedTuple):
    """A model's answers. Both arrays may have a leading axis, for several models."""

    predicted: np.ndarray  # (rows,): class codes, or quantities
    scores: np.ndarray  # (rows, outputs): probabilities or margins; for a quantity, itself

    def take(self, rows: np.ndarray) -> "Prediction":
        return Prediction(self.predicted[..., rows], self.scores[..., rows, :])


class Task(ABC):
    """A target `y` holds class codes from 0, or float quantities. Every metric is maximised."""

    name: ClassVar[str]
    default_scoring: ClassVar[str]
    # What a result always reports: its key, and the metric. A loss is reported with its sign off.
    figures: ClassVar[dict[str, str]]
    # The keys of two baselines: one that ignores the features, and a sparse linear model.
    constant_baseline: ClassVar[str]
    sparse_baseline: ClassVar[str]
    linear_learner: ClassVar[str]  # refits the sparse model's features

    @property
    @abstractmethod
    def n_classes(self) -> int:
        """0 for a quantity."""

    @abstractmethod
    def decode(self, y: np.ndarray) -> np.ndarray:
        """The target as the user wrote it."""

    def labels(self, y: np.ndarray) -> np.ndarray:
        """As `decode`, in the type that the target had in Python."""
        return self.decode(y)

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """Codes that each fold should hold in equal shares."""

    def sampling_classes(self, y: np.ndarray) -> np.ndarray:
        """Codes for the kinds of row that a training sample must not run short of."""
        return y

    @abstractmethod
    def needs(self, metric: str) -> Needs:
        """What the metric reads. Raises InputError if it does not apply to this target."""

    @abstractmethod
    def score_many(
        self, metric: str, y: np.ndarray, answers: Prediction, weights: np.ndarray | None
    ) -> np.ndarray:
        """The metric for each model along the leading axis of `answers`."""

    def score(
        self, metric: str, y: np.ndarray, answer: Prediction, weights: np.ndarray | None = None
    ) -> float:
        one = Prediction(answer.predicted[None], answer.scores[None])
        return float(self.score_many(metric, y, one, weights)[0])

    @abstractmethod
    def constant(self, y: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Prediction:
        """The best guess from the training target alone, for so many new rows."""

    def n_trials(self, metric: str, y: np.ndarray, predicted: np.ndarray) -> float:
        """How many of these rows a metric from 0 to 1 really rests on."""
        return len(y)

    def headline_metric(self, y: np.ndarray) -> str:
        """What a selection is judged by when the user names no metric."""
        return self.default_scoring

    def details(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
    ) -> dict[str, Any]:
        """What a result says of held-out predictions beyond `figures`."""
        return {}
