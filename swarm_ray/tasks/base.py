"""What classification and regression both provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from swarm_ray.tasks.losses import Loss

Needs = Literal["predictions", "scores", "probabilities"]


class Prediction(NamedTuple):
    """A model's answers. Both arrays may have a leading axis, for several models."""

    predicted: np.ndarray  # (rows,): class codes, or numbers
    scores: np.ndarray  # (rows, outputs): probabilities or margins; for a numeric target, itself

    def take(self, rows: np.ndarray) -> "Prediction":
        return Prediction(self.predicted[..., rows], self.scores[..., rows, :])


class Task(ABC):
    """A target `y` holds class codes from 0, or floats. Every metric is maximised."""

    positive: int | None = None  # the code of the class to detect, if there are two

    name: ClassVar[str]
    default_scoring: ClassVar[str]
    # What a result always reports: its key, and the metric. A loss is reported with its sign off.
    figures: ClassVar[dict[str, str]]
    # The keys of two baselines: one that ignores the features, and a sparse linear model.
    dummy_baseline: ClassVar[str]
    sparse_baseline: ClassVar[str]
    linear_learner: ClassVar[str]  # refits the sparse model's features

    @property
    @abstractmethod
    def n_classes(self) -> int:
        """0 in regression."""

    @property
    def names(self) -> list[str]:
        """Of the classes, if there are any."""
        return []

    @property
    @abstractmethod
    def loss(self) -> Loss: ...

    @abstractmethod
    def decode(self, y: np.ndarray) -> np.ndarray:
        """The target as the user wrote it."""

    def encode(self, labels: np.ndarray) -> tuple[Self, np.ndarray]:
        """The `y` of new rows, with the task that knows any class that only they have."""
        return self, labels

    def labels(self, y: np.ndarray) -> np.ndarray:
        """As `decode`, in the type that the target had in Python."""
        return self.decode(y)

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """Codes that each fold should hold in equal shares."""

    def class_codes(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), np.intp)

    def informative_rows(self, y: np.ndarray) -> int:
        """How many rows of the most informative kind would teach a model about as much."""
        return len(y)

    @abstractmethod
    def for_ranking(self, y: np.ndarray, weights: np.ndarray) -> tuple["Task", np.ndarray]:
        """The task and the values that rankings work on."""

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
    def dummy(self, y: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Prediction:
        """The best guess from the training target alone, for so many new rows."""

    def n_trials(self, metric: str, y: np.ndarray, predicted: np.ndarray) -> float:
        """How many of these rows a metric from 0 to 1 really rests on."""
        return len(y)

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls()

    def headline_metric(self, y: np.ndarray) -> str:
        """What a selection is judged by when the user names no metric."""
        return self.default_scoring

    def is_skewed(self, y: np.ndarray) -> bool:
        """Whether the largest class is over twice the smallest."""
        counts = np.bincount(self.class_codes(y))
        return bool(counts.max() > 2 * counts[counts > 0].min())

    def class_counts(self, y: np.ndarray) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(self.class_codes(y)).tolist(), strict=False))

    def details(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
    ) -> dict[str, Any]:
        """What a result says of held-out predictions beyond `figures`."""
        return {}
