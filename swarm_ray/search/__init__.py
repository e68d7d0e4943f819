"""Search algorithms, one a file, behind `ask` and `tell`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from swarm_ray.config.algorithms import ALGORITHMS, CONTINUOUS_ALGORITHMS, plugin_file
from swarm_ray.config.search import SearchOptions
from swarm_ray.errors import InputError
from swarm_ray.search.base import RoundSearch, Search
from swarm_ray.search.front import Front, Point
from swarm_ray.search.plugin import PluginSearch
from swarm_ray.search.plugin_source import PluginSource
from swarm_ray.search.space import Box, SubsetSpace

__all__ = [
    "Box",
    "Front",
    "Point",
    "RoundSearch",
    "Search",
    "SearchFactory",
    "SubsetSpace",
    "find_algorithm",
    "make_search",
    "plugin_file",
    "search_factory",
]


def make_search(options: SearchOptions, space: SubsetSpace | Box) -> Search:
    """A fresh search of `space`, by the algorithm that `options` names."""
    return search_factory(options, space)()


@dataclass(frozen=True)
class SearchFactory:
    """`make_search` for another process or machine: it carries a plug-in's code along."""

    algorithm: Callable[[SearchOptions, Any], Search]
    options: SearchOptions
    space: SubsetSpace | Box

    def __call__(self) -> Search:
        return self.algorithm(self.options, self.space)


def search_factory(options: SearchOptions, space: SubsetSpace | Box) -> SearchFactory:
    algorithm = find_algorithm(options.algorithm, continuous=isinstance(space, Box))
    return SearchFactory(algorithm, options, space)


def find_algorithm(name: str, continuous: bool = False) -> Callable[[SearchOptions, Any], Search]:
    """The algorithm that `SearchOptions.algorithm` names, or an `InputError` if it cannot run."""
    if plugin_file(name):
        return partial(PluginSearch, PluginSource.read(name))
    known = CONTINUOUS_ALGORITHMS if continuous else ALGORITHMS
    if name not in known:
        raise InputError(f"{name} searches only subsets; choose from {', '.join(known)}")
    module, _, attribute = known[name].partition(":")
    return getattr(import_module(f"swarm_ray.search.{module}"), attribute)
