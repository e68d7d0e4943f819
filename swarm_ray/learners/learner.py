"""What the procedure asks of any learner, compiled or a scikit-learn object."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from swarm_ray.core.objective import Scores
from swarm_ray.learners.base import State
from swarm_ray.learners.model import Summands
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Prediction
from swarm_ray.tasks.losses import Formula, Loss


class MaskScorer(Protocol):
    @property
    def memory_bytes(self) -> int: ...

    def score(self, masks: np.ndarray) -> np.ndarray:
        """`Scores.values` for non-empty masks over columns."""


@dataclass(frozen=True)
class SubsetObjective:
    """Cross-validates masks over features."""

    learner: "Learner"  # the one that really runs
    path: str  # for users: "tuned knn" if it is compiled, else "scikit-learn: " and the reason
    scorer: MaskScorer
    n_folds: int
    feature_of_column: np.ndarray | None

    @property
    def memory_bytes(self) -> int:
        return self.scorer.memory_bytes

    @property
    def releases_gil(self) -> bool:
        return self.learner.releases_gil

    @property
    def separate_folds(self) -> int:
        return self.n_folds if hasattr(self.scorer, "on_folds") else 1

    @property
    def batch_size(self) -> int:
        return getattr(self.scorer, "batch_size", 1)

    def on_folds(self, folds: range) -> "SubsetObjective":
        scorer = self.scorer.on_folds(folds)  # type: ignore[attr-defined]
        return replace(self, scorer=scorer, n_folds=len(folds))

    def evaluate(self, candidates: np.ndarray) -> Scores:
        values = np.full((len(candidates), 2, self.n_folds), np.nan)
        filled = candidates.any(axis=1)
        if filled.any():
            masks = candidates[filled]
            if self.feature_of_column is not None:
                masks = masks[:, self.feature_of_column]
            values[filled] = self.scorer.score(np.ascontiguousarray(masks, dtype=bool))
        return Scores(values)


class Fitted(Protocol):
    """A learner fitted on some features."""

    @property
    def has_probabilities(self) -> bool: ...

    def predict(self, values: Any) -> Prediction: ...

    def formula(self) -> Formula | None:
        """None unless it is a linear model whose coefficients we know."""

    def summands(self, values: Any) -> Summands | None:
        """None unless it is known to be a sum over its columns."""

    @property
    def work(self) -> int:
        """As `Model.work`."""

    def state(self) -> State | None:
        """Plain arrays to save; None if only a pickle could hold the model."""


class Learner(ABC):
    name: str
    has_probabilities: bool  # else its scores are margins
    is_calibrated = False  # whether decisions can be worked out from its probabilities
    accepts_missing = False  # whether it learns from missing values, rather than having them filled
    is_scorecard = False  # whether it takes only the encodings that a table of points can hold
    takes_weights = True
    follows_loss = True  # whether its scores are on the scale of the task's loss
    given: Any = None  # the form in which a user's estimator takes the columns
    has_candidates = False  # whether `for_search` and `tuned` have anything to choose
    releases_gil = False
    default_folds = 10
    ranking: str | None = None  # the ranking that works as this learner does

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Its settings, as JSON."""

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        """Roughly what scoring a subset takes, as a multiple of the compiled KNN's."""
        return 1

    def ranking_for(self, problem: Problem) -> str | None:
        return self.ranking

    def is_noisy(self, n_rows: int) -> bool:
        """Whether its own chance moves a subset's score more than the choice of rows does."""
        return False

    def score_weight(self, n_rows: int) -> float:
        """The default metric's share of a search's fitness, beside the smooth criterion."""
        return 0.5

    def for_search(self, problem: Problem, rankings: Sequence[np.ndarray], limit: int) -> "Learner":
        """What to search with, for subsets of up to `limit` features, given their likely order."""
        return self

    def tuned(self, problem: Problem) -> "Learner":
        """With whatever it leaves open settled by cross-validation on all of these features."""
        return self

    def recalibrated(self, problems: Sequence[Problem]) -> "Learner":
        """A tuned learner, with any calibration fitted again on the folds of these problems."""
        return self

    def with_parameters(self, parameters: dict[str, Any]) -> "Learner":
        """The tuned learner again, from its saved `parameters`."""
        return self

    @abstractmethod
    def objective(self, problem: Problem) -> SubsetObjective: ...

    @abstractmethod
    def train(self, problem: Problem) -> Fitted:
        """Fit on every row and feature."""

    def cross_predict(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the folds test, and their out-of-fold scores."""
        scores = [
            self.train(problem.take(train)).predict(problem.matrix.take(test).values).scores
            for train, test in problem.splits
        ]
        return np.concatenate([test for _, test in problem.splits]), np.concatenate(scores)
