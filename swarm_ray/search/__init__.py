"""Search algorithms, one a file, behind `ask` and `tell`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from swarm_ray.config.search import SearchOptions
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.search.base import RoundSearch, Search
from swarm_ray.search.front import Front, Point
from swarm_ray.search.space import Box, SubsetSpace

__all__ = ["Box", "Front", "Point", "RoundSearch", "Search", "SubsetSpace", "make_search"]

# Name: "module:class" in this package. Each class is built as Class(options, space).
ALGORITHMS = {
    "guided": "guided:GuidedSearch",
    "pso": "pso:ParticleSwarm",
    "pso-la": "pso_la:AutomataSwarm",
    "nbpso": "nbpso:FlippingSwarm",
    "ga": "ga:GeneticSearch",
    "ia": "island:IslandSearch",
    "iagm": "iagm:GaussianIslandSearch",
}


def make_search(options: SearchOptions, space: SubsetSpace | Box) -> Search:
    """A fresh search of `space`, by the algorithm that `options` names."""
    return find_algorithm(options.algorithm)(options, space)


def find_algorithm(name: str) -> Callable[[SearchOptions, Any], Search]:
    if name not in ALGORITHMS:
        hint = did_you_mean(name, ALGORITHMS) or f"; choose from {', '.join(ALGORITHMS)}"
        raise InputError(f"unknown algorithm {name!r}{hint}")
    module, _, attribute = ALGORITHMS[name].partition(":")
    return getattr(import_module(f"swarm_ray.search.{module}"), attribute)
