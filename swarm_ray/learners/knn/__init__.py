"""Nearest neighbours, dense and sparse. One pass over the pairs of rows serves every fold."""

from numbers import Integral
from typing import Any

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.base import NoFastPath, require_defaults
from swarm_ray.learners.knn.learner import Knn
from swarm_ray.learners.knn.model import KnnSettings, load

__all__ = ["from_estimator", "from_options", "load"]

# scikit-learn's names, with Minkowski's p where it counts.
_METRICS: dict[tuple[str, int | None], str] = {
    ("minkowski", 2): "euclidean",
    ("minkowski", 1): "manhattan",
    **{(name, None): "euclidean" for name in ("euclidean", "l2")},
    **{(name, None): "manhattan" for name in ("manhattan", "cityblock", "l1")},
    ("cosine", None): "cosine",
}


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Knn:
    knn = options.knn
    automatic = "cosine" if sparse else "euclidean"
    metric = automatic if knn.metric == "auto" else knn.metric
    return Knn(KnnSettings(knn.neighbors, knn.weights, metric))


def from_estimator(estimator: Any) -> Knn:
    # The last three change how scikit-learn finds the neighbours, not which it finds.
    handled = ("n_neighbors", "weights", "metric", "p", "algorithm", "leaf_size", "n_jobs")
    require_defaults(estimator, handled)
    metric = (estimator.metric, estimator.p if estimator.metric == "minkowski" else None)
    if metric not in _METRICS:
        raise NoFastPath(f"metric={estimator.metric!r}, p={estimator.p} has no compiled path")
    if estimator.weights not in ("uniform", "distance", None):
        raise NoFastPath(f"weights={estimator.weights!r} has no compiled path")
    if not isinstance(estimator.n_neighbors, Integral) or estimator.n_neighbors < 1:
        raise NoFastPath(f"n_neighbors={estimator.n_neighbors!r} has no compiled path")
    weights = estimator.weights or "uniform"
    return Knn(
        KnnSettings(int(estimator.n_neighbors), weights, _METRICS[metric]), is_estimator=True
    )
