"""Naive Bayes: Gaussian for dense values, multinomial for sparse ones."""

from numbers import Real
from typing import Any

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.base import NoFastPath, require_defaults
from swarm_ray.learners.bayes.gaussian import GaussianBayes, GaussianModel
from swarm_ray.learners.bayes.multinomial import MultinomialBayes, MultinomialModel
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.model import Model
from swarm_ray.learners.saved import ANY, LOGARITHMS, POSITIVE, Saved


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


def load(saved: Saved) -> Model:
    n_classes, n_columns = saved.task.n_classes, saved.n_columns
    log_priors = saved.array("log_priors", float, n_classes, within=LOGARITHMS)
    if saved.is_sparse:
        signed = saved.array("signed", int, ANY, within=(0, n_columns - 1))
        log_rates = saved.array("log_rates", float, n_classes, n_columns + len(signed))
        return MultinomialModel(log_priors, log_rates, signed)
    means = saved.array("means", float, n_classes, n_columns)
    variances = saved.array("variances", float, n_classes, n_columns, within=POSITIVE)
    return GaussianModel(log_priors, means, variances)
