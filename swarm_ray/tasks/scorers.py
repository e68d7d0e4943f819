"""Any of scikit-learn's named scorers, applied to predictions that are already made."""

import re
from inspect import Parameter, signature
from threading import Lock
from typing import Any

import numpy as np

from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.tasks.base import Prediction

_FOR_REGRESSION = re.compile(r"r2|explained_variance|d2_absolute.*|neg_(mean|median|root|max)_.*")
# scikit-learn checks its input under `catch_warnings`, which is not safe on several threads.
_one_at_a_time = Lock()


def is_for_regression(metric: str) -> bool:
    return bool(_FOR_REGRESSION.fullmatch(metric))


def find_scorer(metric: str) -> Any:
    from sklearn.metrics import get_scorer, get_scorer_names

    if metric not in (names := get_scorer_names()):
        hint = did_you_mean(str(metric), names) or "; use a scikit-learn scorer's name"
        raise InputError(f"there is no scoring {metric!r}{hint}")
    return get_scorer(metric)


def call_scorer(
    scorer: Any, estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None
) -> float:
    """As in scikit-learn's searches, a scorer that takes no weights counts every row alike."""
    if weights is None or not takes_weights(scorer):
        return scorer(estimator, X, y)
    return scorer(estimator, X, y, sample_weight=weights)


def takes_weights(scorer: Any) -> bool:
    if not callable(scorer):  # a name, or none
        return True
    # What `make_scorer` returns always takes them, but only to hand them to its metric.
    parameters = signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(
        each.name == "sample_weight" or each.kind is Parameter.VAR_KEYWORD for each in parameters
    )


def apply_scorer(
    metric: str, y: np.ndarray, answers: Prediction, weights: np.ndarray | None
) -> np.ndarray:
    scorer = find_scorer(metric)
    try:
        with _one_at_a_time, ignoring_warnings():
            replays = (_Replay(Prediction(*one)) for one in zip(*answers, strict=True))
            return np.array(
                [call_scorer(scorer, each, None, y, weights) for each in replays], float
            )
    except (TypeError, ValueError) as error:
        raise InputError(f"{metric} cannot score these rows: {error}") from error


class _Replay:
    """Looks to a scorer like a fitted estimator, and gives it the stored answers."""

    def __init__(self, answer: Prediction) -> None:
        self._answer = answer
        self.classes_ = np.arange(answer.scores.shape[-1])

    def predict(self, _: None) -> np.ndarray:
        return self._answer.predicted

    def predict_proba(self, _: None) -> np.ndarray:
        return self._answer.scores

    def __sklearn_tags__(self) -> Any:
        from sklearn.dummy import DummyClassifier, DummyRegressor
        from sklearn.utils import get_tags

        return get_tags(DummyClassifier() if len(self.classes_) > 1 else DummyRegressor())
