"""The algorithms of a study, and how each departs from the rules that the others follow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from swarm_ray.config.algorithms import plugin_file
from swarm_ray.config.loading import validate
from swarm_ray.config.search import SearchOptions
from swarm_ray.search import RoundSearch, Search, SubsetSpace, find_algorithm
from swarm_ray.search.base import Rounds
from swarm_ray.search.plugin import PluginSearch
from swarm_ray.search.plugin_source import PluginSource

ALL_FEATURES = "all"
_STAND_IN = "pso"  # whose rankings and objective a plug-in or the baseline is given
_SHARED_RULES = (
    "evaluations",
    "stall",
    "max_features",
    "min_features",
    "keep",
    "budget",
    "ranked_start",
    "prefilter",
    "population",
)


class AllFeatures(RoundSearch):
    """The baseline that selects nothing away."""

    def __init__(self, options: SearchOptions, space: SubsetSpace) -> None:
        self._n_features = space.n_features

    def rounds(self) -> Rounds:
        yield np.ones((1, self._n_features), bool)


@dataclass(frozen=True)
class StudyAlgorithm:
    name: str
    identity: str  # a built-in name, or the digest of a plug-in's code
    planned_as: str
    build: Callable[[SearchOptions, Any], Search]
    overrides: dict[str, Any]
    file: str | None = None

    def exceptions(self, shared: SearchOptions, own: SearchOptions) -> Iterator[str]:
        """What the tables must say about this algorithm."""
        if self.identity == "guided":
            yield "starts from rankings, maximises its own criterion and stops by itself"
        if self.identity == ALL_FEATURES:
            yield "keeps every feature, without a search"
        for key in _SHARED_RULES:
            if getattr(own, key) != getattr(shared, key):
                yield f"has its own {key} = {self.overrides[key]}"


def study_algorithm(
    algorithm: str, name: str, overrides: dict[str, Any], continuous: bool
) -> StudyAlgorithm:
    if algorithm == ALL_FEATURES and not continuous:
        return StudyAlgorithm(name, algorithm, _STAND_IN, AllFeatures, overrides)
    if plugin_file(algorithm):
        source, file = PluginSource.read(algorithm), algorithm.rpartition(":")[0]
        build = partial(PluginSearch, source)
        return StudyAlgorithm(name, source.digest, _STAND_IN, build, overrides, file)
    validate(SearchOptions, {"algorithm": algorithm})
    return StudyAlgorithm(
        name, algorithm, algorithm, find_algorithm(algorithm, continuous), overrides
    )
