"""A user's scorer `(estimator, X, y)`, applied to any fitted model."""

from typing import Any

import numpy as np
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from swarm_ray.learners.decision import FinalModel
from swarm_ray.learners.learner import Fitted
from swarm_ray.tasks import Target, Task
from swarm_ray.tasks.scorers import call_scorer


def score_model(scorer: Any, model: Fitted | FinalModel, values: Any, target: Target) -> float:
    """`values` are what the model predicts from."""
    task = target.task
    estimator, labels = AsEstimator(model, task), task.outcomes(task.labels(target.y))
    fitted = model.fitted if isinstance(model, FinalModel) else model
    # With a user's own estimator, the scorer gets the table that it got during the search.
    X = fitted.table(values)[0] if hasattr(fitted, "table") else values
    return call_scorer(scorer, estimator, X, labels, target.weights)


class AsEstimator:
    """A model as a fitted scikit-learn estimator, which answers in the user's own labels."""

    def __init__(self, model: Fitted | FinalModel, task: Task) -> None:
        self._model, self._task = model, task
        self._fitted = model.fitted if isinstance(model, FinalModel) else model
        if task.n_classes:  # scorers expect sorted labels, and "10" sorts before "2" as text
            labels = task.labels(np.arange(task.n_classes))
            self.classes_, self._order = np.unique(labels, return_index=True)

    def __getattr__(self, name: str) -> Any:
        """What a user's own estimator has learned, such as `coef_`."""
        if name.startswith("_") or not name.endswith("_"):
            raise AttributeError(f"the model has no {name}")
        return getattr(getattr(self._fitted, "estimator", None), name)

    def predict(self, X: Any) -> np.ndarray:
        return self._task.labels(self._model.predict(X).predicted)

    def score(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        task, values = self._task, self._task.from_outcomes(np.asarray(y))
        return task.score(task.default_scoring, values, self._model.predict(X), sample_weight)

    @available_if(lambda self: hasattr(self, "classes_") and self._fitted.has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model.predict(X).scores[:, self._order]

    @available_if(lambda self: hasattr(self, "classes_") and not self._fitted.has_probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._model.predict(X).scores[:, self._order]
        return scores[:, 1] if self._task.n_classes == 2 else scores

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._task.dummy_estimator())
