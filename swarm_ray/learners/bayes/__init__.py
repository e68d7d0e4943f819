"""Naive Bayes: Gaussian for dense values, multinomial for sparse ones."""

from numbers import Real
from typing import Any

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.base import Model, NoFastPath, State, require_defaults
from swarm_ray.learners.bayes.gaussian import GaussianBayes, GaussianModel
from swarm_ray.learners.bayes.multinomial import MultinomialBayes, MultinomialModel
from swarm_ray.learners.compiled import CompiledLearner


def from_options(name: str, options: LearnerOptions, sparse: bool) -> CompiledLearner:
    if sparse:
        return MultinomialBayes(options.nb.alpha)
    return GaussianBayes(options.nb.var_smoothing, fallback_variance=1.0)


def from_estimator(estimator: Any) -> CompiledLearner:
    option = "alpha" if hasattr(estimator, "alpha") else "var_smoothing"
    require_defaults(estimator, [option])
    smoothing = getattr(estimator, option)
    if not (isinstance(smoothing, Real) and float(smoothing) > 0):
        raise NoFastPath(f"{option}={smoothing!r} has no compiled path")
    if option == "alpha":
        return MultinomialBayes(float(smoothing))
    return GaussianBayes(float(smoothing), fallback_variance=0.0)


def load(state: State) -> Model:
    return MultinomialModel(**state) if "log_rates" in state else GaussianModel(**state)
