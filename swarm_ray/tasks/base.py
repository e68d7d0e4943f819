"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from swarm_ray.tasks.calibration import CalibrationSummary
from swarm_ray.tasks.losses import Loss

ROWS_FOR_AN_UNCOMMON_ROW = 5  # one outside the commonest class, or a count above zero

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
    horizon: float | None = None  # the time to which a chance of surviving is given, if any

    name: ClassVar[str]
    # The keys of two baselines: one that ignores the features, and a sparse linear model.
    dummy_baseline: ClassVar[str]
    sparse_baseline: ClassVar[str]
    linear_learner: ClassVar[str]  # refits the sparse model's features
    estimator_type: ClassVar[str]  # as scikit-learn's tags say it
    dense_rankings: ClassVar[tuple[str, ...]]  # those worth trying beyond the filter and the margin
    # Whether the smooth criterion is the default metric itself, only without each fold's luck.
    has_smooth_default: ClassVar[bool]
    # The distance between two values from `for_ranking` at which they no longer agree at all.
    disagreement: ClassVar[float]

    @property
    @abstractmethod
    def default_scoring(self) -> str: ...

    @property
    @abstractmethod
    def figures(self) -> dict[str, str]:
        """What a result always reports: its key, and the metric. An error has its sign off."""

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

    def refusal(self, values: np.ndarray) -> tuple[np.ndarray, str]:
        """The mask of the values, as the user wrote them, that it cannot take; and why not."""
        return np.zeros(len(values), bool), ""

    def outcomes(self, values: np.ndarray) -> np.ndarray:
        """A decoded target, as estimators, scorers and splitters take it."""
        return values

    def from_outcomes(self, outcomes: np.ndarray) -> np.ndarray:
        """The `y` for them, with labels in the type that the target had."""
        return outcomes

    def actual_columns(self, y: np.ndarray) -> list[tuple[str, np.ndarray]]:
        """The target as the named columns of a table."""
        return [("actual", self.decode(y))]

    def score_names(self, has_probabilities: bool) -> list[str]:
        """Of the columns of scores that such a table has. A number is its own score."""
        kind = "probability" if has_probabilities else "score"
        return [f"{kind}_{name}" for name in self.names[: self.n_classes]]

    @abstractmethod
    def from_estimator(self, predictions: np.ndarray) -> np.ndarray:
        """The `y` for what an estimator predicts, if it was fitted on the decoded target."""

    @abstractmethod
    def dummy_estimator(self) -> Any:
        """scikit-learn's estimator that ignores the features."""

    @abstractmethod
    def splitter(self, cv: Any, labels: np.ndarray, has_groups: bool) -> Any:
        """scikit-learn's splitter for a `cv` argument. A number of folds keeps groups whole."""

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

    def for_trees(self, y: np.ndarray, weights: np.ndarray) -> tuple["Task", np.ndarray]:
        """Likewise for a ranking by trees, which can take any loss."""
        return self.for_ranking(y, weights)

    def is_thin(self, y: np.ndarray) -> bool:
        """Whether the rows say so little that only a filter ranks features better than by luck."""
        return False

    def n_scarce(self, y: np.ndarray) -> int:
        """For a metric of the order of scores: the rows of the kind that every fold needs."""
        return int(np.unique(y, return_counts=True)[1].min())

    def can_be_ordered(self, y: np.ndarray) -> bool:
        """Whether such a metric is defined on these rows."""
        return bool(len(y) and np.ptp(y))

    @abstractmethod
    def contrasts(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target as orthogonal axes, for an F-test: each row's axis, and its place along it."""

    @abstractmethod
    def rank_scores(self, y: np.ndarray) -> np.ndarray:
        """(rows, any): columns for a rank test, which no extreme value can dominate."""

    @abstractmethod
    def encoder_outputs(self, y: np.ndarray) -> np.ndarray:
        """(rows, a few): what an encoder takes the means of."""

    @abstractmethod
    def lagged_products(self, y: np.ndarray) -> np.ndarray:
        """For each row but the last, how much more alike the next row is than chance would be."""

    @abstractmethod
    def mismatch(self, y: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The cost of guessing the targets of `others` for `rows`. Chance costs about a half."""

    @abstractmethod
    def direction(self, change: np.ndarray) -> str:
        """In a word, where this change in a model's scores points."""

    @abstractmethod
    def explained(self, predicted: np.ndarray) -> list[str]:
        """For each row, what a feature's effect is said to raise or lower."""

    def wild_values(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values far beyond the rest: those in a few rows, and those in more."""
        return np.empty(0), np.empty(0)

    def class_weights(self, y: np.ndarray, metric: Any) -> np.ndarray | None:
        """What each class's rows count for in a search's smooth criterion; None if all alike."""
        return None

    def loss_scale(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The smooth criterion's range as a share of its usual one, which a rare class narrows."""
        return 1

    def sampling_classes(self, y: np.ndarray) -> np.ndarray:
        """Codes for the kinds of row that a training sample must not run short of."""
        return y

    @abstractmethod
    def needs(self, metric: str) -> Needs:
        """What the metric reads. Raises InputError if it does not apply to this target."""

    def has_fast_path(self, metric: str) -> bool:
        """Whether a compiled stand-in for a user's estimator gives scikit-learn's score."""
        return True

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

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value that `y` may hold."""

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

    def baseline_hazard(self, y: np.ndarray, weights: np.ndarray, risks: np.ndarray) -> Any:
        """For a task with a `horizon`: what turns a model's risks into chances of surviving."""
        raise NotImplementedError

    def describe(self, y: np.ndarray) -> dict[str, Any]:
        """What a result says of the training target, beyond its classes."""
        return {}

    def brier(self, y: np.ndarray, answer: Prediction, weights: np.ndarray) -> float | None:
        """The mean squared error of the chances, if the task has any."""
        return None

    @abstractmethod
    def calibration(
        self, y: np.ndarray, answer: Prediction, weights: np.ndarray
    ) -> CalibrationSummary | None:
        """Like `brier`, it takes the scores of classes for probabilities."""

    def details(self, y: np.ndarray, answer: Prediction, weights: np.ndarray | None) -> Any:
        """What a result says of held-out predictions beyond `figures`, as a dictionary."""
        return {}
